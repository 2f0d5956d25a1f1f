"""Wrap device functions in the timing kernel, and refuse any that the compiler has removed. Needs no GPU."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ...errors import WrongResult
from ...toolchain.catalogue import Catalogue
from ...toolchain.sass import MachineCode
from ...toolchain.unit import Unit

HEADERS = Path(__file__).parent
BLOCK = 256
UNROLL = 16
# What the two loops and the clock add to the timed instructions, at most.
_LOOP_INSTRUCTIONS = 15


class Step(NamedTuple):
    """A C++ type, and an expression that maps an `x` of that type to another."""

    cpp_type: str
    call: str


def catalogue(
    header: Path,
    steps: Mapping[str, Step],
    arch: str,
    folders: tuple[Path, ...] = (),
    options: tuple[str, ...] = (),
) -> Catalogue:
    """One timing kernel for each name in `steps`."""
    # Ours is named by a long path, so that no file of the user's is taken for it.
    source = f'#include "{header.name}"\n#include "measuring/chain/chain.cuh"'
    definitions = {
        name: f"using {name}_type = {step.cpp_type};\nCHAIN_KERNEL({name}, {BLOCK}, {UNROLL}, {step.call})"
        for name, step in steps.items()
    }
    return Catalogue(Unit(source, arch, (header.parent, *folders, HEADERS.parents[1]), options), definitions)


def require_work(code: MachineCode, words: int) -> None:
    """Refuse a timed loop that lacks even one instruction a step beside the glue."""
    if sum(code.timed.values()) - min(code.timed.get("LOP3", 0), UNROLL * words) <= _LOOP_INSTRUCTIONS:
        raise WrongResult(
            "The compiler removed the function from the timed loop, so there is nothing to time. "
            "Make its result depend on its argument."
        )
