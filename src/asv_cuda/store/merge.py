"""Gather results folders into one."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..asv_bridge import results
from ..asv_bridge.results import BENCHMARKS, MACHINE, Result
from ..errors import Problem
from . import provenance, transaction, units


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
        paths = [*sorted(source.rglob(MACHINE)), *results.result_paths(source)]
        if not paths and not any(suite.is_relative_to(source) for suite in suites):
            raise Problem(f"{source} holds no results. Name a folder like results/.")
        for path in paths:
            copies[Path(path.parent.name, path.name)].append(path)
    for folder in {path.parent for paths in copies.values() for path in paths}:
        results.machine(folder)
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
        self._units: dict[Path, dict[str, str]] = {}
        """For each results folder, the units that it does not share with the others."""

    def run(self, copies: dict[Path, list[Path]], suites: list[Path]) -> Summary:
        suites = [self._into, *suites] if (self._into / BENCHMARKS).exists() else suites
        listed = {folder: results.suite(folder) for folder in suites}
        every = [series for suite in listed.values() for series in suite.values()]
        self._units = {folder: units.replaced(suite, every) for folder, suite in listed.items()}
        for path in results.result_paths(self._into) if self._units.get(self._into) else ():
            copies.setdefault(path.relative_to(self._into), [])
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
        described = results.machine(first.parent)
        for other in others:
            if results.machine(other.parent) != described:
                raise Problem(f"{other} and {first} describe different machines. Give each its own name.")
        if first != self._into / name:
            self._put(name, first.read_bytes())

    def _result(self, name: Path, paths: list[Path]) -> None:
        first, *others = paths
        content, runs, grown = self._read(first)
        for other in others:
            # Most of what a fleet sends back is stored already.
            if not grown and _bytes(other) == _bytes(first):
                self._note_dates(other, content)
                continue
            incoming, their_runs, _ = self._read(other)
            provenance.attach(runs, content)
            provenance.attach(their_runs, incoming)
            both = [*content.rows.items(), *incoming.rows.items()]
            if new := self._new_in(incoming, other, content, first):
                content.rows |= {each: incoming.rows[each] for each in new}
                kept = provenance.restricted(runs, set(content.rows) - new)
                runs, grown = kept + provenance.restricted(their_runs, new), True
            for series, row in [(series, row) for series, row in both if not row.is_of(content.rows[series])]:
                grown |= content.set_aside(series, row)
            for series, row in incoming.superseded:
                grown |= content.set_aside(series, row)
        is_stored = first == self._into / name
        if is_stored and not grown:
            self._summary.present += 1
            return
        self._summary.extended += is_stored
        self._summary.added += not is_stored
        written = [content.to_bytes(), provenance.text(runs).encode()] if grown else _bytes(first)
        if runs:  # First, so that no result is ever without it.
            self._put(name.with_suffix(provenance.SUFFIX), written[1])
        self._put(name, written[0])

    def _read(self, path: Path) -> tuple[Result, list[provenance.Run], bool]:
        """The result, its provenance, and whether it has been given units that the file lacks."""
        content = results.result(path)
        self._note_dates(path, content)
        is_edited = content.assume_units(self._units.get(path.parents[1], {}))
        return content, provenance.read(path.with_suffix(provenance.SUFFIX)), is_edited

    def _note_dates(self, path: Path, content: Result) -> None:
        dates = [row.started_at for row in content.rows.values()]
        self._last_run[path.parents[1]] = max([self._last_run[path.parents[1]], *dates])

    def _new_in(self, incoming: Result, path: Path, held: Result, holder: Path) -> set[str]:
        """The benchmarks to take. As under `asv run`, a later version or unit supersedes another."""
        if differing := incoming.difference(held):
            raise Problem(f"{path} and {holder} differ in their {differing}. Delete the wrong one.")
        new, conflicts = set(), []
        for name, row in incoming.rows.items():
            if not (ours := held.rows.get(name)):
                new.add(name)
            elif not row.is_of(ours):
                if row.started_at > ours.started_at:
                    new.add(name)
            elif not row.is_copy_of(ours):
                conflicts.append(name)
        if conflicts:
            conflict = f"{path} conflicts with {holder}: they are two measurements of {conflicts[0]}"
            if not self._keep_stored:
                raise Problem(f"{conflict}. Delete one of them, or merge with --keep-stored.")
            self._summary.passed_over.append(conflict)
        return new

    def _suite(self, folders: list[Path], compared: set[Path]) -> None:
        """The list of benchmarks comes from the folder that was measured last, as it would in one folder."""
        lists = [results.suite_as_published(folder) for folder in folders]
        if folders[:1] == [self._into] and any(each != lists[0] for each in lists):
            for path in results.result_paths(self._into):
                if path.relative_to(self._into) not in compared:
                    self._read(path)
        elif folders[:1] == [self._into]:
            return
        if folders and (latest := max(folders, key=self._last_run.__getitem__)) != self._into:
            self._put(Path(BENCHMARKS), (latest / BENCHMARKS).read_bytes())
