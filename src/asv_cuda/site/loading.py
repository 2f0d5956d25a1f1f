"""Read a results folder into a history.

As in asv, a result's machine, commit and environment are those inside it, whatever the file and its folder
are called.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..asv_bridge import results
from ..judge import stored
from ..machine import watch
from ..model import Series
from ..store import provenance
from ..store.provenance import Run
from .history import Commit, History, Line, Values

_NOT_RUN, _SKIPPED, _FAILED, _MEASURED, _DISTURBED = range(5)
_USUAL_SAMPLES = 3  # for quartiles that come without their count


@dataclass(frozen=True)
class _File:
    path: Path
    row: int
    """Its place in every table."""
    commit: str
    machine: Mapping[str, str]
    params: Mapping[str, str]
    measured_at: int
    nodes: Mapping[str, str]
    """Empty if it has no provenance."""


class _Table:
    """One series, as [file, case]. Memory that is never written costs nothing, so these start as zeros."""

    def __init__(self, series: Series, files: int) -> None:
        self._series, self._axes = series, list(series.axes.values())
        shape = files, len(series.cases)
        self._values, self._started = np.zeros(shape), np.zeros(files, np.int64)
        self._spread = np.zeros((3, *shape), np.float32)
        self._states, self._nodes = np.zeros(shape, np.int8), np.zeros(shape, np.int32)

    def put(self, index: int, row: results.Row, runs: Sequence[tuple[Run, int, int]]) -> None:
        """Each run comes with its node's number, and the state of the values that it gave."""
        count, name = math.prod(map(len, row.axes)), self._series.name
        values, *spread = row.numbers()
        # The last place is for the cases that it lacks.
        table = np.full((4, count + 1), np.nan)
        for place, column in enumerate([values] if self._series.exact else [values, *spread]):
            if column:
                table[place, :count] = column
        states, nodes = np.full(count + 1, _NOT_RUN, np.int8), np.zeros(count + 1, np.int32)
        has_value = np.isfinite(table[0])
        states[has_value] = _MEASURED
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
        if runs and not self._series.exact:
            nodes[:] = runs[-1][1]
            for run, node, state in runs:
                if len(runs) > 1 or state != _MEASURED:
                    own = [each for each in run["measured"].get(name, ()) if 0 <= each < count]
                    nodes[own], states[own] = node, np.where(has_value[own], state, states[own])
        places = self._places(row)
        self._values[index], self._states[index] = table[0, places], states[places]
        self._started[index] = row.started_at
        if not self._series.exact:
            self._spread[:, index], self._nodes[index] = table[1:, places], nodes[places]

    def _places(self, row: results.Row) -> slice | list[int]:
        """Where each of today's cases is in a result whose parameters may have been others."""
        if row.axes == self._axes:
            return slice(-1)
        places = row.places()
        return [places.get(case.params, -1) for case in self._series.cases]

    def values(self, copies: Sequence[Sequence[int]]) -> Values | None:
        """`copies` has the rows of each commit's files. None if none of them has the series."""
        rows = [each[0] if len(each) == 1 else self._merged(each) for each in copies]
        if not (states := self._states[rows]).any():
            return None
        values = np.where(states >= _MEASURED, self._values[rows], np.nan)
        flags = states == _DISTURBED, states == _FAILED, states == _SKIPPED
        if self._series.exact:
            nothing, zero = (np.broadcast_to(np.float32(each), values.shape) for each in (np.nan, 0))
            nodes = np.broadcast_to(np.int32(0), values.shape)
            single = np.broadcast_to(np.False_, values.shape)
            return Values(values, nothing, nothing, nodes, zero, *flags, single)
        low, high, samples = (np.where(states >= _MEASURED, each[rows], np.nan) for each in self._spread)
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
            taken = (self._states[last] < _MEASURED) & (self._states[row] > self._states[last])
            tables: list[NDArray[Any]] = [self._values, self._states, self._nodes, *self._spread]
            for table in tables:
                table[last, taken] = table[row, taken]
        return last


