"""Read asv's files, and refuse any that is not whole. asv itself would warn, and go on without it."""

import json
import math
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ..errors import Problem

MACHINE, BENCHMARKS = "machine.json", "benchmarks.json"
Content = dict[str, Any]

_NUMBERS = {int, float, bool, type(None)}
_FIELDS = {
    "commit_hash": str,
    "env_name": str,
    "date": int,
    "params": dict,
    "python": str,
    "requirements": dict,
}


def result_paths(folder: Path) -> Iterator[Path]:
    """Every file under `folder` that asv would take for a result."""
    return (path for path in sorted(folder.rglob("*.json")) if path.name not in (MACHINE, BENCHMARKS))


def machine(folder: Path) -> Content:
    def check(content: Content) -> None:
        _require(content["machine"] == folder.name, f"it names the machine {content['machine']!r}")

    if not (folder / MACHINE).exists():
        stray = min(folder.glob("*.json"), key=lambda path: (path.name == BENCHMARKS, path))
        raise Problem(f"{stray} has no {MACHINE} beside it. Restore that file, or move this one away.")
    return _read(folder / MACHINE, 1, check)


def benchmarks(folder: Path) -> Content:
    def check(content: Content) -> None:
        for name, each in content.items():
            if name != "version":
                axes, names = each["params"], each["param_names"]
                _require(each["name"] == name and len(axes) == len(names), f"{name} is malformed")

    return _read(folder / BENCHMARKS, 2, check)


def result(path: Path) -> Content:
    def check(content: Content) -> None:
        for key, kind in _FIELDS.items():
            _require(isinstance(content[key], kind), f"its {key} is malformed")
        commit = content["commit_hash"]
        _require(bool(re.fullmatch("[0-9a-f]{40,64}", commit)), "its commit_hash is malformed")
        _require(path.name.startswith(f"{commit[:8]}-"), f"it holds the commit {commit[:8]}")
        _require(content["params"]["machine"] == path.parent.name, "it holds another machine's results")
        for name, row in rows(content).items():
            count = math.prod(map(len, row["params"]))
            for column, values in row.items():
                if values is not None and (column == "result" or column.startswith("stats_")):
                    is_whole = len(values) == count and set(map(type, values)) <= _NUMBERS
                    _require(is_whole, f"the values of {name} are malformed")
            _require(isinstance(row.get("started_at") or 0, int), f"the date of {name} is malformed")

    return _read(path, 2, check)


def rows(content: Content) -> dict[str, Content]:
    """A result's columns, by benchmark. asv leaves out the last ones when they are empty."""
    columns = content["result_columns"]
    return {name: dict(zip(columns, row, strict=False)) for name, row in content["results"].items()}


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def _read(path: Path, version: int, check: Callable[[Content], None]) -> Content:
    try:
        content = json.loads(path.read_text(encoding="utf-8"))
        if content["version"] != version:
            raise Problem(f"{path} is in the format of another version of asv. Run `asv update` on it.")
        check(content)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise Problem(f"{path} is corrupt ({cause}). Restore it from git, or delete it.") from None
    return content
