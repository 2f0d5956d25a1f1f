"""A case, and what came of it."""

import itertools
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import Problem

Benchmark = dict[str, Any]
"""An entry of asv's benchmarks.json."""


def is_ours(benchmark: Benchmark) -> bool:
    """Whether `series` declared it. Any other benchmark is left to asv."""
    return "gated" in benchmark


@dataclass(frozen=True)
class Case:
    name: str
    index: int
    params: tuple[str, ...]
    """As asv spells them, so strings are in quotes."""
    benchmark: Benchmark = field(compare=False)

    def __str__(self) -> str:
        """The text that `-b` matches."""
        return f"{self.name}({', '.join(self.params)})" if self.params else self.name

    @property
    def limit(self) -> float | None:
        """None if the series is only shown."""
        return self.benchmark.get("limit")

    @property
    def is_control(self) -> bool:
        control = self.benchmark.get("control", False)
        if isinstance(control, bool):
            return control
        values = dict(zip(self.benchmark["param_names"], self.params, strict=True))
        return all(values.get(axis) in listed for axis, listed in control.items())


def cases_of(benchmark: Benchmark) -> list[Case]:
    combinations = enumerate(itertools.product(*benchmark["params"]))
    return [Case(benchmark["name"], index, params, benchmark) for index, params in combinations]


@dataclass(frozen=True)
class Outcome:
    """One of a value, the reason for a skip, and the cause of a failure."""

    value: float | None = None
    skipped: str | None = None
    failed: str | None = None
    parts: dict[str, int] | None = None
    """What a count is the sum of."""


def select(benchmarks: Iterable[Benchmark], patterns: Sequence[str] | None) -> list[Case]:
    """Our cases that match any of `patterns`, as `-b` matches them in asv."""
    try:
        compiled = [re.compile(pattern) for pattern in patterns or [""]]
    except re.error as error:
        raise Problem(f"{error.pattern!r} is not a regular expression ({error}). Write ( as \\(.") from None
    cases = [case for benchmark in benchmarks if is_ours(benchmark) for case in cases_of(benchmark)]
    chosen = [case for case in cases if any(pattern.search(str(case)) for pattern in compiled)]
    if not chosen:
        families = ", ".join(sorted({case.name.partition(".")[0] for case in cases})) or "nothing"
        raise Problem(
            f"No case matches {' or '.join(map(repr, patterns or ['']))}. The suite has: {families}."
        )
    return chosen
