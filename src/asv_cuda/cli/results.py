"""A runner's outcomes, as tables and as JSON."""

import ast
import itertools
import statistics
from collections.abc import Sequence
from typing import Any

from ..rounds.cases import Case
from ..rounds.runner import Runner
from ..units import quantity
from . import output


def as_json(runner: Runner) -> list[dict[str, Any]]:
    return [
        {
            "name": case.name,
            "params": dict(
                zip(case.benchmark["param_names"], map(ast.literal_eval, case.params), strict=True)
            ),
            "unit": case.benchmark["unit"],
            "gated": case.benchmark["gated"],
            "value": statistics.median(samples) if (samples := runner.samples(case)) else None,
            "spread": spread(samples),
            "samples": samples,
            "skipped": outcomes[-1].skipped,
            "failed": outcomes[-1].failed,
        }
        for case, outcomes in runner.outcomes.items()
    ]


def show(runner: Runner) -> None:
    """A table for each benchmark, with its last parameter across. Rows and columns of skips are left out."""
    for name, group in itertools.groupby(runner.outcomes.items(), key=lambda item: item[0].name):
        shown = [case for case, outcomes in group if not outcomes[-1].skipped]
        if not shown:
            continue
        benchmark = shown[0].benchmark
        axes = benchmark["param_names"]
        split = len(axes) - 1 if len(axes) > 1 else len(axes)
        cells = {
            (_plain(case)[:split], _plain(case)[split:]): _cell(case, runner.samples(case)) for case in shown
        }
        rows, columns = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))
        table = output.table(axes[:split], ["".join(column) for column in columns])
        for row in rows:
            table.add_row(*row, *(cells.get((row, column), "-") for column in columns))
        output.show(f"{name} [{benchmark['unit']}]" + "".join(f", by {axis}" for axis in axes[split:]), table)


def _plain(case: Case) -> tuple[str, ...]:
    return tuple(param.strip("'") for param in case.params)


def spread(samples: Sequence[float]) -> float | None:
    """The standard deviation between processes, over the median."""
    if len(samples) < 2 or not statistics.median(samples):
        return None
    return statistics.stdev(samples) / statistics.median(samples)


def _cell(case: Case, samples: Sequence[float]) -> str:
    if not samples:
        return "FAILED"
    value, between = quantity(statistics.median(samples), case.benchmark["unit"]), spread(samples)
    return value if between is None else f"{value} ±{between:.1%}"
