"""Read a results folder into a history.

As in asv, a result's machine, commit and environment are those inside it, whatever the file and its folder
are called.
"""

import itertools
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..asv_bridge import results
from ..machine import watch
from ..store import provenance
from ..store.provenance import Run
from .former import Former
from .history import Commit, History, Line
from .tables import DISTURBED, MEASURED, Runs, Table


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


def load(
    folder: Path, branches: Mapping[str, Mapping[str, Commit]], only: Collection[str] | None = None
) -> History:
    """Each branch has all its commits, oldest first. With `only`, other commits' results are left out."""
    suite, paths = results.suite(folder), list(results.result_paths(folder))
    tables = {name: Table(suite[name], len(paths)) for name in sorted(suite)}
    former = Former(suite, len(paths))
    numbers: dict[str, int] = defaultdict(itertools.count(1).__next__)
    files, left_out = list[_File](), list[str]()
    for path, described, content in results.readable(paths, left_out.append):
        runs = provenance.read(path.with_suffix(provenance.SUFFIX))
        marked = _marked(runs, numbers)
        for name, row in content.rows.items():
            if name in suite and row.is_of(suite[name]):
                tables[name].put(len(files), row, marked)
            former.add(len(files), name, row, marked)
        for name, row in reversed(content.superseded):
            marked = _marked(earlier := provenance.of_superseded(row, path), numbers)
            runs = earlier + runs
            if name in suite and row.is_of(suite[name]):  # The series has gone back to what it was.
                tables[name].add(len(files), row, marked)
            former.add(len(files), name, row, marked)
        params = {key: str(value or "none") for key, value in content.dimensions.items()}
        machine = {key: str(content.dimensions.get(key, value)) for key, value in described.items()}
        started = max((row.started_at for row in content.rows.values()), default=0)
        nodes = {_identity(run): run.get("node", "") for run in runs}
        files.append(_File(path, len(files), content.commit, machine, params, started, nodes))

    files = [each for each in files if only is None or each.commit in only]
    lines = _lines(files, branches)
    names = {}
    for name, table in former.tables():
        names[table.series.name] = name
        tables[table.series.name], suite[table.series.name] = table, table.series
    while tables:  # One at a time, so that the values are never in memory twice.
        table = tables.pop(name := next(iter(tables)))
        for line, copies in lines.items():
            if values := table.values(copies):
                line.series[name] = values
    off_branch = sum(all(each.commit not in commits for commits in branches.values()) for each in files)
    ordered = sorted(lines, key=lambda line: ("gpu" not in line.machine, line.behind, -line.measured_at[-1]))
    return History(suite, ordered, off_branch, left_out, names)


def _marked(runs: Sequence[Run], numbers: Mapping[str, int]) -> Runs:
    return [
        (run, numbers[_identity(run)], DISTURBED if watch.disturbances(run["processes"]) else MEASURED)
        for run in runs
    ]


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
        log = list(branches[dict(key)["branch"]].values())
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
            behind=log[-1].depth - ordered[-1].depth,
            log=log,
            folder=newest.path.parent.name,
        )
        lines[line] = [[each.row for each in group[commit]] for commit in ordered]
    return lines
