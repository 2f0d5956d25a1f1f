"""The cost of one call, from the times of many on a host that interrupts some of them."""

import numpy as np
from numpy.typing import ArrayLike

_USUAL, _BLOCKS = 2, 7


def mean_cost(seconds: ArrayLike) -> float:
    """The mean, with every cost that recurs in it, and without the stalls that do not.

    `seconds` is [batch] or [batch, place in the batch]. What a call takes beyond twice the usual time at its
    place is averaged within each of a few stretches, and the median stretch counts.
    """
    times = np.asarray(seconds, float)
    usual = np.minimum(times, _USUAL * np.median(times, axis=0))
    stretches = np.array_split(times - usual, min(_BLOCKS, max(1, len(times) // 8) | 1))
    return float(usual.mean() + np.median([each.mean() for each in stretches]))
