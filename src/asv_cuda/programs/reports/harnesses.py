"""The JSON of NVBench, Google Benchmark and pytest-benchmark."""

from collections.abc import Iterator
from typing import Any

from ...model import Cause, Missing
from .measures import SECONDS, TIME, Entry, Measure, Unreadable, number

_BYTES, _ITEMS = Measure("bytes_per_second", "bytes/s", True), Measure("items_per_second", "items/s", True)
_RATES = {rate.name: rate for rate in (_BYTES, _ITEMS)}
_NVBENCH_TAGS = {
    "nv/cold/time/gpu/mean": TIME,
    "nv/cpu_only/time/cpu/mean": TIME,
    "nv/batch/time/gpu/mean": TIME._replace(name="batch_time"),
    "nv/cold/bw/item_rate": _ITEMS,
    "nv/cpu_only/bw/item_rate": _ITEMS,
    "nv/cold/bw/global/bytes_per_second": _BYTES,
    "nv/cpu_only/bw/global/bytes_per_second": _BYTES,
}


def entries(report: Any) -> Iterator[Entry]:
    reader = _google if "context" in report else _pytest if "machine_info" in report else _nvbench
    for benchmark in report["benchmarks"] or ():
        try:
            yield from reader(benchmark)
        except KeyError as word:
            raise Unreadable(f"has a benchmark in which {word!s:.80} is missing, or is no unit.") from None


def _nvbench(benchmark: Any) -> Iterator[Entry]:
    """It reports a benchmark that threw as skipped."""
    for state in benchmark["states"] or ():
        name = f"{benchmark['name']} {state['name']}".strip()
        if state.get("is_skipped"):
            reason = state.get("skip_reason") or "NVBench skipped it"
            cause = Cause.FAILED if reason.startswith("Unexpected error") else Cause.SKIPPED
            yield Entry(TIME, name, Missing(cause, reason))
            continue
        for summary in state["summaries"] or ():
            if measure := _NVBENCH_TAGS.get(summary["tag"]):
                data = {field["name"]: field["value"] for field in summary["data"]}
                yield Entry(measure, name, number(data["value"], name))


def _google(run: Any) -> Iterator[Entry]:
    """With --benchmark_report_aggregates_only, the mean is all that there is of the repetitions."""
    name = run.get("run_name", run["name"])
    if run.get("error_occurred"):
        yield Entry(TIME, name, Missing(Cause.FAILED, run.get("error_message") or "It reported an error."))
    elif run.get("skipped"):
        yield Entry(TIME, name, Missing(Cause.SKIPPED, run.get("skip_message") or "it skips itself"))
    elif run.get("run_type") != "aggregate" or run["aggregate_name"] == "mean":
        yield Entry(TIME, name, number(run["real_time"], name) * SECONDS[run["time_unit"]])
        yield from (Entry(rate, name, number(run[key], name)) for key, rate in _RATES.items() if key in run)


def _pytest(benchmark: Any) -> Iterator[Entry]:
    yield Entry(TIME, benchmark["fullname"], number(benchmark["stats"]["mean"], benchmark["fullname"]))
