"""Sum up the machine code of cubins, for each function and for each kernel with all that it calls."""

import functools
import hashlib
import json
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from . import cache, constants, disassembly, elf, occupancy, rare_paths, register_arrays
from .disassembly import Instruction

# Bytes of instructions in one run of nvdisasm, and of cubins that are held at once.
_RUN, _BATCH = 1 << 20, 1 << 26


class Summary(NamedTuple):
    """One function by itself. The first fields are those of `elf.Function`."""

    is_kernel: bool
    calls: list[str]
    registers: int
    local_bytes: int
    has_whole_stack: bool
    shared_bytes: int
    threads: int | None
    capability: int
    opcodes: dict[str, int]
    timed: dict[str, int]
    fp64: int
    spills: int
    register_array: int
    rare_bytes: int
    fingerprint: str


@dataclass(frozen=True)
class MachineCode:
    """One kernel, with the functions that it calls. Opcodes are counted without their modifiers.

    `spills` and `fp64` leave out the paths that `rare_paths` finds.
    """

    registers: int
    opcodes: dict[str, int]
    timed: dict[str, int]
    """The opcodes between the kernel's first and last read of the cycle counter."""
    local_bytes: int
    """Each thread's local memory, for spills and arrays that are indexed at run time. 0 if it has neither."""
    rare_bytes: int
    """The most that the rare paths can have added to that."""
    spills: int
    """Instructions that load or store local memory."""
    fp64: int
    """Instructions that compute in double precision. To convert an argument to a float is not that."""
    register_array: int
    """The elements of its longest array that is indexed at run time, and kept in registers."""
    shared_bytes: int
    threads: int | None
    """The size of its blocks, if it declares one."""
    capability: int
    fingerprint: str
    """Equal for kernels with the same instructions, constants, shared memory and launch bounds."""

    @property
    def indexes_registers(self) -> bool:
        """Whether that array is so long that searching it costs time."""
        return self.register_array > register_arrays.LONG

    @property
    def occupancy(self) -> int:
        """Warps on one SM, in blocks of `threads` or else of 128, with no dynamic shared memory."""
        return occupancy.warps(self.capability, self.registers, self.shared_bytes, self.threads)


@functools.cache
def kernels(cubin: Path) -> dict[str, MachineCode]:
    """Every kernel of a cubin, by mangled name."""
    (functions,) = summaries([cubin.read_bytes()])
    return {name: combined(reached(name, functions.get)) for name, own in functions.items() if own.is_kernel}


def summaries(cubins: Iterable[bytes]) -> list[dict[str, Summary]]:
    """Those of every function in each cubin, by mangled name. They are made on every core, and cached."""
    paths, unread = [], dict[Path, bytes]()
    for content in cubins:
        paths.append(path := cache.entry(".sass", hashlib.sha256(content).hexdigest(), _reader()))
        if not cache.holds(path):
            unread[path] = content
            if sum(map(len, unread.values())) > _BATCH:
                _summarise(unread)
                unread.clear()
    _summarise(unread)
    return [{name: Summary(*row) for name, row in json.loads(path.read_bytes()).items()} for path in paths]


def reached(kernel: str, find: Callable[[str], Summary | None]) -> dict[str, Summary]:
    """The kernel first, and then each function that it calls, as far as `find` knows them."""
    names, found = [kernel], {}
    for name in names:
        if function := find(name):
            found[name] = function
            names += [callee for callee in function.calls if callee not in names]
    return found


def combined(functions: Mapping[str, Summary]) -> MachineCode:
    """Of what `reached` gives."""
    parts = list(functions.values())
    kernel, opcodes = parts[0], sum((Counter(part.opcodes) for part in parts), Counter[str]())
    stack = kernel.local_bytes if kernel.has_whole_stack else sum(part.local_bytes for part in parts)
    spills, rare_bytes = sum(part.spills for part in parts), sum(part.rare_bytes for part in parts)
    is_used = spills or (
        stack > rare_bytes and (opcodes["LD"] or opcodes["ST"])
    )  # A generic access may be local.
    return MachineCode(
        max(part.registers for part in parts),
        dict(opcodes),
        kernel.timed,
        stack if is_used else 0,
        rare_bytes,
        spills,
        sum(part.fp64 for part in parts),
        max(part.register_array for part in parts),
        kernel.shared_bytes,
        kernel.threads,
        kernel.capability,
        cache.key(sorted(part.fingerprint for part in parts), kernel.shared_bytes, kernel.threads),
    )


def summary(cubin: elf.Cubin, name: str, function: elf.Function, code: Sequence[Instruction]) -> Summary:
    rare = rare_paths.find(cubin, name, code, function.calls)
    usual = [step for step in code if step.offset not in rare.offsets] if rare.offsets else code
    reads = [place for place, step in enumerate(code) if "SR_CLOCKLO" in step.operands]
    return Summary(
        *function[1:],
        cubin.capability,
        dict(Counter(step.opcode for step in code)),
        dict(Counter(step.opcode for step in code[reads[0] + 1 : reads[-1]])) if reads else {},
        sum(step.is_fp64 for step in usual),
        sum(step.is_local for step in usual),
        register_arrays.longest(usual),
        rare.local_bytes,
        constants.fingerprint(cubin, name, code),
    )


@functools.cache
def _reader() -> object:
    """All that a summary depends on beside its cubin."""
    modules = constants, disassembly, elf, rare_paths, register_arrays
    files = disassembly.nvdisasm(), __file__, *(module.__file__ for module in modules)
    return [cache.stamp(str(file)) for file in files]


def _summarise(unread: dict[Path, bytes]) -> None:
    cubins = {path: elf.Cubin(content) for path, content in unread.items()}
    functions = {path: cubin.functions() for path, cubin in cubins.items()}
    users = defaultdict(list)
    for path, cubin in cubins.items():
        for name, function in functions[path].items():
            users[cubin.capability, function.text].append((path, name))
    runs: dict[int, list[list[bytes]]] = defaultdict(lambda: [[]])
    for capability, text in users:
        if sum(map(len, runs[capability][-1])) > _RUN:
            runs[capability].append([])
        runs[capability][-1].append(text)
    found = {}

    def read(capability: int, texts: list[bytes]) -> None:
        for text, code in zip(texts, disassembly.disassembled(capability, texts), strict=True):
            for path, name in users[capability, text]:
                found[path, name] = summary(cubins[path], name, functions[path][name], code)

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for job in [
            pool.submit(read, capability, texts) for capability in runs for texts in runs[capability]
        ]:
            job.result()
    for path in cubins:
        with cache.writing(path) as scratch:
            scratch.write_text(json.dumps({name: found[path, name] for name in functions[path]}))
