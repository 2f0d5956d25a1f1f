"""What a history's commits did: the unit of the overview, the regression list and the feed."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..judge.changes import Kind
from ..judge.limits import relative, worsening
from ..model import Case
from .history import Commit, Line

_LEAST_PART = 0.1


@dataclass(frozen=True)
class Change:
    """One case on one line moved past its limit, after the commit `good` and by the commit `bad`."""

    line: Line
    case: Case
    limit: float
    good: Commit
    bad: Commit
    before: float
    after: float
    is_worse: bool
    left: float
    """The nearest that the case has since come to `before`."""
    accepted: str | None = None
    """The reason that was given for it."""
    undone: Commit | None = None
    """The commit by which it was back within its limit of `before`, for better or worse."""
    is_gone: bool = False
    """Whether it was undone only in that the case, such as a kernel, is there no more."""
    undoes: Commit | None = None
    """Of a gain that only takes back a slowdown: the `bad` of that."""
    clearance: float = math.nan
    """Its size in standard errors. NaN if the noise is not known."""
    earlier: int = 0
    later: int = 0
    """How many commits before `good` have a value, and how many after `bad`."""
    narrowed: tuple[Commit, Commit] | None = None
    caveat: str = ""
    """Why it may be the machine's doing."""
    hint: str = ""
    """What to do about a later trailer that seems to be meant for it."""

    @property
    def is_reduced(self) -> bool:
        """Whether it stands, but a part of it that is more than noise has been taken back."""
        noise = max(_LEAST_PART * abs(self.after - self.before), self.limit * abs(self.before))
        return not self.undone and abs(self.after - self.left) > (0 if self.case.series.exact else noise)

    @property
    def now(self) -> float:
        return self.left if self.is_reduced else self.after

    @property
    def size(self) -> float:
        """The value's relative change, whichever direction is better, as far as it stands."""
        return float(relative(self.now - self.before, self.before))

    @property
    def first_size(self) -> float:
        return float(relative(self.after - self.before, self.before))

    @property
    def worsening(self) -> float:
        """As the judge has it, so that half the rate is as bad as twice the time."""
        return float(worsening(self.before, self.now, self.case.series.higher_is_better))

    @property
    def suspects(self) -> tuple[Commit, Commit]:
        """`good` and `bad`, or closer ones where other lines saw the same case move."""
        return self.narrowed or (self.good, self.bad)

    @property
    def branch(self) -> str:
        return self.line.params["branch"]

    @property
    def latest(self) -> float:
        values = self.line.series[self.case.name].values[:, self.case.index]
        return float(values[np.isfinite(values)][-1])

    @property
    def is_open(self) -> bool:
        return self.is_worse and not self.accepted and not self.undone

    def overlaps(self, other: "Change") -> bool:
        """Whether one commit may have caused both."""
        return self.good.depth < other.bad.depth and other.good.depth < self.bad.depth


class Found(NamedTuple):
    kind: Kind
    change: Change
    last: int
    """The depth of the newest commit that says what is left of it."""


@dataclass(frozen=True)
class Event:
    """One commit or range, with every case and line that it moved, for better or worse."""

    kind: Kind
    good: Commit
    """The last commit before it."""
    bad: Commit
    """The first commit that is known to have it."""
    changes: tuple[Change, ...]
    """The open ones first, and among those the largest."""

    @property
    def commits(self) -> int:
        """How many may have caused it."""
        return self.bad.depth - self.good.depth

    @property
    def dates(self) -> list[int]:
        """Of the commits that may have caused it."""
        log = self.changes[0].line.log
        return [commit.date for commit in log[self.good.depth + 1 : self.bad.depth + 1]]

    @property
    def is_open(self) -> bool:
        return any(each.is_open for each in self.changes)

    @property
    def open(self) -> list[Change]:
        return [each for each in self.changes if each.is_open]

    @property
    def anchor(self) -> str:
        """Its place in the overview. The first of a commit's events there also has the id of a step."""
        return f"event-{self.bad.hash[:8]}" + ("" if self.kind is Kind.STEP else f"-{self.kind}")
