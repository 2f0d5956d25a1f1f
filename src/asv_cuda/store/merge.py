"""Gather results folders into one."""

import json
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import Problem
from ..rounds import provenance
from . import reading, transaction
from .reading import BENCHMARKS, MACHINE, Content

_SAME = "result", "params", "started_at"  # json has one NaN object, so lists that hold it are equal.


@dataclass
class Summary:
    added: int = 0
    extended: int = 0
    present: int = 0
    passed_over: list[str] = field(default_factory=list)
    """The conflicts that were settled for what is stored."""


def merge(sources: Sequence[Path], into: Path, *, keep_stored: bool = False) -> Summary:
    """Each source is a results folder, or holds some. One that is refused leaves `into` as it was."""
    copies: dict[Path, list[Path]] = defaultdict(list)
    suites = []
    for source in map(Path.absolute, sources):
        suites += sorted(source.rglob(BENCHMARKS))
        paths = [*sorted(source.rglob(MACHINE)), *reading.result_paths(source)]
        if not paths and not any(suite.is_relative_to(source) for suite in suites):
            raise Problem(f"{source} holds no results. Name a folder like results/.")
        for path in paths:
            copies[Path(path.parent.name, path.name)].append(path)
    for folder in {path.parent for paths in copies.values() for path in paths}:
        reading.machine(folder)
    with transaction.changing(into) as put:
        return _Merge(into.absolute(), put, keep_stored).run(copies, [suite.parent for suite in suites])


def _bytes(result: Path) -> list[bytes]:
    return [path.read_bytes() for path in (result, result.with_suffix(provenance.SUFFIX)) if path.exists()]


class _Merge:
    def __init__(self, into: Path, put: Callable[[Path, bytes], None], keep_stored: bool) -> None:
        self._into, self._put, self._keep_stored = into, put, keep_stored
        self._summary = Summary()
        self._last_run: dict[Path, int] = defaultdict(int)
        """For each results folder, when its newest value was measured."""

    def run(self, copies: dict[Path, list[Path]], suites: list[Path]) -> Summary:
        for name, paths in copies.items():
            stored = [self._into / name] if (self._into / name).exists() else []
            if name.name == MACHINE:
                self._machine(name, [*stored, *paths])
            else:
                self._result(name, [*stored, *paths])
        self._suite(suites, compared=set(copies))
        return self._summary

    def _machine(self, name: Path, paths: list[Path]) -> None:
        first, *others = paths
        described = reading.machine(first.parent)
        for other in others:
            if reading.machine(other.parent) != described:
                raise Problem(f"{other} and {first} describe different machines. Give each its own name.")
        if first != self._into / name:
            self._put(name, first.read_bytes())

    def _result(self, name: Path, paths: list[Path]) -> None:
        first, *others = paths
        (content, runs), grown = self._read(first), False
        for other in others:
            # Most of what a fleet sends back is stored already.
            if not grown and _bytes(other) == _bytes(first):
                self._note_dates(other, content)
                continue
            incoming, their_runs = self._read(other)
            if new := self._new_in(incoming, other, content, first):
                content["results"] |= {each: incoming["results"][each] for each in new}
                kept = provenance.restricted(runs, set(content["results"]) - new)
                runs, grown = kept + provenance.restricted(their_runs, new), True
        is_stored = first == self._into / name
        if is_stored and not grown:
            self._summary.present += 1
            return
        self._summary.extended += is_stored
        self._summary.added += not is_stored
        written = [json.dumps(content).encode(), provenance.text(runs).encode()] if grown else _bytes(first)
        if runs:  # First, so that no result is ever without it.
            self._put(name.with_suffix(provenance.SUFFIX), written[1])
        self._put(name, written[0])

    def _read(self, path: Path) -> tuple[Content, list[dict[str, Any]]]:
        content = reading.result(path)
        self._note_dates(path, content)
        return content, provenance.read(path.with_suffix(provenance.SUFFIX))

    def _note_dates(self, path: Path, content: Content) -> None:
        dates = [row.get("started_at") or 0 for row in reading.rows(content).values()]
        self._last_run[path.parents[1]] = max([self._last_run[path.parents[1]], *dates])

    def _new_in(self, incoming: Content, path: Path, held: Content, holder: Path) -> set[str]:
        """The benchmarks to take. As under `asv run`, a series' later version replaces its earlier one."""
        differing = [key for key in ("commit_hash", "params", "result_columns") if incoming[key] != held[key]]
        if differing:
            raise Problem(f"{path} and {holder} differ in their {differing[0]}. Delete the wrong one.")
        ours, new, conflicts = reading.rows(held), set(), []
        for name, row in reading.rows(incoming).items():
            if name not in ours:
                new.add(name)
            elif row.get("version") != ours[name].get("version"):
                if (row.get("started_at") or 0) > (ours[name].get("started_at") or 0):
                    new.add(name)
            elif any(row.get(key) != ours[name].get(key) for key in _SAME):
                conflicts.append(name)
        if conflicts:
            conflict = f"{path} conflicts with {holder}: they are two measurements of {conflicts[0]}"
            if not self._keep_stored:
                raise Problem(f"{conflict}. Delete one of them, or merge with --keep-stored.")
            self._summary.passed_over.append(conflict)
        return new

    def _suite(self, folders: list[Path], compared: set[Path]) -> None:
        """The list of benchmarks comes from the folder that was measured last, as it would in one folder."""
        if (self._into / BENCHMARKS).exists():
            folders = [self._into, *folders]
        lists = [reading.benchmarks(folder) for folder in folders]
        if folders[:1] == [self._into] and any(each != lists[0] for each in lists):
            for path in reading.result_paths(self._into):
                if path.relative_to(self._into) not in compared:
                    self._read(path)
        elif folders[:1] == [self._into]:
            return
        if folders and (latest := max(folders, key=self._last_run.__getitem__)) != self._into:
            self._put(Path(BENCHMARKS), (latest / BENCHMARKS).read_bytes())
