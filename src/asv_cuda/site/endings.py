"""What the other changes of a history say about the end of one, which its own values cannot."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ..judge import nodes, steps
from ..judge.changes import Kind
from ..judge.limits import is_worse
from ..model import Case
from . import programs
from .events import Change, Found
from .history import Commit, History, Line


def settle(found: Sequence[Found], history: History) -> list[Found]:
    found = _with_returns(_by_later_lines(found, history))
    return _by_sections(found, history)


def _by_case(found: Sequence[Found]) -> dict[tuple[str, Case], list[Found]]:
    listed = defaultdict(list)
    for entry in found:
        listed[entry.change.branch, entry.change.case].append(entry)
    return listed


def _by_later_lines(found: Sequence[Found], history: History) -> list[Found]:
    """A line that is no longer measured cannot see a fix, so take what later ones saw."""
    by_case = _by_case(found)

    def settled(entry: Found) -> Change:
        change = entry.change
        for line in history.lines if change.is_worse and not change.undone else ():
            if line.params["branch"] != change.branch or line is change.line:
                continue
            theirs = [other for other in by_case[change.branch, change.case] if other.change.line is line]
            for commit, level in _later_levels(entry, line, theirs):
                if not _is_worse(change, change.before, level, change.limit):
                    return replace(change, undone=commit)
                if _is_worse(change, level, change.left, 0):
                    change = replace(change, left=level)
        return change

    return [entry._replace(change=settled(entry)) for entry in found]


def _later_levels(entry: Found, line: Line, theirs: Sequence[Found]) -> Iterator[tuple[Commit, float]]:
    """What another line says that the case has come to, after the last value that the change rests on."""
    change = entry.change
    for _, other, last in theirs:
        is_same = other.is_worse and change.overlaps(other) and last > entry.last
        if is_same and other.undone and other.undone.depth > entry.last:
            yield other.undone, change.before
    if line.hardware != change.line.hardware or change.case.name not in line.series:
        return
    values = line.series[change.case.name].values[:, change.case.index]
    first = np.flatnonzero(np.isfinite(values))[: steps.CONFIRMING]
    # If the two have no commit in common, the fix may have come with the new driver or library.
    if takes_over := first.size and line.commits[first[0]].depth > entry.last:
        worst = np.min if change.case.series.higher_is_better else np.max
        yield line.commits[first[0]], float(worst(values[first]))
    level = change.left
    for kind, step, _ in theirs:
        if kind is Kind.STEP and step.bad.depth > entry.last:
            level = level * step.after / step.before if step.before else step.after
            yield from ((step.bad, own) for own in ([level, step.after] if takes_over else [level]))


def _with_returns(found: Sequence[Found]) -> list[Found]:
    """A gain that only takes back a slowdown which nobody accepted is no improvement."""
    by_case = _by_case(found)

    def marked(kind: Kind, gain: Change) -> Change:
        limit = gain.limit + nodes.MOST_APART * (kind is Kind.NODE)
        for other, loss, _ in reversed(by_case[gain.branch, gain.case]):
            if loss.line.hardware != gain.line.hardware or not loss.is_worse or other is Kind.HOST:
                continue
            stood = loss.bad.depth < gain.bad.depth and (loss.undone or gain.bad).depth > gain.good.depth
            if stood and not loss.accepted and not _is_worse(gain, gain.after, loss.before, limit):
                return replace(gain, undoes=loss.bad)
        return gain

    return [
        entry if entry.change.is_worse else entry._replace(change=marked(entry.kind, entry.change))
        for entry in found
    ]


def _by_sections(found: Sequence[Found], history: History) -> list[Found]:
    """Once tests have come or gone, the whole is other work. Its slowdown ends with that of its tests."""
    sections = defaultdict(list)
    for kind, change, _ in found:
        if change.is_worse and kind is not Kind.HOST and programs.is_of_section(change.case.series):
            sections[change.line, change.case.series.owner].append(change)

    def settled(change: Change) -> Change:
        series = change.case.series
        own = [part for part in sections.get((change.line, series.owner), ()) if change.overlaps(part)]
        ends = [part.undone for part in own if part.undone]
        if change.undone or not change.is_worse or not own or len(ends) < len(own):
            return change
        sets = programs.Program(history, change.line, series.owner).test_sets()
        has_other_tests = sets[change.line.commits.index(change.bad)] < sets[-1]
        if has_other_tests and series.is_time and not programs.is_of_section(series):
            return replace(change, undone=max(ends, key=lambda commit: commit.depth))
        return change

    return [entry._replace(change=settled(entry.change)) for entry in found]


def _is_worse(change: Change, before: float, after: float, limit: float) -> bool:
    return bool(is_worse(before, after, limit, change.case.series.higher_is_better))