def load(
    folder: Path, branches: Mapping[str, Mapping[str, Commit]], only: Collection[str] | None = None
) -> History:
    """With `only`, the results of other commits are left out."""
    suite, paths = results.suite(folder), list(results.result_paths(folder))
    tables = {name: _Table(suite[name], len(paths)) for name in sorted(suite)}
    numbers: dict[str, int] = defaultdict(itertools.count(1).__next__)
    files, left_out = list[_File](), list[str]()
    for path, described, content in results.readable(paths, left_out.append):
        runs = provenance.read(path.with_suffix(provenance.SUFFIX))
        marked = [
            (run, numbers[_identity(run)], _DISTURBED if watch.disturbances(run["processes"]) else _MEASURED)
            for run in runs
        ]
        for name, row in content.rows.items():
            if name in suite and row.is_of(suite[name]):
                tables[name].put(len(files), row, marked)
        params = {key: str(value or "none") for key, value in content.dimensions.items()}
        machine = {key: str(content.dimensions.get(key, value)) for key, value in described.items()}
        started = max((row.started_at for row in content.rows.values()), default=0)
        nodes = {_identity(run): run.get("node", "") for run in runs}
        files.append(_File(path, len(files), content.commit, machine, params, started, nodes))

    files = [each for each in files if only is None or each.commit in only]
    lines = _lines(files, branches)
    while tables:  # One at a time, so that the values are never in memory twice.
        table = tables.pop(name := next(iter(tables)))
        for line, copies in lines.items():
            if values := table.values(copies):
                line.series[name] = values
    off_branch = sum(all(each.commit not in commits for commits in branches.values()) for each in files)
    ordered = sorted(lines, key=lambda line: ("gpu" not in line.machine, line.behind, -line.measured_at[-1]))
    return History(suite, ordered, off_branch, left_out)


def _identity(run: Run) -> str:
    """Containers give one GPU many host names, and one host has many GPUs."""
    return run["gpu"]["uuid"] if run["gpu"] else run.get("node", "")


def _dimensions(files: Sequence[_File]) -> list[str]:
    """The machine's name already says its hardware, so a field of it counts only if it has changed."""
    seen, names = defaultdict(set), {"machine"}
    for each in files:
        names |= each.params.keys() - each.machine.keys()
        for key in each.params.keys() & each.machine.keys():
            seen[each.params["machine"], key].add(each.params[key])
    return sorted(names | {key for (_, key), values in seen.items() if len(values) > 1})


def _lines(
    files: Sequence[_File], branches: Mapping[str, Mapping[str, Commit]]
) -> dict[Line, list[list[int]]]:
    """Each line, as yet without values, with the rows of the files of each of its commits."""
    dimensions = _dimensions(files)
    groups: dict[Any, dict[Commit, list[_File]]] = defaultdict(lambda: defaultdict(list))
    for each, (branch, commits) in itertools.product(files, branches.items()):
        if each.commit in commits:
            params = {name: each.params.get(name, "none") for name in dimensions} | {"branch": branch}
            groups[tuple(sorted(params.items()))][commits[each.commit]].append(each)
    lines = {}
    for key, group in groups.items():
        ordered = sorted(group, key=lambda commit: commit.depth)
        newest = max(group[ordered[-1]], key=lambda each: each.measured_at)
        tip = max(commit.depth for commit in branches[dict(key)["branch"]].values())
        line = Line(
            dict(newest.machine),
            dict(key),
            ordered,
            measured_at=[max(each.measured_at for each in group[commit]) for commit in ordered],
            nodes={k: v for commit in ordered for each in group[commit] for k, v in each.nodes.items()},
            last_runs=provenance.read(newest.path.with_suffix(provenance.SUFFIX)),
            without_provenance=[
                place for place, commit in enumerate(ordered) if not all(each.nodes for each in group[commit])
            ],
            behind=tip - ordered[-1].depth,
            folder=newest.path.parent.name,
        )
        lines[line] = [[each.row for each in group[commit]] for commit in ordered]
    return lines
