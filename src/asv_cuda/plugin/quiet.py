"""Print one word for a benchmark that was skipped whole, and not a table of n/a."""

from typing import Any

from asv import runner, util
from asv.console import log

from ..rounds.cases import Benchmark


def apply() -> None:
    log_result = runner.log_benchmark_result

    def log_briefly(results: Any, benchmark: Benchmark, **options: Any) -> None:
        values = results.get_result_value(benchmark["name"], benchmark["params"])
        if all(map(util.is_nan, values)) and not results.stderr.get(benchmark["name"]):
            log.add_padded("skipped")
        else:
            log_result(results, benchmark, **options)

    runner.log_benchmark_result = log_briefly
