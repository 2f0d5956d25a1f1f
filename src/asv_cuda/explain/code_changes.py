"""Say what changed in a kernel's machine code. These are counts of instructions, and not of their runs."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from ..toolchain import constants, register_arrays
from ..toolchain.disassembly import Instruction
from ..units import count
from .listings import Listing, Step
from .source_files import Line

_Kind = Callable[[Instruction], object]
_MOST, _MOST_PLACES = 4, 3
_NUMBER = re.compile(r"(?<![\w.])-?(?:0x[0-9a-f]+|\d[\d.]*(?:e[-+]\d+)?|\+?INF|\+?QNAN|U?RZ)(?![\w.])")
_INDEXED_CONSTANT = re.compile(r"c\[0x\w+\]\[R\d")
_FIXED_SLOT = re.compile(r"\[R1(\+-?0x\w+)?\]")
_LOADS: dict[str, _Kind] = {
    "constant memory by a per-thread index": lambda step: _INDEXED_CONSTANT.search(step.operands),
    "global memory": lambda step: step.opcode in ("LDG", "LDGSTS", "UTMALDG"),
    "shared memory": lambda step: step.opcode in ("LDS", "LDSM"),
    "generic addresses": lambda step: step.opcode == "LD",
}
_ACCESSES = {"LDG": "Global loads", "STG": "Global stores", "LDS": "Shared loads", "STS": "Shared stores"}
_COSTLY: dict[str, _Kind] = {
    "Atomic operations": lambda step: step.opcode in ("ATOM", "ATOMG", "ATOMS", "RED", "REDG"),
    "Barriers": lambda step: step.opcode == "BAR",
    "Memory fences": lambda step: step.opcode == "MEMBAR",
    "Divisions and reciprocals": lambda step: step.opcode == "MUFU" and ".RCP" in step.modifiers,
    "Calls": lambda step: step.opcode == "CALL",
}


class Comparison:
    def __init__(self, old: Listing, new: Listing) -> None:
        self._old, self._new = old, new
        self._before, self._after = ([step for step in side.steps if not step.is_rare] for side in (old, new))

    @property
    def lacks_lines(self) -> bool:
        return bool(self._after) and not any(step.line for step in self._after)

    def sentences(self) -> list[str]:
        """A few, the most telling first. There are none if the code is the same."""
        if self._old.code.fingerprint == self._new.code.fingerprint:
            return []
        if len(self._old.steps) == len(self._new.steps) and (same := self._same_instructions()):
            return [same]
        found = [
            self.local_memory(),
            self.double_precision(),
            self.register_array(),
            self._tensor_cores(),
            self._loads(),
            *self._widths(),
            *(self._rise(noun, kind) for noun, kind in _COSTLY.items()),
            self._size(),
        ]
        return list(filter(None, found))[:_MOST]

    def local_memory(self) -> str | None:
        old, new = self._old.code, self._new.code
        sizes = old.local_bytes, new.local_bytes
        before, after = old.spills, new.spills
        if sizes[1] <= sizes[0] and after <= before:
            return None
        own = [step.instruction for step in self._after if step.instruction.is_local]
        is_spill = own and all(_FIXED_SLOT.search(step.operands) for step in own)
        noun = "Spills to local memory" if is_spill else "Local memory"
        text = (
            f"{noun}: {_both(*sizes)} bytes a thread, "
            f"with {_both(before, after)} loads and stores{_at(self.lines(_is_local))}."
        )
        if own and not is_spill:
            return text + " An array is indexed at run time, or its address is taken."
        if old.registers != new.registers:
            bound = f", under a launch bound of {new.threads} threads" if new.threads else ""
            return text + f" Registers: {old.registers} → {new.registers}{bound}."
        return text

    def double_precision(self) -> str | None:
        before, after = self._old.code.fp64, self._new.code.fp64
        if after <= before:
            return None
        return f"Double-precision instructions: {_both(before, after)}{_at(self.lines(_is_fp64))}."

    def register_array(self) -> str | None:
        before, after = self._old.code.register_array, self._new.code.register_array
        if after <= max(before, register_arrays.LONG):
            return None
        return (
            f"Elements in an array of registers that is indexed at run time: {_both(before, after)}"
            f"{_at(self.indexing_lines())}. An access compares its index with that of every element."
        )

    def indexing_lines(self) -> list[Line]:
        found = set(register_arrays.comparisons([step.instruction for step in self._after]))
        return _gained([], self._after, found.__contains__)

    def lines(self, kind: _Kind) -> list[Line]:
        """The head's lines that gained instructions of a kind, or if none did, all that have some."""
        return _gained(self._before, self._after, kind) or _gained([], self._after, kind)

    def _counts(self, kind: _Kind) -> tuple[int, int]:
        before, after = (
            sum(bool(kind(step.instruction)) for step in side) for side in (self._before, self._after)
        )
        return before, after

    def _rise(self, noun: str, kind: _Kind) -> str | None:
        before, after = self._counts(kind)
        return f"{noun}: {_both(before, after)}{_at(self.lines(kind))}." if after > before else None

    def _tensor_cores(self) -> str | None:
        before, after = self._counts(_is_tensor)
        if after >= before:
            return None
        places = _at(_gained(self._after, self._before, _is_tensor), "which the base had at")
        return f"Tensor-core instructions: {before} → {after}{places}."

    def _loads(self) -> str | None:
        """Told only where the mix changes. More of every kind is a longer unrolling."""
        counts = {memory: self._counts(kind) for memory, kind in _LOADS.items()}
        fell = [memory for memory, (before, after) in counts.items() if after < before]
        rose = [
            memory for memory, (before, after) in counts.items() if after > before and (fell or not before)
        ]
        if not rose:
            return None
        places = {memory: _at(self.lines(_LOADS[memory])) for memory in rose} | dict.fromkeys(fell, "")
        parts = [f"from {memory}: {_both(*counts[memory])}{at}" for memory, at in places.items()]
        return f"Loads {'; '.join(parts)}."

    def _widths(self) -> Iterator[str]:
        for opcode, noun in _ACCESSES.items():
            old, new = (
                [step.instruction.width for step in side if step.instruction.opcode == opcode]
                for side in (self._before, self._after)
            )
            if old and new and (widest := max(old)) > max(new):
                lines = self.lines(lambda step: step.opcode == opcode)  # noqa: B023
                yield f"{noun} are narrower: at most {widest} → {max(new)} bytes each{_at(lines)}."

    def _size(self) -> str:
        before, after = len(self._before), len(self._after)
        if before == after:
            return f"There are still {after} instructions, but not the same ones."
        lines = _gained(self._before, self._after, lambda step: True) if after > before else []
        return f"Instructions: {before} → {after}{_at(lines, 'with the most new ones at')}."

    def _same_instructions(self) -> str | None:
        """None unless the two differ only in numbers."""
        old, changes, lines = self._old, [], []
        for before, after in zip(old.steps, self._new.steps, strict=True):
            if _form(before) != _form(after):
                return None
            differing = [
                pair for pair in zip(_numbers(before), _numbers(after), strict=True) if pair[0] != pair[1]
            ]
            changes += differing
            if (differing or before.data != after.data) and after.line:
                lines.append(after.line)
        if changes or any(a.data != b.data for a, b in zip(old.steps, self._new.steps, strict=True)):
            shown = ", ".join(f"{before} → {after}" for before, after in list(dict.fromkeys(changes))[:2])
            return f"Only constants differ{f': {shown}' if shown else ''}{_at(dict.fromkeys(lines))}."
        new = self._new.code
        facts = {
            "launch bound": (old.code.threads or "none", new.threads or "none"),
            "bytes of shared memory": (old.code.shared_bytes, new.shared_bytes),
        }
        moved = [f"{fact}: {before} → {after}" for fact, (before, after) in facts.items() if before != after]
        return f"The instructions are the same, but not the {' or the '.join(moved)}." if moved else None


