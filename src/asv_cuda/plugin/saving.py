"""Save a result without losing a value, with its units and its provenance, and remove the two together."""

import copy
import tempfile
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from asv.benchmarks import Benchmarks
from asv.results import Results

from ..asv_bridge import results as files
from ..asv_bridge.benchmarks import series_of
from ..files import replacing
from ..machine import gpus
from ..model import Series
from ..store import provenance, transaction, units
from . import spawner


class _Earlier(NamedTuple):
    """What a file held before this command, which saves once for every interleaved round."""

    result: files.Result | None
    runs: list[provenance.Run]
    replaced_by: bytes


@dataclass
class _Command:
    folder: Path | None = None
    is_appending: bool = False
    earlier: dict[Path, _Earlier] = field(default_factory=dict)
    measured: dict[str, dict[str, tuple[Series, Collection[int]]]] = field(default_factory=dict)
    """For each file's name, the cases that this command ran."""


_command = _Command()


def begin(folder: Path, *, appending: bool) -> None:
    global _command
    _command = _Command(folder, appending)


def _read(path: Path) -> files.Result | None:
    return files.result(path) if path.exists() else None


def _save(results: Any, path: Path, new: files.Result) -> None:
    """Only the cases that this command ran and that gave a value replace what the file holds."""
    measured, beside = _command.measured.get(results._filename, {}), path.with_suffix(provenance.SUFFIX)
    earlier = _command.earlier.get(path)
    if not (earlier and path.exists() and path.read_bytes() == earlier.replaced_by):
        earlier = _Earlier(_read(path), provenance.read(beside), b"")  # Another command may have written it.
        if earlier.result:
            provenance.attach(earlier.runs, earlier.result)
    stored = earlier.result.rows if earlier.result else {}
    if measured:
        new.rows |= {name: row for name, row in stored.items() if name not in measured}
    else:  # as under `asv rm`
        new.assume_units({name: row.unit for name, row in stored.items() if row.unit})
    if earlier.result:
        removed = stored.keys() - new.rows.keys()
        new.superseded = [(name, row) for name, row in earlier.result.superseded if name not in removed]
    kept = {name: new.keep_values(*cases, earlier.result) for name, cases in measured.items()}

    keys = (spawner.Installed(results.env_name, commit) for commit in (results.commit_hash, None))
    if samples := next((spawner.samples[key] for key in keys if key in spawner.samples), None):
        outcomes = {
            c: each[-1] for c, each in samples.outcomes.items() if c.index not in kept.get(c.name, ())
        }
        run = provenance.record(
            outcomes, samples.warnings(), samples.conditions, gpus.measured(), results._requirements
        )
        # First, so that no kill leaves a result that cannot be traced.
        provenance.write(beside, copy.deepcopy(earlier.runs), run, appended=_command.is_appending)
    _command.earlier[path] = earlier = earlier._replace(replaced_by=new.to_bytes())
    with replacing(path) as scratch:
        scratch.write_bytes(earlier.replaced_by)


def apply() -> None:
    add, save, remove, keys = Results.add_result, Results.save, Results.rm, Results.get_result_keys
    save_suite = Benchmarks.save

    def add_and_note(results: Any, benchmark: dict[str, Any], result: Any, **options: Any) -> None:
        series, selected = series_of(benchmark), options.get("selected_idx")
        places = range(len(series.cases)) if selected is None else set(selected)
        _command.measured.setdefault(results._filename, {})[series.name] = series, places
        add(results, benchmark, result, **options)

    def save_both(results: Any, folder: str) -> None:
        with tempfile.TemporaryDirectory(prefix="asv-cuda-") as scratch:
            save(results, scratch)
            new = files.result(Path(scratch, results._filename))
        with transaction.settled(Path(folder)):
            _save(results, Path(folder, results._filename), new)

    def remove_both(results: Any, folder: str) -> None:
        remove(results, folder)
        Path(folder, results._filename).with_suffix(provenance.SUFFIX).unlink(missing_ok=True)

    def keys_in_todays_units(results: Any, benchmarks: dict[str, Any]) -> set[str]:
        found = keys(results, benchmarks)
        stored = _read(_command.folder / results._filename) if found and _command.folder else None
        rows = stored.rows if stored else {}
        return {name for name in found if name not in rows or rows[name].is_of(series_of(benchmarks[name]))}

    def save_suite_keeping_units(benchmarks: Any) -> None:
        units.preserve(
            Path(benchmarks._conf.results_dir), map(series_of, benchmarks._all_benchmarks.values())
        )
        save_suite(benchmarks)

    Results.add_result, Results.save, Results.rm = add_and_note, save_both, remove_both
    Results.get_result_keys, Benchmarks.save = keys_in_todays_units, save_suite_keeping_units
