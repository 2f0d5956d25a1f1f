"""What a traced program's other series say about a change in one of them.

Its commits are measured one after another, and the host's speed drifts by more than any limit. So a change in
a time that moves with the host is a commit's doing only if values that do not can account for it.
"""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ..judge import steps
from ..judge.changes import Kind, Shift
from ..judge.limits import is_past, is_worse, relative
from ..model import Case, Origin, Series
from ..programs.traced_series import Measure
from ..programs.traces.profile import Count
from ..programs.traces.steady import FEWEST_LAUNCHES
from .history import History, Line

_MEASURES = {*Measure, *Count}
_OF_SECTIONS = Measure.SECTION_ELAPSED, Measure.SECTION_TOTAL, Measure.SECTION_KERNEL
CALLS = [count for count in Count if count is not Count.COPIED_BYTES]


def is_traced(series: Series) -> bool:
    return series.origin is Origin.PROGRAM and series.family == "run" and series.measure in _MEASURES


def moves_with_host(series: Series) -> bool:
    return is_traced(series) and series.measure in (Measure.ELAPSED, Measure.SECTION_ELAPSED, Measure.STARTUP)


def is_elapsed(series: Series) -> bool:
    return is_traced(series) and series.measure == Measure.ELAPSED


def is_of_section(series: Series) -> bool:
    return is_traced(series) and series.measure in _OF_SECTIONS


