"""The file beside each result that says on what it was measured, and what was skipped or failed and why."""

import contextlib
import datetime
import functools
import glob
import json
import logging
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from ..asv_bridge.results import Result, Row
from ..errors import Problem
from ..files import replacing
from ..machine import gpus, identity
from ..machine.watch import Conditions
from ..model import Case, Outcome, Value
from ..toolchain import versions

FORMAT = 1
SUFFIX = ".provenance"  # Not .json, which asv would read as a result.
_BY_TEXT = "skipped", "failed", "warnings"  # An older release wrote no warnings.
_HEADERS = "runtime_headers"  # Nor this.
Run = dict[str, Any]


def machine(gpu: gpus.Gpu | None, libraries: Mapping[str, str]) -> dict[str, Any]:
    hardware = {"node": identity.node(), "gpu": gpu and asdict(gpu), "cpu": identity.cpu_model()}
    return {**hardware, "libraries": dict(libraries), _HEADERS: versions.runtime_headers(libraries)}


def record(
    outcomes: Mapping[Case, Outcome],
    warnings: Mapping[Case, Sequence[str]],
    conditions: list[Conditions],
    gpu: gpus.Gpu | None,
    libraries: Mapping[str, str],
) -> Run:
    """Cases are listed by benchmark, as their positions in the result's list of values."""
    measured = defaultdict(list)
    reasons: dict[str, Any] = {kind: defaultdict(lambda: defaultdict(list)) for kind in _BY_TEXT}
    for case, last in outcomes.items():
        if isinstance(last, Value):
            measured[case.name].append(case.index)
            for text in warnings.get(case, ()):
                reasons["warnings"][text][case.name].append(case.index)
        else:
            reasons["failed" if last.is_failure else "skipped"][last.reason][case.name].append(case.index)
    date = datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds")
    return {"date": date, **machine(gpu, libraries), "processes": conditions, "measured": measured, **reasons}


def read(path: Path) -> list[Run]:
    """The runs that the result beside `path` holds values from, oldest first."""
    if not path.exists():
        return []
    with _refusing_corrupt(path, "delete it with its result"):
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT:
            raise Problem(f"{path} was written by a newer asv-cuda. Upgrade this one.")
        return _checked(content["runs"])


def of_superseded(row: Row, path: Path) -> list[Run]:
    """`path` is that of the result which holds the row."""
    with _refusing_corrupt(path, "delete it"):
        return _checked(row.runs)


def attach(runs: list[Run], result: Result) -> None:
    """Give each row its part of the runs, which it keeps if it is superseded."""
    result.rows = {name: replace(row, runs=restricted(runs, {name})) for name, row in result.rows.items()}


def _checked(runs: Sequence[Run]) -> list[Run]:
    for run in runs:
        indices = [index for group in _groups(run) for places in group.values() for index in places]
        if set(map(type, indices)) - {int} or not {"date", "gpu", "processes"} <= run.keys():
            raise ValueError("a run is malformed")
    return list(runs)


@contextlib.contextmanager
def _refusing_corrupt(path: Path, cure: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise Problem(f"{path} is corrupt ({error}). Restore it from git, or {cure}.") from None


def write(path: Path, earlier: list[Run], run: Run, *, appended: bool) -> None:
    """Earlier runs keep the cases that `run` did not replace, and those whose samples it `appended` to."""
    if run.get(_HEADERS):
        _warn_of_other_headers(path.parent, path.name.partition("-")[2], run[_HEADERS])
    redone = {(name, index) for group in _groups(run) for name, indices in group.items() for index in indices}
    for old in earlier:
        for group in _groups(old)[appended:]:
            for name in group:
                group[name] = [index for index in group[name] if (name, index) not in redone]
    names = {name for old in (*earlier, run) for group in _groups(old) for name in group}
    with replacing(path) as scratch:
        scratch.write_text(text(restricted([*earlier, run], names)))


def text(runs: list[Run]) -> str:
    return json.dumps({"format": FORMAT, "runs": runs}) + "\n"


def restricted(runs: list[Run], names: Collection[str]) -> list[Run]:
    """The runs as far as they concern those benchmarks, without any that is then empty."""

    def within(group: dict[str, list[int]]) -> dict[str, list[int]]:
        return {name: indices for name, indices in group.items() if indices and name in names}

    kept = []
    for run in runs:
        cut = {**run, "measured": within(run["measured"])}
        for kind in run.keys() & _BY_TEXT:
            cut[kind] = {reason: within(group) for reason, group in run[kind].items() if within(group)}
        if any(_groups(cut)):
            kept.append(cut)
    return kept


@functools.cache  # once a command
def _warn_of_other_headers(folder: Path, environment: str, headers: str) -> None:
    """They shape machine code and are no part of the environment's name, so one line can hold several."""
    stored = set()
    for path in folder.glob(f"*-{glob.escape(environment)}"):
        with contextlib.suppress(Problem):  # Whatever uses that result reports it.
            stored |= {str(run[_HEADERS]) for run in read(path) if run.get(_HEADERS)}
    if others := sorted(stored - {headers}):
        logging.getLogger(__name__).warning(
            f"This run has the CUDA runtime's headers {headers}, and stored results of its line have "
            f"{', '.join(others)}. A step between them may be the headers'. Pin nvidia-cuda-runtime, or "
            "measure those commits again."
        )


def _groups(run: Mapping[str, Any]) -> list[dict[str, list[int]]]:
    return [
        run["measured"],
        *run["skipped"].values(),
        *run["failed"].values(),
        *run.get("warnings", {}).values(),
    ]
