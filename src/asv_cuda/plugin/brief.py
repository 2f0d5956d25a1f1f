"""Under `asv run`, print a line or two for each commit. asv prints a table for each benchmark."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from asv import runner, util
from asv.commands import run
from asv.console import log

from ..asv_bridge.benchmarks import series_of
from ..model import Case
from ..units import count

_LISTED_VALUES = 8


class Spread(NamedTuple):
    value: float
    low: float
    high: float
    """The quartiles, or the value where there are none."""
    samples: int


@dataclass
class Seen:
    """What asv would have printed."""

    values: dict[tuple[str, str], dict[Case, Spread]] = field(default_factory=dict)
    """By environment and commit."""
    stock_failures: dict[str, str] = field(default_factory=dict)


class _ProgressOnly:
    """Stands in for the log of asv's runner. Errors, and what `--show-stderr` asks for, still go through."""

    def __getattr__(self, name: str) -> Any:
        return getattr(log, name)

    def info(self, message: str, **options: Any) -> None:
        if message.startswith("Benchmarking "):
            log.info(message)

    def warning(self, message: str) -> None:
        if not message.endswith(" skipped"):  # one for each benchmark, after a build that failed
            log.warning(message)

    def add(self, text: str) -> None:
        log.dot()

    add_padded = add


@contextlib.contextmanager
def printing() -> Iterator[Seen]:
    """With `--verbose`, asv prints as ever."""
    seen, stock, is_brief = Seen(), run.run_benchmarks, not log.is_debug_enabled()

    def run_and_sum_up(benchmarks: Any, env: Any, results: Any, **options: Any) -> Any:
        stock(benchmarks, env, results=results, **options)
        if options["run_rounds"] in (None, [1]):  # The last round is number 1.
            values = seen.values[env.name, results.commit_hash] = {}
            line = _sum_up(benchmarks, results, values, seen.stock_failures)
            if is_brief:
                with log.indent():
                    log.info(line)
        return results

    show_result = runner.log_benchmark_result

    def show_output_only(results: Any, benchmark: Any, show_stderr: bool = False) -> None:
        """asv would format a table that is not printed."""
        if show_stderr or not is_brief:
            show_result(results, benchmark, show_stderr=show_stderr)

    run.run_benchmarks, runner.log = run_and_sum_up, _ProgressOnly() if is_brief else log
    runner.log_benchmark_result = show_output_only
    try:
        yield seen
    finally:
        run.run_benchmarks, runner.log, runner.log_benchmark_result = stock, log, show_result


def _sum_up(benchmarks: Any, results: Any, values: dict[Case, Spread], failures: dict[str, str]) -> str:
    skipped = failed = 0
    for name, benchmark in benchmarks.items():
        series, selected = series_of(benchmark), benchmarks.benchmark_selection.get(name)
        numbers = results.get_result_value(name, benchmark["params"])
        stats = results.get_result_stats(name, benchmark["params"])
        for index in range(len(numbers)) if selected is None else selected:
            if (number := numbers[index]) is None:
                failed += 1
            elif math.isnan(number):
                skipped += 1
            else:
                own = stats[index] or {}
                low, high = (own.get(key, number) for key in ("q_25", "q_75"))
                values[series.cases[index]] = Spread(number, low, high, own.get("repeat", 1))
        printed = results.stderr.get(name) or ""
        if results.errcode.get(name) and (series.origin.is_asvs or printed.startswith("asv: ")):
            failures[name] = printed
    line = f"{count(len(values), 'case')} measured, {skipped} skipped, {failed} failed."
    if len(values) > _LISTED_VALUES:
        return f"{line} --verbose shows each value."
    listed = (
        f"{case}  {util.human_value(each.value, case.series.unit, err=(each.high - each.low) / 2)}"
        for case, each in values.items()
    )
    return "\n".join([line, *listed])
