"""How each line stands at its newest commit: what failed, what is missing, and what can be trusted."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..judge import changes, stored
from ..machine import watch
from ..model import Case, Status
from . import programs
from .accepting import Accepting
from .events import Event
from .history import Commit, History, Line
from .watching import Rule, watched

STALE_AFTER = 10
"""Commits. A runner that measures nightly is always a few behind."""


@dataclass(frozen=True)
class Failure:
    """Cases that have failed, for one reason, in every run since a commit."""

    since: Commit
    reason: str
    cases: list[Case]


@dataclass(frozen=True)
class Gap:
    """Nothing is compared between the commit `good` and the first of `line`."""

    good: Commit
    line: Line

    @property
    def commits(self) -> int:
        return self.line.commits[0].depth - self.good.depth

    @property
    def is_recent(self) -> bool:
        tip = self.line.commits[-1].depth + self.line.behind
        return tip - self.line.commits[0].depth <= STALE_AFTER


@dataclass
class Standing:
    line: Line
    is_replaced: bool
    """Whether a later line of the same hardware, such as with a newer driver, took over from it."""
    is_retired: bool
    """Whether it was replaced, or every fresh line came after it. Nobody then expects it to catch up."""
    is_current: bool
    """Whether it is about as new as any line that could stand in for it."""
    failures: list[Failure]
    disturbances: list[str]
    """Of the newest commit's runs."""
    disturbed_commits: int
    by_status: dict[Status, list[Case]] = field(default_factory=lambda: defaultdict(list))
    """The watched cases, by how the newest value compares with those before it."""

    @property
    def is_stale(self) -> bool:
        return self.line.behind > STALE_AFTER

    @property
    def is_overdue(self) -> bool:
        return self.is_stale and not self.is_retired

    @property
    def failed(self) -> int:
        return sum(len(each.cases) for each in self.failures)

    @property
    def within(self) -> list[Case]:
        return self.by_status[Status.UNCHANGED]

    @property
    def noisy(self) -> list[Case]:
        return self.by_status[Status.NOISY]

    @property
    def suspects(self) -> list[Case]:
        """Past their limit, but not by enough for an event."""
        return self.by_status[Status.SLOWER]

    @property
    def new(self) -> list[Case]:
        return self.by_status[Status.NEW]

    @property
    def lost(self) -> list[Case]:
        return self.by_status[Status.LOST]

    @property
    def compared(self) -> int:
        """How many have a verdict."""
        return len(self.within) + len(self.by_status[Status.CHANGED])


def of(history: History, rule: Rule, events: Sequence[Event], accepting: Accepting) -> list[Standing]:
    moved: dict[tuple[Line, Case], int] = defaultdict(int)
    for each in (change for event in events for change in event.changes):
        moved[each.line, each.case] = max(moved[each.line, each.case], each.bad.depth)
    standings = []
    for line in history.lines:
        standing, depths = _standing(history, line), np.array([commit.depth for commit in line.commits])
        for case, limit, column in watched(history, line, rule):
            since = int(np.searchsorted(depths, moved.get((line, case), 0)))
            status = changes.newest(column, limit, since, higher_is_better=case.series.higher_is_better)
            if status is Status.UNCHANGED and _may_hide_slowdown(case, column, limit):
                status = Status.NOISY
            if status and not (status is Status.LOST and _may_be_absent(line, case, accepting)):
                standing.by_status[status].append(case)
        standing.lost.extend(_lost_on_takeover(history, line, rule, accepting))
        standings.append(standing)
    return standings


def gap(standings: Sequence[Standing]) -> Gap | None:
    """The newest commits at which one line ended and the next began, with no other line across them."""
    lines = [each.line for each in standings if not each.line.has_no_gpu]
    found = []
    for line in lines:
        first, branch = line.commits[0].depth, line.params["branch"]
        ends = [
            each.commits[-1]
            for each in lines
            if each.params["branch"] == branch and each.commits[0].depth < first
        ]
        if ends and (good := max(ends, key=lambda each: each.depth)).depth < first:
            found.append(Gap(good, line))
    return max(found, key=lambda each: each.line.commits[0].revision, default=None)


