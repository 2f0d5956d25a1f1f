"""Write each result's provenance beside it, and remove the two together."""

import copy
from pathlib import Path
from typing import Any

from asv.results import Results

from ..machine import gpus
from ..rounds import provenance
from . import spawner

_earlier: dict[Path, list[dict[str, Any]]] = {}
"""What each file held before this command, which saves once for every interleaved round."""
_appending = False


def begin(*, appending: bool) -> None:
    global _appending
    _appending = appending
    _earlier.clear()


def _path(results: Any, folder: str) -> Path:
    return Path(folder, results._filename).with_suffix(provenance.SUFFIX)


def apply() -> None:
    save, remove = Results.save, Results.rm

    def save_both(results: Any, folder: str) -> None:
        subjects = (spawner.Subject(results.env_name, commit) for commit in (results.commit_hash, None))
        runner = next((spawner.runners[each] for each in subjects if each in spawner.runners), None)
        if runner:  # First, so that no kill leaves a result that cannot be traced.
            path = _path(results, folder)
            if path not in _earlier:
                _earlier[path] = provenance.read(path)
            run = provenance.record(runner, provenance.machine(gpus.measured(), results._requirements))
            provenance.write(path, copy.deepcopy(_earlier[path]), run, appended=_appending)
        save(results, folder)

    def remove_both(results: Any, folder: str) -> None:
        remove(results, folder)
        _path(results, folder).unlink(missing_ok=True)

    Results.save, Results.rm = save_both, remove_both
