"""The stored results, as one array for each benchmark of each line."""

import functools
import itertools
import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..asv_bridge import results
from ..model import Series
from ..store import provenance
from ..store.provenance import Run


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str
    date: int
    """In milliseconds, as asv has it."""
    depth: int
    """How many commits come before it on its branch."""
    revision: int
    """asv's number for it."""


@dataclass(frozen=True)
class Values:
    """Each is [commit, case], with NaN for no value. `low` and `high` are the processes' quartiles."""

    values: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    nodes: NDArray[np.float64]
    """A number for each GPU, or for each node where there is none."""


@dataclass(eq=False)
class Line:
    """One machine with one set of libraries, along one branch."""

    machine: dict[str, str]
    params: dict[str, str]
    """What tells it from the others, and names its graphs."""
    commits: list[Commit]
    series: dict[str, Values] = field(default_factory=dict)
    measured_at: list[int] = field(default_factory=list)
    nodes: dict[str, str] = field(default_factory=dict)
    """Each one's name, by its identity."""
    last_runs: list[Run] = field(default_factory=list)
    """The provenance of the newest commit."""

    def latest(self, name: str) -> NDArray[np.float64] | None:
        """The values at the newest commit that has any."""
        values = self.series[name].values if name in self.series else np.empty((0, 0))
        filled = np.flatnonzero(np.isfinite(values).any(axis=1))
        return values[filled[-1]] if filled.size else None


@dataclass(frozen=True)
class History:
    suite: dict[str, Series]
    lines: list[Line]
    strays: int
    """Results of commits that are on none of the branches."""


@dataclass(frozen=True)
class _Point:
    tables: dict[str, NDArray[np.float64]]
    measured_at: int
    path: Path


def load(folder: Path, branches: Mapping[str, Mapping[str, Commit]]) -> History:
    suite = results.suite(folder)
    machine = functools.cache(results.machine)
    numbers: dict[str, int] = defaultdict(itertools.count(1).__next__)
    points: dict[tuple[Path, frozenset[tuple[str, str]]], dict[Commit, _Point]] = defaultdict(dict)
    names: dict[Any, dict[str, str]] = defaultdict(dict)
    strays = 0
    for path in results.result_paths(folder):
        described, content = machine(path.parent), results.result(path)
        runs, commit = provenance.read(path.with_suffix(provenance.SUFFIX)), content.commit
        holders = [branch for branch, commits in branches.items() if commit in commits]
        strays += not holders
        point = _point(path, content, runs, suite, numbers)
        # The machine's name already says its hardware, so that need not be a dimension of the graphs.
        params = {key: value for key, value in content.dimensions.items() if key not in described}
        for branch in holders:
            named = {**params, "machine": described["machine"], "branch": branch}
            key = path.parent, frozenset((name, str(value or "none")) for name, value in named.items())
            points[key][branches[branch][commit]] = point
            names[key] |= {_identity(run): run.get("node", "") for run in runs}
    dimensions = sorted({name for _, params in points for name, _ in params})
    lines = [
        _line(
            machine(key[0]), {name: dict(key[1]).get(name, "none") for name in dimensions}, each, names[key]
        )
        for key, each in points.items()
    ]
    lines.sort(
        key=lambda line: ("gpu" in line.machine, line.commits[-1].depth, line.measured_at[-1]), reverse=True
    )
    return History(suite, lines, strays)


def _identity(run: Run) -> str:
    """Containers give one GPU many host names, and one host has many GPUs."""
    return run["gpu"]["uuid"] if run["gpu"] else run.get("node", "")


def _point(
    path: Path,
    content: results.Result,
    runs: list[Run],
    suite: Mapping[str, Series],
    numbers: dict[str, int],
) -> _Point:
    tables = {}
    for name, row in content.rows.items():
        if name not in suite or not row.is_of(suite[name]):
            continue
        count, columns = math.prod(map(len, row.axes)), row.numbers()
        table = np.full((len(columns) + 1, count + 1), np.nan)  # The last place is for cases that it lacks.
        for place, column in enumerate(columns):
            if column:
                table[place, :count] = np.array(column, float)
        table[-1] = numbers[_identity(runs[-1])] if runs else 0
        for run in runs:
            measured = [index for index in run["measured"].get(name, ()) if 0 <= index < count]
            table[-1, measured] = numbers[_identity(run)]
        table[np.isinf(table)] = np.nan
        tables[name] = table[:, _places(row, suite[name])]
    return _Point(tables, max((row.started_at for row in content.rows.values()), default=0), path)


def _places(row: results.Row, series: Series) -> slice | list[int]:
    """Where each of today's cases is in a result whose parameters may have been others."""
    if row.axes == list(series.axes.values()):
        return slice(-1)
    places = row.places()
    return [places.get(case.params, -1) for case in series.cases]


def _line(
    machine: dict[str, str], params: dict[str, str], points: dict[Commit, _Point], nodes: dict[str, str]
) -> Line:
    commits = sorted(points, key=lambda commit: commit.depth)
    ordered = [points[commit] for commit in commits]
    line = Line(machine, params, commits, measured_at=[each.measured_at for each in ordered], nodes=nodes)
    line.last_runs = provenance.read(ordered[-1].path.with_suffix(provenance.SUFFIX))
    shapes = {name: table.shape for point in ordered for name, table in point.tables.items()}
    for name, shape in sorted(shapes.items()):
        absent = np.full(shape, np.nan)
        line.series[name] = Values(*np.stack([each.tables.get(name, absent) for each in ordered], axis=1))
    return line
