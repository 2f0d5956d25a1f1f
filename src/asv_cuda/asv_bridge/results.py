"""Read asv's files, and refuse any that is not whole. asv itself would warn, and go on without it."""

import functools
import itertools
import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ..errors import Problem
from ..model import Series
from .benchmarks import series_of, stable

MACHINE, BENCHMARKS = "machine.json", "benchmarks.json"
_Content = dict[str, Any]

_NUMBERS = {int, float, bool, type(None)}
_HARDWARE = {"machine", "os", "arch", "cpu", "num_cpu", "ram", "gpu", "driver"}
_FIELDS = {
    "commit_hash": str,
    "env_name": str,
    "params": dict,
    "requirements": dict,
}


class _OtherFormat(Problem):
    """The file is whole, but another version of asv wrote it."""


@dataclass(frozen=True)
class Row:
    """What a result holds for one series."""

    _columns: _Content
    unit: str | None
    """None if an older release wrote it. It is then the unit that benchmarks.json gives."""
    runs: Sequence[_Content] = ()
    """Its provenance, which the result's own file holds only for a superseded row."""

    @property
    def version(self) -> str | None:
        return self._columns.get("version")

    @property
    def started_at(self) -> int:
        return int(self._columns.get("started_at") or 0)

    @property
    def axes(self) -> list[list[str]]:
        return self._columns.get("params") or []

    def numbers(self) -> list[list[float | None] | None]:
        """Each case's value, its two quartiles and its count of samples, as lists that may be absent."""
        return [self._columns.get(each) for each in ("result", "stats_q_25", "stats_q_75", "stats_repeat")]

    def places(self) -> dict[tuple[str, ...], int]:
        """Where each case is in those lists, by its parameters."""
        return {params: place for place, params in enumerate(itertools.product(*map(stable, self.axes)))}

    def is_of(self, series: "Series | Row") -> bool:
        """Whether its values belong on one line with those of `series`."""
        has_unit = None in (self.unit, series.unit) or self.unit == series.unit
        return has_unit and self.version in (None, series.version)

    def is_copy_of(self, other: "Row") -> bool:
        # json has one NaN object, so lists that hold it are equal.
        return all(
            self._columns.get(key) == other._columns.get(key) for key in ("result", "params", "started_at")
        )

    @property
    def has_values(self) -> bool:
        return any(_has_value({"result": value}) for value in self._columns.get("result") or ())

    def only(self, places: Collection[int]) -> "Row":
        """With no value in any other place."""
        values = self._columns.get("result") or ()
        kept = [value if place in places else math.nan for place, value in enumerate(values)]
        return replace(self, _columns={**self._columns, "result": kept})

    def _cell(self, place: int | None) -> _Content:
        """Everything about one case. With no place, that of a case that was not run."""
        if place is None:
            return {"result": math.nan}
        return {key: values[place] for key, values in self._columns.items() if _is_by_case(key) and values}


class Result:
    """One commit's values, on one machine and in one environment."""

    def __init__(self, content: _Content) -> None:
        self._content = content
        self.commit: str = content["commit_hash"]
        units, columns = content.get("units", {}), content["result_columns"]
        # asv leaves out the last columns when they are empty.
        self.rows = {
            name: Row(dict(zip(columns, row, strict=False)), units.get(name))
            for name, row in content["results"].items()
        }
        self.superseded = [
            (str(entry["name"]), Row(dict(entry["columns"]), entry["unit"], list(entry.get("runs", ()))))
            for entry in content.get("superseded", ())
        ]
        """The values that gave way to another version or unit of their series, or to other cases."""

    @property
    def dimensions(self) -> dict[str, Any]:
        """What tells its line from the others: the machine's fields, the libraries and the variables."""
        variables = {f"env-{key}": value for key, value in self._content.get("env_vars", {}).items()}
        return self._content["params"] | variables

    def difference(self, other: "Result") -> str | None:
        """Why the two cannot be copies of one file."""
        keys = "commit_hash", "params", "result_columns"
        return next((key for key in keys if self._content[key] != other._content[key]), None)

    def assume_units(self, units: Mapping[str, str]) -> bool:
        """Give those units to the rows that have none. Returns whether there were any."""
        bare = [name for name, row in self.rows.items() if row.unit is None and name in units]
        self.rows |= {name: replace(self.rows[name], unit=units[name]) for name in bare}
        return bool(bare)

    def set_aside(self, name: str, row: Row) -> bool:
        """Keep a row among the superseded. Returns whether it adds any values."""
        held = [own for other, own in (*self.superseded, *self.rows.items()) if other == name]
        is_new = row.has_values and not any(row.is_of(own) and row.is_copy_of(own) for own in held)
        if is_new:
            self.superseded.append((name, row))
        return is_new

    def keep_values(self, series: Series, measured: Collection[int], earlier: "Result | None") -> set[int]:
        """Take `earlier`'s value for each case that was not `measured` now, or that gave none.

        Those of another version or unit, and of cases that the series has no more, are set aside.
        Returns the places of the measured cases whose earlier value was kept.
        """
        new, old = self.rows[series.name], earlier.rows.get(series.name) if earlier else None
        was = old.places() if old and old.is_of(series) else {}
        cells, kept = [], set()
        for params, place in new.places().items():
            cell, stored = new._cell(place), (old or new)._cell(was.get(params))
            if place in measured and not _has_value(cell) and _has_value(stored):
                kept.add(place)
            cells.append(stored if place in kept or place not in measured else cell)
        columns = {key: value for key, value in new._columns.items() if not _is_by_case(key)}
        columns |= {key: [cell.get(key) for cell in cells] for key in set().union(*cells)}
        self.rows[series.name] = Row(columns, series.unit)
        if old:
            dropped = {was[params] for params in was.keys() - new.places().keys()}
            self.set_aside(series.name, old.only(dropped) if was else old)
        return kept

    def to_bytes(self) -> bytes:
        """asv ignores the keys `units` and `superseded`, which are ours."""
        rows = {}
        for name, row in self.rows.items():
            rows[name] = cells = [row._columns.get(key) for key in self._content["result_columns"]]
            while cells and cells[-1] is None:
                cells.pop()
        units = {name: row.unit for name, row in self.rows.items() if row.unit is not None}
        content = {**self._content, "results": rows, "units": units}
        content["superseded"] = [
            {"name": name, "unit": row.unit, "columns": row._columns, "runs": row.runs}
            for name, row in self.superseded
        ]
        if not self.superseded:
            del content["superseded"]
        return json.dumps(content).encode()


