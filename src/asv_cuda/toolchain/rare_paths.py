"""Find the instructions that CUDA's libraries add to a function, and that say nothing about its speed.

These are the reduction of a huge argument in sin, cos, tan and their kin, and the buffer of printf's
arguments. Both use local memory, and the reduction for a float has a multiplication in double precision.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .disassembly import Instruction
from .elf import Cubin

_FLOAT_ARRAY, _DOUBLE_ARRAY = 32, 40  # Bytes of a frame. All the reductions in a function share them.
_PADDING = 16
_DOUBLE_REDUCTION = "__internal_trig_reduction_slowpathd"
_HUGE_FLOAT = "105615", "0x47ce4780"
_BRANCHES = {"BRA", "BRX", "CALL", "EXIT", "RET"}


class RarePaths(NamedTuple):
    offsets: set[int]
    local_bytes: int
    """The most that they add to the function's frame. The compiler may overlay them on its own arrays."""


def find(cubin: Cubin, name: str, code: Sequence[Instruction], calls: Sequence[str]) -> RarePaths:
    """`code` and `calls` are those of the function with that mangled name."""
    floats = [instruction for path in _float_reductions(code) for instruction in path]
    doubles = [
        instruction
        for symbol in cubin.symbols_in(f".text.{name}")
        if _DOUBLE_REDUCTION in symbol.name
        for instruction in code
        if symbol.start <= instruction.offset < symbol.start + symbol.size
    ]
    buffers = list(_stores_before_calls(code)) if "vprintf" in calls else []
    local_bytes = max((sum(store.width for store in stores) for stores in buffers), default=0)
    for path, size in ((floats, _FLOAT_ARRAY), (doubles, _DOUBLE_ARRAY)):
        if any(instruction.is_local for instruction in path):
            local_bytes += size
    offsets = {instruction.offset for path in (floats, doubles, *buffers) for instruction in path}
    return RarePaths(offsets, local_bytes + _PADDING if local_bytes else 0)


def _float_reductions(code: Sequence[Instruction]) -> Iterator[Sequence[Instruction]]:
    """Each is skipped by a branch. It multiplies by a table in a loop, and scales the 64-bit result once."""
    ends = [place for place, step in enumerate(code) if (step.opcode, step.modifiers) == ("I2F", ".F64.S64")]
    if not ends or not any(bound in step.operands for step in code for bound in _HUGE_FLOAT):
        return
    for end in ends:
        path = _skipped_with(code, end)
        has_loop = any(
            step.target is not None and path[0].offset <= step.target < step.offset for step in path
        )
        has_product = any(step.opcode.endswith("IMAD") and ".WIDE.U32" in step.modifiers for step in path)
        if has_loop and has_product and [step.opcode for step in path if step.is_fp64] == ["DMUL"]:
            yield path


def _skipped_with(code: Sequence[Instruction], place: int) -> Sequence[Instruction]:
    """All that the nearest branch over the instruction at `place` skips."""
    for start in reversed(range(place)):
        if code[start].opcode == "BRA" and (target := code[start].target or 0) > code[place].offset:
            end = next((end for end in range(place, len(code)) if code[end].offset >= target), len(code))
            return code[start + 1 : end]
    return []


def _stores_before_calls(code: Sequence[Instruction]) -> Iterator[list[Instruction]]:
    """For each call out of the cubin, the stores to local memory in the straight run that leads to it."""
    stores, targets = list[Instruction](), {step.target for step in code if step.opcode == "BRA"}
    for step in code:
        if step.offset in targets:
            stores = []
        if step.opcode == "STL":
            stores.append(step)
        elif step.opcode in _BRANCHES:
            if step.opcode == "CALL" and ".ABS" in step.modifiers:
                yield stores
            stores = []