class Program:
    """One command's values on one line."""

    def __init__(self, history: History, line: Line, owner: str) -> None:
        self.line, self.owner, self._suite = line, owner, history.suite

    @classmethod
    def on(cls, history: History, line: Line) -> Iterator["Program"]:
        traced = (history.suite[name] for name in line.series if is_traced(history.suite[name]))
        return (cls(history, line, owner) for owner in dict.fromkeys(series.owner for series in traced))

    def name(self, measure: Measure | Count) -> str:
        return f"{self.owner}.track_{measure}"

    def case(self, measure: Measure | Count, params: tuple[str, ...] = ()) -> Case | None:
        return next((case for case in self._cases(measure) if case.params == params), None)

    def values(self, measure: Measure | Count, params: tuple[str, ...] = ()) -> NDArray[np.float64]:
        """By commit, with NaN where there is none."""
        if not (case := self.case(measure, params)):
            return np.full(len(self.line.commits), np.nan)
        return self.line.series[case.name].values[:, case.index]

    def gated_kernels(self) -> list[Case]:
        return [case for case in self._cases(Measure.KERNEL) if case.is_gated]

    def by_kernel(self, measure: Measure, places: Sequence[int]) -> NDArray[np.float64]:
        """As [gated kernel, commit], for the commits at those places, with zero where there is no value."""
        kernels, cases = self.gated_kernels(), {case.params: case for case in self._cases(measure)}
        found = np.zeros((len(kernels), len(places)))
        for row, kernel in zip(found, kernels, strict=True):
            if case := cases.get(kernel.params):
                row[:] = self.line.series[case.name].values[places, case.index]
        return np.nan_to_num(found)

    def _cases(self, measure: Measure | Count) -> Sequence[Case]:
        return self._suite[self.name(measure)].cases if self.name(measure) in self.line.series else ()

    def test_sets(self) -> NDArray[np.intp]:
        """A number for each commit, which rises where tests came or went. The whole is then other work."""
        return _test_sets(self.line, self.name(Measure.TESTS), self.name(Measure.SECTION_TOTAL))

    def attributed(self, case: Case, shift: Shift, limit: float) -> Shift | None:
        """For a case that moves with the host. It is of the kind HOST if nothing else accounts for it."""
        values = self.values(Measure(case.series.measure), case.params)
        is_known = np.isfinite(values + self._busy(case))
        is_known[[shift.good, shift.bad]] = True
        measured = np.flatnonzero(is_known)
        within = measured[(shift.good <= measured) & (measured <= shift.bad)]
        # The evidence has no noise to leave the commit open.
        if first := int(self._explains(case, replace(shift, kind=Kind.STEP), limit)[within].argmax()):
            kind = Kind.STEP if shift.kind is Kind.CREEP else shift.kind
            narrow = replace(shift, kind=kind, good=int(within[first - 1]), bad=int(within[first]))
            can_narrow = shift.kind is not Kind.CREEP or _has_stepped(
                values[measured], measured, narrow, limit
            )
            shift = narrow if can_narrow and self._explains(case, narrow, limit)[narrow.bad] else shift
        if not (is_explained := self._explains(case, shift, limit))[shift.bad]:
            return replace(shift, kind=Kind.HOST) if shift.is_worse and shift.kind is not Kind.NODE else None
        later = measured[measured >= shift.bad]
        if (gone := later[~is_explained[later]]).size:
            return replace(shift, undone=int(gone[0]))
        # While the evidence stands, a spell of a faster host ends nothing for good.
        now = float(np.median(values[later[-steps.CONFIRMING :]]))
        if not is_worse(*((shift.before, now) if shift.is_worse else (now, shift.before)), limit):
            return replace(shift, undone=shift.undone or int(later[-1]))
        return replace(shift, undone=None, left=(min if shift.is_worse else max)(shift.after, now))

    def _busy(self, elapsed: Case) -> NDArray[np.float64]:
        return self.values(Measure.SECTION_TOTAL if elapsed.params else Measure.TOTAL, elapsed.params)

    def _explains(self, case: Case, shift: Shift, limit: float) -> NDArray[np.bool_]:
        """For each commit, whether the GPU's work or the host's calls differ enough from before the shift.

        The GPU's busy time accounts for as much as it moved, and so does the time in copies if their bytes
        moved. Calls in a loop account for any of it, if their number moved by at least half as large a share.
        They are no evidence for creep, since any program slowly gains calls, and any host slowly drifts.
        """
        if case.series.measure == Measure.STARTUP:
            return np.zeros(len(self.line.commits), bool)

        def moved(values: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.nan_to_num(values - values[shift.good]) * (1 if shift.is_worse else -1)

        least, size = min(shift.before, shift.after), abs(shift.after - shift.before)
        seconds = moved(self._busy(case))
        sets = self.test_sets()
        is_alike = sets == sets[shift.good]
        if not case.params:
            seconds += moved(self.values(Measure.IN_COPIES)) * (moved(self.values(Count.COPIED_BYTES)) > 0)
        for calls in map(self.values, () if shift.kind is Kind.CREEP else CALLS):
            share = relative(moved(calls), np.fmin(calls, calls[shift.good]))
            has_moved = (moved(calls) >= FEWEST_LAUNCHES) & (2 * share >= relative(size, least))
            # Another test brings calls of its own, so those can start nothing.
            seconds += size * has_moved * is_alike[shift.bad]
        return np.asarray(is_past(relative(seconds, least), limit))


def _has_stepped(values: NDArray[np.float64], places: NDArray[np.intp], rise: Shift, limit: float) -> bool:
    """Whether most of the rise came at its commit. A long drift is likely to span one that adds calls."""
    before = np.median(values[places <= rise.good][-steps.CONFIRMING :])
    after = np.median(values[places >= rise.bad][: steps.CONFIRMING])
    return bool(is_worse(before, after, limit) and 2 * (after - before) > rise.after - rise.before)


@functools.lru_cache(maxsize=8)  # Each of a program's cases asks.
def _test_sets(line: Line, count: str, sections: str) -> NDArray[np.intp]:
    is_new = np.zeros(len(line.commits), bool)
    if count in line.series:
        tests = line.series[count].values[:, 0]
        known = np.flatnonzero(np.isfinite(tests))
        is_new[known[1:]] = np.diff(tests[known]) != 0
        if sections in line.series:  # One test may replace another.
            has_value = np.isfinite(line.series[sections].values)
            known = known[has_value[known].any(axis=1)]
            is_new[known[1:]] |= np.diff(has_value[known], axis=0).any(axis=1)
    return np.cumsum(is_new)