def result_paths(folder: Path) -> Iterator[Path]:
    """Every file under `folder` that asv would take for a result."""
    return (path for path in sorted(folder.rglob("*.json")) if path.name not in (MACHINE, BENCHMARKS))


def machine(folder: Path) -> dict[str, Any]:
    """The fields that describe the machine, such as "gpu"."""

    def check(content: _Content) -> None:
        _require(content["machine"] == folder.name, f"it names the machine {content['machine']!r}")

    if not (folder / MACHINE).exists():
        stray = min(folder.glob("*.json"), key=lambda path: (path.name == BENCHMARKS, path))
        raise Problem(f"{stray} has no {MACHINE} beside it. Restore that file, or move this one away.")
    return _read(folder / MACHINE, 1, check)


def suite(folder: Path) -> dict[str, Series]:
    return {name: series_of(each) for name, each in suite_as_published(folder).items()}


def suite_as_published(folder: Path) -> dict[str, _Content]:
    """The entries of benchmarks.json, for a site in asv's layout. Each says which direction is better."""
    entries = {}

    def check(content: _Content) -> None:
        for name, each in content.items():
            if name != "version":
                _require(each["name"] == name, f"{name} is malformed")
                entries[name] = {"less_is_better": not series_of(each).higher_is_better, **each}

    _read(folder / BENCHMARKS, 2, check)
    return entries


def result(path: Path) -> Result:
    """For adding to a folder, where a file's name and its folder's must say what it holds."""

    def check(content: _Content) -> None:
        _check_result(content)
        commit = content["commit_hash"]
        _require(path.name.startswith(f"{commit[:8]}-"), f"it holds the commit {commit[:8]}")
        _require(content["params"]["machine"] == path.parent.name, "it holds another machine's results")

    return Result(_read(path, 2, check))


def readable(
    paths: Iterable[Path], pass_over: Callable[[str], object]
) -> Iterator[tuple[Path, dict[str, Any], Result]]:
    """Each result with the fields of its machine, whatever the file and its folder are called.

    `pass_over` is told of a file in another version's format, and of one that is no result and is in no
    machine's folder. Any other file that cannot be read is a `Problem`.
    """

    @functools.cache
    def fields(folder: Path) -> _Content | None:
        path = folder / MACHINE
        return _read(path, 1, lambda content: content["machine"]) if path.exists() else None

    for path in paths:
        described = fields(path.parent)
        try:
            content = Result(_read(path, 2, _check_result))
        except _OtherFormat as problem:
            pass_over(str(problem) if described else f"{path} is no result.")
        except Problem:
            if described:
                raise
            pass_over(f"{path} cannot be read as a result, and has no {MACHINE} beside it.")
        else:
            own = described or {key: content.dimensions[key] for key in _HARDWARE & content.dimensions.keys()}
            yield path, own, content


def _check_result(content: _Content) -> None:
    for key, kind in _FIELDS.items():
        _require(isinstance(content[key], kind), f"its {key} is malformed")
    _require(bool(re.fullmatch("[0-9a-f]{40,64}", content["commit_hash"])), "its commit_hash is malformed")
    _require(isinstance(content["params"]["machine"], str), "its machine is malformed")
    _require(isinstance(content.get("env_vars", {}), dict), "its env_vars is malformed")
    read = Result(content)
    for name, row in (*read.rows.items(), *read.superseded):
        count = math.prod(map(len, row.axes))
        for column, values in row._columns.items():
            if values is not None and _is_by_case(column) and column != "samples":
                is_whole = len(values) == count and _NUMBERS.issuperset(map(type, values))
                _require(is_whole, f"the values of {name} are malformed")
        _require(type(row._columns.get("started_at")) in _NUMBERS, f"the date of {name} is malformed")


def _is_by_case(column: str) -> bool:
    return column in ("result", "samples") or column.startswith("stats_")


def _has_value(cell: _Content) -> bool:
    return cell.get("result") is not None and not math.isnan(cell["result"])


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _read(path: Path, version: int, check: Callable[[_Content], None]) -> _Content:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        if content["version"] != version:
            raise _OtherFormat(f"{path} is in the format of another version of asv. Run `asv update` on it.")
        check(content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise Problem(f"{path} is corrupt ({cause}). Restore it from git, or delete it.") from None
    return content
