"""Every change in a history, and whether it has since been undone or accepted."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ..judge import changes
from ..judge.changes import Column, Doubt, Kind, Shift
from ..model import Case
from . import endings, likely, programs, trades
from .accepting import Accepting
from .events import Change, Found
from .history import History, Line
from .programs import Program

Rule = Callable[[Line, Case], tuple[float, int] | None]
"""A case's limit, and the first revision that counts. None if it is not watched."""

_DOUBTS = {
    Doubt.TAKEOVER: "another {0} took over at the same time, so it may be the {0} and not a commit.",
    Doubt.DENIED: "other {0}s measured these commits too, and saw no change.",
    Doubt.REST: "most of it went when another {0} took over, and the rest may be that {0}'s own.",
}
_CAVEATS_BY_KIND = {
    Kind.HOST: "the GPU's work and the host's calls do not account for it, so it may be the host's speed.",
    Kind.LIKELY: "the host's speed varies too much between commits to tell its size.",
}
_CONTROL = "a control moved at the same commits, which no commit can cause."
_DISTURBED = "the GPU was disturbed while it was measured."


def watched(history: History, line: Line, rule: Rule) -> Iterator[tuple[Case, float, Column]]:
    """Each case that has a limit on the line, with that limit and the values that count."""
    revisions = np.array([commit.revision for commit in line.commits])
    for case in (case for name in line.series for case in history.suite[name].cases):
        if ruled := rule(line, case):
            column = _since(_column(line, case), revisions >= ruled[1])
            if (sets := _test_sets(history, line, case)) is not None:  # As on another node.
                column = column._replace(nodes=column.nodes * len(sets) + sets)
            yield case, ruled[0], column


def find(history: History, rule: Rule, accepting: Accepting) -> list[Found]:
    found = [each for line in history.lines for each in _of_line(history, line, rule, accepting)]
    return endings.settle(trades.excuse(found, history), history)


def _test_sets(history: History, line: Line, case: Case) -> np.ndarray | None:
    """None unless the case holds all of a program's tests."""
    if not programs.is_traced(case.series) or programs.is_of_section(case.series):
        return None
    return Program(history, line, case.series.owner).test_sets()


def _column(line: Line, case: Case) -> Column:
    series = line.series[case.name]
    return Column(
        *(each[:, case.index] for each in (series.values, series.error, series.nodes, series.disturbed))
    )


def _since(column: Column, counts: np.ndarray) -> Column:
    return column._replace(values=np.where(counts, column.values, np.nan))


def _shifts(case: Case, column: Column, limit: float) -> list[Shift]:
    return changes.find(column, limit, exact=case.series.exact, higher_is_better=case.series.higher_is_better)


def _of_line(history: History, line: Line, rule: Rule, accepting: Accepting) -> Iterator[Found]:
    controls = functools.cache(lambda: _moved_controls(history, line))
    for case, limit, column in watched(history, line, rule):
        shifts = functools.partial(_attributed, history, line, case, limit)
        for shift, reason in _with_reasons(line, case, column, shifts, accepting):
            caveat = _caveat(line, case, column, shift, controls)
            ended = shift.undone if shift.undone is not None else _gone_at(line, case)
            good, bad = line.commits[shift.good], line.commits[shift.bad]
            change = Change(
                *(line, case, limit, good, bad, shift.before, shift.after, shift.is_worse, shift.left),
                accepted=reason,
                undone=None if ended is None else line.commits[ended],
                is_gone=ended != shift.undone,
                clearance=shift.clearance,
                earlier=int(np.isfinite(column.values[: shift.good]).sum()),
                later=int(np.isfinite(column.values[shift.bad + 1 :]).sum()),
                caveat=caveat,
            )
            kind = Kind.NODE if caveat and shift.kind.blames_commit else shift.kind
            yield Found(kind, change, line.commits[shift.last].depth)


def _attributed(history: History, line: Line, case: Case, limit: float, column: Column) -> list[Shift]:
    """The shifts, as a program's other series explain them. Those that come with new tests are left out."""
    shifts = _shifts(case, column, limit)
    if shifts and (sets := _test_sets(history, line, case)) is not None:
        shifts = [shift for shift in shifts if sets[shift.good] == sets[shift.bad]]
    if not programs.moves_with_host(case.series):
        return shifts
    program = Program(history, line, case.series.owner)
    shifts = [own for shift in shifts if (own := program.attributed(case, shift, limit))]
    if programs.is_elapsed(case.series):
        shifts += likely.find(program, case, column, shifts, limit)
    return shifts


def _caveat(line: Line, case: Case, column: Column, shift: Shift, controls: Callable[[], list[Shift]]) -> str:
    if shift.kind in _CAVEATS_BY_KIND:
        return _CAVEATS_BY_KIND[shift.kind]
    if shift.doubt:
        return _DOUBTS[shift.doubt].format(line.node_noun)
    if case.series.exact:
        return ""
    if column.disturbed[shift.bad] and not column.disturbed[shift.good]:
        return _DISTURBED
    return _CONTROL if shift.is_worse and shift.undone is None and _is_explained(shift, controls()) else ""


def _gone_at(line: Line, case: Case) -> int | None:
    """For a case that may come and go: the first commit after its last value that ran, and lacked it."""
    if not case.series.is_optional:
        return None
    series = line.series[case.name]
    last = np.flatnonzero(np.isfinite(series.values[:, case.index]))[-1]
    # A result from before the case was listed has no skip for it, but most of the other cases.
    counts = np.isfinite(series.values[last:]).sum(axis=1)
    lacks = (series.skipped[last:, case.index] | (counts > max(1, counts[0] / 2)))[1:]
    return int(last + 1 + lacks.argmax()) if lacks.any() else None


def _with_reasons(
    line: Line, case: Case, column: Column, shifts: Callable[[Column], list[Shift]], accepting: Accepting
) -> Iterator[tuple[Shift, str | None]]:
    """Accepting creep accepts it up to the commit that is named, so what comes after is looked at afresh."""
    for shift in shifts(column):
        ends = line.commits[shift.good].depth, line.commits[shift.bad].depth
        covering = list(accepting.within(line.params["branch"], case, *ends)) if shift.is_worse else []
        if shift.kind is not Kind.CREEP:
            yield shift, covering[0].trailer.reason if covering else None
        elif named := [each for each in covering if each.trailer.commit]:
            depths = np.array([commit.depth for commit in line.commits])
            parts = (_since(column, side) for side in (depths <= named[-1].depth, depths >= named[-1].depth))
            earlier, later = ([each for each in shifts(part) if each.kind is Kind.CREEP] for part in parts)
            yield from ((each, named[-1].trailer.reason) for each in (earlier if later else [shift]))
            yield from ((each, None) for each in later)
        else:
            yield shift, None


def _moved_controls(history: History, line: Line) -> list[Shift]:
    """The lasting worsenings of the timed controls, where more than one sample shows them."""
    return [
        shift
        for name in line.series
        for case in history.suite[name].cases
        if case.is_control and case.series.limit is not None and not case.series.exact
        for shift in _shifts(case, _column(line, case), case.series.limit)
        if shift.is_worse and shift.undone is None
        if shift.bad < shift.last or not line.series[name].single[shift.bad, case.index]
    ]


def _is_explained(shift: Shift, controls: Sequence[Shift]) -> bool:
    """Whether a control moved in the same way over the same commits, by at least half as much."""
    return any(
        each.kind is shift.kind
        and each.good < shift.bad
        and shift.good < each.bad
        and 2 * abs(each.size) >= abs(shift.size)
        for each in controls
    )
