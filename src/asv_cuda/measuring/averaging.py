"""The cost of one call, from the times of many on a host that interrupts some of them.

Times are [batch] or [batch, place in the batch]. A call that takes over twice the usual time at its place is
slow. That may be a stall of the host, or a cost that only some calls pay, which recurs in every stretch.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

_SLOW, _STRETCHES, _NEIGHBOURS = 2, 7, 4
_CLEAR = 2  # times the usual difference between stretches

Array = NDArray[np.float64]


def mean_cost(seconds: ArrayLike) -> float:
    """The mean, where the slow calls count as much as they do in the median stretch."""
    usual, excess = _split(np.asarray(seconds, float))
    return usual + float(np.median(excess))


def cost_ratio(subject: Array, control: Array) -> float:
    """The ratio of the mean costs. The slow calls count by how far one side's clearly exceed the other's.

    Both meet the same stalls, and to count those would double the noise.
    """
    speeds = np.pad(np.median(control, axis=1), _NEIGHBOURS, mode="edge")
    speed = np.median(np.lib.stride_tricks.sliding_window_view(speeds, 2 * _NEIGHBOURS + 1), axis=1)[:, None]
    (ours, our_excess), (theirs, their_excess) = _split(subject / speed), _split(control / speed)
    differences = our_excess - their_excess
    extra = float(np.median(differences))
    if abs(extra) <= _CLEAR * np.median(np.abs(differences - extra)):
        return ours / theirs
    return (ours + max(extra, 0)) / (theirs - min(extra, 0))


def _split(times: Array) -> tuple[float, Array]:
    """The mean if the slow calls had taken the usual time, and what they add to it in each stretch."""
    usual = np.median(times, axis=0)
    plain = np.where(times > _SLOW * usual, usual, times)
    stretches = np.array_split(times - plain, min(_STRETCHES, len(times) // 8 | 1))
    return float(plain.mean()), np.array([each.mean() for each in stretches])
