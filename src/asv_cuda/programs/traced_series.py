"""The series of a traced program: their names, units, limits and version."""

import enum
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..model import Case, Origin, Series
from ..subjects.recipe import Command
from .traces.profile import Count

LIMIT = 0.01
_METHOD_VERSION = 2
"""Part of each series' version. Raise it when new values cannot be compared with old ones."""


class Measure(enum.StrEnum):
    """As each `Count` is, it is the end of its series' name."""

    ELAPSED = "elapsed"
    TOTAL = "total"
    STARTUP = "startup"
    MEMORY = "memory"
    KERNEL = "kernel"
    SHAPE = "shape"
    LAUNCHES = "launches"
    SECTION_ELAPSED = "section_elapsed"
    SECTION_TOTAL = "section_total"
    SECTION_KERNEL = "section_kernel"
    IN_KERNELS = "in_kernels"
    IN_COPIES = "in_copies"
    IDLE = "idle"
    TESTS = "tests"


PARTS = Measure.IN_KERNELS, Measure.IN_COPIES, Measure.IDLE
"""They add up to the elapsed time, and are only shown."""

_LEAST_LIMITS = {
    Measure.ELAPSED: 0.05,
    Measure.SECTION_ELAPSED: 0.05,
    Measure.STARTUP: 0.25,
    Measure.MEMORY: 0.1,
}


class TracedSeries(NamedTuple):
    """Those of one command."""

    command: Command
    kernel_limit: float | None = None

    @property
    def version(self) -> str:
        return f"{self.command.version} (v{_METHOD_VERSION})"

    def name(self, measure: Measure | Count) -> str:
        return f"run.{self.command.label}.track_{measure}"

    def limit(self, measure: Measure) -> float:
        return max(LIMIT if self.kernel_limit is None else self.kernel_limit, _LEAST_LIMITS.get(measure, 0))

    def series(self, measure: Measure | Count, aliases: Mapping[str | None, Sequence[str]]) -> Series:
        """`aliases` has a key for each case: the name of its kernel or section, or else None."""
        is_count = isinstance(measure, Count) or measure in (Measure.LAUNCHES, Measure.TESTS)
        unit = "bytes" if measure is Measure.MEMORY else measure.rpartition("_")[2] if is_count else "seconds"
        axis = "section" if measure in (Measure.SECTION_ELAPSED, Measure.SECTION_TOTAL) else "kernel"
        return Series(
            self.name(measure),
            unit,
            self.version,
            None if is_count or measure in PARTS else self.limit(Measure(measure)),
            {} if None in aliases else {axis: list(map(repr, aliases))},
            exact=is_count,
            origin=Origin.PROGRAM,
            is_optional=None not in aliases,
            aliases={"" if name is None else repr(name): list(own) for name, own in aliases.items() if own},
        )

    def case(self, measure: Measure, name: str | None = None, aliases: Sequence[str] = ()) -> Case:
        return self.series(measure, {name: aliases}).cases[0]


def times_of(section: str | None) -> tuple[Measure, Measure]:
    """The elapsed time and the GPU's busy time, of the whole program or of a section."""
    return (
        (Measure.ELAPSED, Measure.TOTAL)
        if section is None
        else (Measure.SECTION_ELAPSED, Measure.SECTION_TOTAL)
    )
