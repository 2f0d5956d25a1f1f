"""Every slowdown in a history."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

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


def find(history: History, rule: Rule) -> Iterator[Regression]:
    for line in history.lines:
        revisions = np.array([commit.revision for commit in line.commits])
        for name, series in line.series.items():
            for case in cases_of(history.benchmarks[name]):
                if watched := rule(line, case):
                    limit, first = watched
                    values = np.where(revisions >= first, series.values[:, case.index], np.nan)
                    nodes, exact = series.nodes[:, case.index], case.benchmark.get("exact", False)
                    for each in slowdowns.find(values, nodes, limit, exact=exact):
                        yield Regression(line, case, limit, each)
