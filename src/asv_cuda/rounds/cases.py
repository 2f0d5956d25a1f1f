"""A case, and what came of it."""

import itertools
from dataclasses import dataclass, field
from typing import Any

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


def cases_of(benchmark: Benchmark) -> list[Case]:
    combinations = enumerate(itertools.product(*benchmark["params"]))
    return [Case(benchmark["name"], index, params, benchmark) for index, params in combinations]


@dataclass(frozen=True)
class Outcome:
    """One of a value, the reason for a skip, and the cause of a failure."""

    value: float | None = None
    skipped: str | None = None
    failed: str | None = None