def _both(before: int, after: int) -> str:
    return f"{before} → {after}"


def _is_local(step: Instruction) -> bool:
    return step.is_local


def _is_fp64(step: Instruction) -> bool:
    return step.is_fp64


def _is_tensor(step: Instruction) -> bool:
    return step.opcode.endswith("MMA")


def _gained(before: Iterable[Step], after: Iterable[Step], kind: _Kind) -> list[Line]:
    """The greatest gain first. A line is known by its text, since its number shifts between commits."""
    old, new = (
        Counter(step.line for step in side if step.line and kind(step.instruction))
        for side in (before, after)
    )
    gains = Counter[tuple[str, str]]()
    for sign, side in ((-1, old), (1, new)):
        for line, number in side.items():
            gains[line.file, line.text] += sign * number
    gain = {line: min(number, gains[line.file, line.text]) for line, number in new.items()}
    most = max(gain.values(), default=0)
    return sorted(
        (line for line in gain if gain[line] > max(0, most / 10)), key=gain.__getitem__, reverse=True
    )


def _at(lines: Iterable[Line], words: str = "at") -> str:
    names = list(map(str, lines))
    more = f" and {count(len(names) - _MOST_PLACES, 'more line')}" if len(names) > _MOST_PLACES else ""
    return f", {words} {', '.join(names[:_MOST_PLACES])}{more}" if names else ""


def _operands(step: Step) -> str:
    return constants.without_places(step.instruction.operands).replace(".reuse", "")


def _form(step: Step) -> tuple[str, str, str]:
    return step.instruction.opcode, step.instruction.modifiers, _NUMBER.sub("#", _operands(step))


def _numbers(step: Step) -> list[str]:
    return [_plain(number) for number in _NUMBER.findall(_operands(step))]


def _plain(number: str) -> str:
    """Integers in decimal, and floats without the digits that their source did not have."""
    if number.endswith("RZ"):
        return "0"
    if "0x" in number:
        return number if abs(value := int(number, 16)) >= 1 << 24 else str(value)
    return number if number[-1].isalpha() else f"{float(number):.7g}"
