"""One subject's samples, as tables and as JSON."""

import ast
import itertools
import json
import statistics
from collections.abc import Sequence
from typing import Any

from ..model import Case, Detail, Value, plain_param
from ..scheduler.side import Samples
from ..units import quantity
from . import output


def as_json(taken: Samples) -> list[dict[str, Any]]:
    warnings = taken.warnings()
    skipped, failed = (
        {case: each.reason for case, each in taken.missing().items() if each.is_failure == is_failure}
        for is_failure in (False, True)
    )
    return [
        {
            "name": case.name,
            "params": dict(zip(case.series.axes, map(_parsed, case.params), strict=True)),
            "unit": case.series.unit,
            "gated": case.series.limit is not None,
            "value": statistics.median(samples) if (samples := taken.numbers(case)) else None,
            "spread": spread(samples),
            "samples": samples,
            "skipped": skipped.get(case),
            "failed": failed.get(case),
            "warnings": warnings.get(case, []),
            "kernels": last.details.get(Detail.KERNELS, {}) if isinstance(last, Value) else {},
        }
        for case, (*_, last) in taken.outcomes.items()
    ]


def show(taken: Samples) -> None:
    """A table for each benchmark, with its last parameter across. Rows and columns of skips are left out."""
    skipped = {case for case, each in taken.missing().items() if not each.is_failure}
    for _, group in itertools.groupby(taken.outcomes, key=lambda case: case.name):
        if not (shown := [case for case in group if case not in skipped]):
            continue
        axes = list((series := shown[0].series).axes)
        split = len(axes) - 1 if len(axes) > 1 else len(axes)
        cells = {
            (_plain(case)[:split], _plain(case)[split:]): _cell(case, taken.numbers(case)) for case in shown
        }
        rows, columns = (list(dict.fromkeys(keys)) for keys in zip(*cells, strict=True))
        table = output.table(axes[:split], ["".join(column) for column in columns])
        for row in rows:
            table.add_row(*row, *(cells.get((row, column), "-") for column in columns))
        output.show(
            f"{series.name} [{series.unit}]" + "".join(f", by {axis}" for axis in axes[split:]), table
        )


def _parsed(param: str) -> Any:
    """The parameter's value if JSON can hold it, and otherwise its repr."""
    try:
        return json.loads(json.dumps(ast.literal_eval(plain_param(param)), allow_nan=False))
    except (ValueError, TypeError, SyntaxError):
        return param


def _plain(case: Case) -> tuple[str, ...]:
    return tuple(plain_param(param).strip("'") for param in case.params)


def spread(samples: Sequence[float]) -> float | None:
    """The standard deviation between processes, over the median."""
    if len(samples) < 2 or not statistics.median(samples):
        return None
    return statistics.stdev(samples) / abs(statistics.median(samples))


def _cell(case: Case, samples: Sequence[float]) -> str:
    if not samples:
        return "FAILED"
    value, between = quantity(statistics.median(samples), case.series.unit), spread(samples)
    return value if between is None else f"{value} ±{between:.1%}"
