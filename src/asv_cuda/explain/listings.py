"""Read a kernel's instructions, with those of the functions that it calls and their source lines."""

import functools
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..toolchain import constants, rare_paths, sass, source_lines
from ..toolchain.disassembly import Instruction, disassembled
from ..toolchain.elf import Cubin, Function
from .source_files import Line, SourceFiles


class Kernel(NamedTuple):
    cubin: bytes
    name: str
    """Mangled."""
    root: Path
    """Its side's checkout."""
    others: tuple[bytes, ...] = ()
    """The cubins that define the functions which it calls, if it is not linked yet."""


class Step(NamedTuple):
    instruction: Instruction
    line: Line | None
    data: bytes
    """Stands for the constants that it reads."""
    is_rare: bool


class Listing(NamedTuple):
    code: sass.MachineCode
    steps: list[Step]


def read(kernels: Sequence[Kernel]) -> list[Listing | None]:
    """None for a kernel that its cubin lacks. Those of one architecture share a run of nvdisasm."""
    parsed, files = functools.cache(Cubin), functools.cache(SourceFiles)
    reached = [_reached(kernel.name, list(map(parsed, (kernel.cubin, *kernel.others)))) for kernel in kernels]
    texts = defaultdict[int, dict[bytes, None]](dict)
    for cubin, function in (entry for functions in reached for entry in functions.values()):
        texts[cubin.capability][function.text] = None
    codes = {
        capability: dict(zip(own, disassembled(capability, list(own)), strict=True))
        for capability, own in texts.items()
    }
    listings: list[Listing | None] = []
    for kernel, functions in zip(kernels, reached, strict=True):
        summaries, steps = {}, list[Step]()
        for name, (cubin, function) in functions.items():
            code = source_lines.with_lines(cubin, name, codes[cubin.capability][function.text])
            summaries[name] = sass.summary(cubin, name, function, code)
            data = constants.read_by(cubin, name, code)
            rare = rare_paths.find(cubin, name, code, function.calls).offsets
            steps += (
                Step(
                    step, files(kernel.root).line(step.lines), data.get(step.offset, b""), step.offset in rare
                )
                for step in code
            )
        listings.append(Listing(sass.combined(summaries), steps) if functions else None)
    return listings


def _reached(kernel: str, cubins: Sequence[Cubin]) -> dict[str, tuple[Cubin, Function]]:
    names, found = [kernel], {}
    for name in names:
        for cubin in cubins:
            if function := cubin.function(name):
                found[name] = cubin, function
                names += [callee for callee in function.calls if callee not in names]
                break
    return found
