"""Wrap functors in the timing kernel, and refuse any that the compiler has removed. Needs no GPU."""

from collections.abc import Mapping
from pathlib import Path

from ...errors import WrongResult
from ...toolchain.catalogue import Catalogue
from ...toolchain.sass import MachineCode
from ...toolchain.unit import Unit

HEADERS = Path(__file__).parent
BLOCK = 256
UNROLL = 16
# What the two loops and the clock add to the timed instructions, at most.
_LOOP_INSTRUCTIONS = 15


def catalogue(
    header: Path, functors: Mapping[str, str], arch: str, folders: tuple[Path, ...] = ()
) -> Catalogue:
    """One timing kernel for each name in `functors`, which maps it to a C++ type from `header`."""
    source = f'#include "{header.name}"\n#include "chain.cuh"'
    definitions = {name: definition(name, functor) for name, functor in functors.items()}
    return Catalogue(Unit(source, arch, (header.parent, HEADERS, *folders)), definitions)


def definition(name: str, functor: str) -> str:
    return f"CHAIN_KERNEL({name}, {BLOCK}, {UNROLL}, {functor})"


def require_work(code: MachineCode, words: int) -> None:
    """Refuse a timed loop that lacks even one instruction a step beside the glue."""
    if sum(code.timed.values()) - min(code.timed.get("LOP3", 0), UNROLL * words) <= _LOOP_INSTRUCTIONS:
        raise WrongResult(
            "The compiler removed the function from the timed loop, so there is nothing to time. "
            "Make its result depend on its argument."
        )
