"""Let no process that one of asv's own benchmarks started outlive it."""

from typing import Any

from asv import runner, util

from .. import processes


def apply() -> None:
    stock = util.check_output

    def check_output(args: Any, *rest: Any, **options: Any) -> Any:
        is_benchmark = isinstance(args, list) and args[1:2] == [runner.BENCHMARK_RUN_SCRIPT]
        return stock(processes.reaped(args) if is_benchmark else args, *rest, **options)

    util.check_output = check_output
