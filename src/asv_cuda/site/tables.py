"""One series' values in every result file, from which each line takes its own."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..asv_bridge import results
from ..judge import stored
from ..model import Series
from ..store.provenance import Run
from .history import Values

_NOT_RUN, _SKIPPED, _FAILED, MEASURED, DISTURBED = range(5)
_USUAL_SAMPLES = 3  # for quartiles that come without their count
Runs = Sequence[tuple[Run, int, int]]
"""Each run comes with its node's number, and the state of the values that it gave."""


class Table:
    """One series, as [file, case]. Memory that is never written costs nothing, so these start as zeros."""

    def __init__(self, series: Series, files: int) -> None:
        self.series, self._axes = series, list(series.axes.values())
        shape = files, len(series.cases)
        self._values, self._started = np.zeros(shape), np.zeros(files, np.int64)
        self._spread = np.zeros((3, *shape), np.float32)
        self._states, self._nodes = np.zeros(shape, np.int8), np.zeros(shape, np.int32)

    def put(self, index: int, row: results.Row, runs: Runs) -> None:
        count, name = math.prod(map(len, row.axes)), self.series.name
        values, *spread = row.numbers()
        # The last place is for the cases that it lacks.
        table = np.full((4, count + 1), np.nan)
        for place, column in enumerate([values] if self.series.exact else [values, *spread]):
            if column:
                table[place, :count] = column
        states, nodes = np.full(count + 1, _NOT_RUN, np.int8), np.zeros(count + 1, np.int32)
        has_value = np.isfinite(table[0])
        states[has_value] = MEASURED
        if not has_value[:count].all():
            skipped = {
                each
                for run, _, _ in runs
                for group in run["skipped"].values()
                for each in group.get(name, ())
            }
            for place in np.flatnonzero(~has_value[:count]).tolist():
                if not values or values[place] is None:
                    states[place] = _FAILED
                elif not runs or place in skipped:  # asv writes NaN too for a case that -b left out.
                    states[place] = _SKIPPED
        if runs and not self.series.exact:
            nodes[:] = runs[-1][1]
            for run, node, state in runs:
                if len(runs) > 1 or state != MEASURED:
                    own = [each for each in run["measured"].get(name, ()) if 0 <= each < count]
                    nodes[own], states[own] = node, np.where(has_value[own], state, states[own])
        places = self._places(row)
        self._values[index], self._states[index] = table[0, places], states[places]
        self._started[index] = row.started_at
        if not self.series.exact:
            self._spread[:, index], self._nodes[index] = table[1:, places], nodes[places]

    def add(self, index: int, row: results.Row, runs: Runs) -> None:
        """Take only the row's values, and only for the cases that have none."""
        new = Table(self.series, 1)
        new.put(0, row, runs)
        self.take(new, slice(index, index + 1))

    def take(self, other: "Table", rows: slice = slice(None)) -> None:
        """The values that those rows lack, from a table of as many rows and of some of the same cases."""
        places = {case.params: case.index for case in self.series.cases}
        columns = np.array([places[case.params] for case in other.series.cases], int)
        files, cases = np.nonzero((other._states >= MEASURED) & (self._states[rows, columns] < MEASURED))
        for own, theirs in zip(self._tables, other._tables, strict=True):
            own[rows][files, columns[cases]] = theirs[files, cases]
        self._started[rows] = np.maximum(self._started[rows], other._started)

    @property
    def _tables(self) -> list[NDArray[Any]]:
        return [self._values, self._states, self._nodes, *self._spread]

    def _places(self, row: results.Row) -> slice | list[int]:
        """Where each of today's cases is in a result whose parameters may have been others."""
        if row.axes == self._axes:
            return slice(-1)
        places = row.places()
        return [places.get(case.params, -1) for case in self.series.cases]

    def values(self, copies: Sequence[Sequence[int]]) -> Values | None:
        """`copies` has the rows of each commit's files. None if none of them has the series."""
        rows = [each[0] if len(each) == 1 else self._merged(each) for each in copies]
        if not (states := self._states[rows]).any():
            return None
        values = np.where(states >= MEASURED, self._values[rows], np.nan)
        flags = states == DISTURBED, states == _FAILED, states == _SKIPPED
        if self.series.exact:
            nothing, zero = (np.broadcast_to(np.float32(each), values.shape) for each in (np.nan, 0))
            nodes = np.broadcast_to(np.int32(0), values.shape)
            single = np.broadcast_to(np.False_, values.shape)
            return Values(values, nothing, nothing, nodes, zero, *flags, single)
        low, high, samples = (np.where(states >= MEASURED, each[rows], np.nan) for each in self._spread)
        samples[np.isnan(samples)] = _USUAL_SAMPLES
        nodes, error = self._nodes[rows], np.full(values.shape, np.nan, np.float32)
        for case in np.flatnonzero(np.isfinite(values).any(axis=0)):
            error[:, case] = stored.errors(*(each[:, case] for each in (values, low, high, samples, nodes)))
        error[np.isnan(values)] = np.nan
        if (nodes == nodes.flat[0]).all():
            nodes = np.broadcast_to(nodes.flat[0], nodes.shape)
        return Values(values, low, high, nodes, error, *flags, samples == 1)

    def _merged(self, rows: Sequence[int]) -> int:
        """For a commit that is stored twice, the row that now has each case's latest value."""
        *earlier, last = sorted(rows, key=self._started.__getitem__)
        for row in reversed(earlier):
            taken = (self._states[last] < MEASURED) & (self._states[row] > self._states[last])
            for table in self._tables:
                table[last, taken] = table[row, taken]
        return last