def _may_hide_slowdown(case: Case, column: changes.Column, limit: float) -> bool:
    """Whether a program's elapsed time is so noisy that a fast host at the newest commit could pass it."""
    return programs.is_elapsed(case.series) and stored.LIKELY * column.errors[-1] > limit * column.values[-1]


def _lost_on_takeover(history: History, line: Line, rule: Rule, accepting: Accepting) -> list[Case]:
    """The cases that the line which it replaced had at its end, and that it has never run."""
    earlier = [
        each for each in _stand_ins(history, line) if each.hardware == line.hardware and _follows(line, each)
    ]
    if not earlier:
        return []
    old = min(earlier, key=lambda each: each.behind)
    return [
        case
        for case, _, column in watched(history, old, rule)
        if np.isfinite(column.values[-1])
        and not _was_run(line, case)
        and not _may_be_absent(old, case, accepting)
    ]


def _was_run(line: Line, case: Case) -> bool:
    if (series := line.series.get(case.name)) is None:
        return False
    return bool((np.isfinite(series.values[:, case.index]) | series.failed[:, case.index]).any())


def _may_be_absent(line: Line, case: Case, accepting: Accepting) -> bool:
    """A kernel may be renamed or fused, a failure is reported as one, and a loss can be accepted."""
    series = line.series[case.name]
    last = np.flatnonzero(np.isfinite(series.values[:, case.index]))[-1]
    accepted = accepting.within(line.params["branch"], case, line.commits[last].depth, math.inf)
    return case.series.is_optional or bool(series.failed[-1, case.index]) or any(accepted)


def _follows(later: Line, line: Line) -> bool:
    """Whether it begins where that one ends, or was first run after that one stopped and is far ahead."""
    if later.commits[0].depth >= line.commits[-1].depth:
        return later.behind < line.behind
    return later.behind + STALE_AFTER < line.behind and min(later.measured_at) > max(line.measured_at)


def _stand_ins(history: History, line: Line) -> list[Line]:
    """The lines of its branch, itself among them. A machine with no GPU cannot stand in for a GPU."""
    alike = (each for each in history.lines if each.params["branch"] == line.params["branch"])
    return [each for each in alike if line.has_no_gpu or not each.has_no_gpu]


def _standing(history: History, line: Line) -> Standing:
    others = _stand_ins(history, line)
    is_replaced = any(each.hardware == line.hardware and _follows(each, line) for each in others)
    least_behind = min(each.behind for each in others)
    fresh = [each for each in others if each.behind <= least_behind + STALE_AFTER]
    is_current = not is_replaced and line in fresh
    is_retired = is_replaced or all(_follows(each, line) for each in fresh)
    disturbances = watch.disturbances([each for run in line.last_runs for each in run["processes"]])
    disturbed = np.any([each.disturbed.any(axis=1) for each in line.series.values()], axis=0)
    return Standing(
        line,
        is_replaced,
        is_retired,
        is_current,
        _failures(history, line),
        disturbances,
        int(disturbed.sum()),
    )


def _failures(history: History, line: Line) -> list[Failure]:
    """The cases that failed when they were last run, newest first."""
    reasons = {
        (name, index): reason
        for run in line.last_runs
        for reason, group in run["failed"].items()
        for name, indices in group.items()
        for index in indices
    }
    found = defaultdict(list)
    for name, series in line.series.items():
        for index in np.flatnonzero(series.failed.any(axis=0)).tolist():
            ran = np.flatnonzero(np.isfinite(series.values[:, index]) | series.skipped[:, index])
            start = ran[-1] if ran.size else 0
            if (failed := np.flatnonzero(series.failed[start:, index])).size:
                key = line.commits[start + failed[0]], reasons.get((name, index), "")
                found[key].append(history.suite[name].cases[index])
    return sorted((Failure(*key, cases) for key, cases in found.items()), key=lambda each: -each.since.depth)
