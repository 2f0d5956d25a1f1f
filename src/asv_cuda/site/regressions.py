"""Every slowdown in a history."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..gate import revisions
from ..gate.acceptance import Acceptance
from ..rounds.cases import Case, cases_of
from . import slowdowns
from .history import Commit, History, Line

Rule = Callable[[Line, Case], tuple[float, int] | None]
"""A case's limit, and the first revision that counts. None if it is not watched."""


@dataclass(frozen=True)
class Regression:
    line: Line
    case: Case
    limit: float
    found: slowdowns.Slowdown
    accepted: str | None = None
    """The reason in a trailer of those commits that accepts it."""

    @property
    def good(self) -> Commit:
        return self.line.commits[self.found.good]

    @property
    def bad(self) -> Commit:
        return self.line.commits[self.found.bad]

    @property
    def commits(self) -> int:
        """How many may have caused it."""
        return self.bad.depth - self.good.depth

    @property
    def latest(self) -> float:
        values = self.line.series[self.case.name].values[:, self.case.index]
        return float(values[np.isfinite(values)][-1])


def find(history: History, rule: Rule, repository: Path) -> Iterator[Regression]:
    trailers = functools.cache(functools.partial(revisions.trailers, repository))
    for each in _all(history, rule):
        parsed = filter(None, map(Acceptance.parse, trailers(each.good.hash, each.bad.hash)))
        yield replace(each, accepted=next((one.reason for one in parsed if one.covers(each.case)), None))


def _all(history: History, rule: Rule) -> Iterator[Regression]:
    for line in history.lines:
        numbers = np.array([commit.revision for commit in line.commits])
        for name, series in line.series.items():
            for case in cases_of(history.benchmarks[name]):
                if watched := rule(line, case):
                    limit, first = watched
                    values = np.where(numbers >= first, series.values[:, case.index], np.nan)
                    nodes, exact = series.nodes[:, case.index], case.benchmark.get("exact", False)
                    for each in slowdowns.find(values, nodes, limit, exact=exact):
                        yield Regression(line, case, limit, each)
