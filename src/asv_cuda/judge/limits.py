"""When one value is worse than another. Each function takes numbers or arrays of them."""

from typing import Any

import numpy as np

_ROUNDING = 1e-12  # 101 is not past 1% from 100, although floats may say so.


def relative(difference: Any, baseline: Any) -> Any:
    """`difference` as a fraction of the baseline's size. Any difference from zero is infinite."""
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        return np.where(difference == 0, 0.0, np.divide(difference, np.abs(baseline), dtype=float))[()]


def worsening(before: Any, after: Any, higher_is_better: bool = False) -> Any:
    """The relative rise of a cost. A rate counts as the time that it stands for, so half the rate is 1."""
    baseline, candidate = (after, before) if higher_is_better else (before, after)
    return relative(candidate - baseline, baseline)


def is_past(worse_by: Any, limit: Any) -> Any:
    return worse_by > limit * (1 + _ROUNDING)


def is_worse(before: Any, after: Any, limit: float, higher_is_better: bool = False) -> Any:
    return is_past(worsening(before, after, higher_is_better), limit)
