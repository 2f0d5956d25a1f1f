"""The JSON of NVBench, Google Benchmark or pytest-benchmark, as cases."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import ProgramFailure
from ..model import Case, Cause, Missing, Origin, Outcome, Series, Value, is_rate
from ..subjects.recipe import Command

LIMIT = 0.05
_MOST_BYTES = 500e6
_UNITS = {"bytes_per_second": "bytes/s", "items_per_second": "items/s"}
_SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1}
_NVBENCH_TAGS = {
    "nv/cold/time/gpu/mean": "time",
    "nv/cpu_only/time/cpu/mean": "time",
    "nv/batch/time/gpu/mean": "batch_time",
    "nv/cold/bw/item_rate": "items_per_second",
    "nv/cpu_only/bw/item_rate": "items_per_second",
    "nv/cold/bw/global/bytes_per_second": "bytes_per_second",
    "nv/cpu_only/bw/global/bytes_per_second": "bytes_per_second",
}


class _Entry(NamedTuple):
    measure: str
    benchmark: str
    value: float | Missing


def outcomes(command: Command, path: Path, limit: float | None) -> dict[Case, Outcome]:
    about = f"{command.values}, which `{command.text}` should write,"
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise ProgramFailure(f"{about} is missing or over 500 MB. Name it from the repository's root.")
    repeats: dict[str, dict[str, list[float | Missing]]] = defaultdict(lambda: defaultdict(list))
    try:
        for measure, benchmark, value in _entries(json.loads(path.read_bytes())):
            repeats[measure][repr(benchmark)].append(value)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise ProgramFailure(
            f"{about} is not the JSON of NVBench, Google Benchmark or pytest-benchmark ({error!r:.100}). "
            "Write it with --json, --benchmark_out or --benchmark-json."
        ) from None
    found: dict[Case, Outcome] = {}
    for measure, benchmarks in repeats.items():
        unit = _UNITS.get(measure, "seconds")
        series = Series(
            f"run.{command.label}.track_{measure}",
            unit,
            command.version,
            LIMIT if limit is None else limit,
            {"benchmark": list(benchmarks)},
            higher_is_better=is_rate(unit),
            needs_gpu=None,
            origin=Origin.PROGRAM,
        )
        found |= {case: _outcome(benchmarks[case.params[0]]) for case in series.cases}
    if not any(isinstance(outcome, Value) for outcome in found.values()):
        reasons = "".join(
            f" {outcome.reason}" for outcome in list(found.values())[:1] if isinstance(outcome, Missing)
        )
        raise ProgramFailure(f"{about} has no value. Check the command's filter.{reasons}")
    return found


def _outcome(repeats: list[float | Missing]) -> Outcome:
    """Repetitions in one process are one sample."""
    numbers = [repeat for repeat in repeats if not isinstance(repeat, Missing)]
    if miss := next((repeat for repeat in repeats if isinstance(repeat, Missing)), None):
        return miss
    if not all(0 < number < math.inf for number in numbers):
        return Missing(
            Cause.FAILED, f"It gave {numbers[0]:g}, which is no time or rate. Was its work removed?"
        )
    return Value(statistics.fmean(numbers))


def _entries(report: Any) -> Iterator[_Entry]:
    reader = _google if "context" in report else _pytest if "machine_info" in report else _nvbench
    for benchmark in report["benchmarks"] or ():
        yield from reader(benchmark)


def _nvbench(benchmark: Any) -> Iterator[_Entry]:
    """It reports a benchmark that threw as skipped. Its numbers are texts, so that none is rounded."""
    for state in benchmark["states"] or ():
        name = f"{benchmark['name']} {state['name']}".strip()
        if state.get("is_skipped"):
            reason = state.get("skip_reason") or "NVBench skipped it"
            cause = Cause.FAILED if reason.startswith("Unexpected error") else Cause.SKIPPED
            yield _Entry("time", name, Missing(cause, reason))
            continue
        for summary in state["summaries"] or ():
            if measure := _NVBENCH_TAGS.get(summary["tag"]):
                data = {field["name"]: field["value"] for field in summary["data"]}
                yield _Entry(measure, name, float(data["value"]))


def _google(run: Any) -> Iterator[_Entry]:
    """With --benchmark_report_aggregates_only, the mean is all that there is of the repetitions."""
    name = run.get("run_name", run["name"])
    if run.get("error_occurred"):
        yield _Entry("time", name, Missing(Cause.FAILED, run.get("error_message") or "It reported an error."))
    elif run.get("skipped"):
        yield _Entry("time", name, Missing(Cause.SKIPPED, run.get("skip_message") or "it skips itself"))
    elif run.get("run_type") != "aggregate" or run["aggregate_name"] == "mean":
        yield _Entry("time", name, float(run["real_time"]) * _SECONDS[run["time_unit"]])
        yield from (_Entry(measure, name, float(run[measure])) for measure in _UNITS if measure in run)


def _pytest(benchmark: Any) -> Iterator[_Entry]:
    yield _Entry("time", benchmark["fullname"], float(benchmark["stats"]["mean"]))
