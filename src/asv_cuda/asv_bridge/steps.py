"""asv's detection of steps, for one plain sequence of values."""

import itertools
from collections.abc import Sequence

from asv import step_detect


def lasting_rises(values: Sequence[float], limit: float, *, exact: bool) -> list[tuple[int, float, float]]:
    """For each rise past `limit` that stands: its first index, the level before, and the best since."""
    if exact:  # A count has no noise to fit, and a fit may take a short step for some.
        runs = [(value, len(list(group))) for value, group in itertools.groupby(values)]
        ends = itertools.accumulate(length for _, length in runs)
        steps = [
            (end - length, end, value, value, 0) for (value, length), end in zip(runs, ends, strict=True)
        ]
    else:
        steps = step_detect.detect_steps(list(values))
    *_, jumps = step_detect.detect_regressions(steps, limit, min_size=1 if exact else 2)
    return [(first, before, after) for _, first, before, after in jumps or ()]
