"""Many kernels, compiled in a few large units, where one that is broken fails alone."""

import contextlib
import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import CompileError
from . import cache, sass
from .unit import Unit

_KERNELS_PER_UNIT = 10


@dataclass(frozen=True)
class CompiledKernel:
    cubin: Path
    name: str

    @property
    def code(self) -> sass.MachineCode:
        return sass.kernels(self.cubin)[self.name]


class Catalogue:
    """Kernels that share a preamble. `definitions` maps each kernel's name to the line that defines it."""

    def __init__(self, preamble: Unit, definitions: Mapping[str, str]) -> None:
        self._preamble = preamble
        self._definitions = definitions
        names = list(definitions)
        count = -(-len(names) // _KERNELS_PER_UNIT)
        # Round-robin, since neighbours tend to be equally slow to compile.
        self.units = [self._unit(names[first::count]) for first in range(count)]
        self._unit_of = {name: self.units[index % count] for index, name in enumerate(names)}
        self._cubins: dict[Unit, Path] = {}

    def kernel(self, name: str, upcoming: Iterable["Catalogue"] = ()) -> CompiledKernel:
        """Compile one kernel. If that takes a compiler run, idle cores start on `upcoming`."""
        unit = self._unit_of[name]
        if unit not in self._cubins and cache.holds(path := unit.path(self._included)):
            self._cubins[unit] = path
        if unit not in self._cubins:
            if not _is_built(unit):
                _build_beside(unit, [other for each in (self, *upcoming) for other in each.units])
            try:
                self._cubins[unit] = unit.cubin()
            except CompileError:
                self._preamble.cubin()  # If this fails too, no kernel is worth trying alone.
                return CompiledKernel(self._unit([name]).cubin(), name)
        return CompiledKernel(self._cubins[unit], name)

    @functools.cached_property
    def _included(self) -> list[tuple[str, str]]:
        """Read once for all the units. One that includes more is not found under this, and reads its own."""
        return self._preamble.included()

    def _unit(self, names: Sequence[str]) -> Unit:
        lines = [self._preamble.source, *(self._definitions[name] for name in names)]
        return replace(self._preamble, source="\n".join(lines) + "\n")


def _is_built(unit: Unit) -> bool:
    path = unit.path()
    return cache.holds(path) or cache.holds(path.with_suffix(".refused"))


def _build_beside(needed: Unit, others: Sequence[Unit]) -> None:
    missing = [unit for unit in dict.fromkeys([needed, *others]) if not _is_built(unit)]
    cores = len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as pool:
        list(pool.map(_build, missing[:cores]))


def _build(unit: Unit) -> None:
    with contextlib.suppress(CompileError):  # The cache keeps it for the case that it belongs to.
        sass.kernels(unit.cubin())
