"""Every slowdown in a history."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .. import git
from ..judge import trailers
from ..model import Case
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
    accepting = functools.cache(lambda good, bad: trailers.parse(git.messages(repository, good, bad)))
    for each in _all(history, rule):
        yield replace(each, accepted=trailers.reason_for(each.case, accepting(each.good.hash, each.bad.hash)))


def _all(history: History, rule: Rule) -> Iterator[Regression]:
    for line in history.lines:
        numbers = np.array([commit.revision for commit in line.commits])
        for name, series in line.series.items():
            for case in history.suite[name].cases:
                if watched := rule(line, case):
                    limit, first = watched
                    values = np.where(numbers >= first, series.values[:, case.index], np.nan)
                    kind = {"exact": case.series.exact, "higher_is_better": case.series.higher_is_better}
                    for each in slowdowns.find(values, series.nodes[:, case.index], limit, **kind):
                        yield Regression(line, case, limit, each)
