"""Keep out of a host time what the thread spent waiting for a core that another program was using."""

import contextlib
import os
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

_SWITCH = 100e-6
"""Seconds, at most, to hand the core over and back, and to refill its caches."""


@contextlib.contextmanager
def clock() -> Iterator[Callable[[], float]]:
    """Yields a clock of those waits, in seconds. It stands still under a kernel that does not count them."""
    try:
        statistics = os.open("/proc/thread-self/schedstat", os.O_RDONLY)
    except OSError:
        yield float
        return
    try:
        yield lambda: int(os.pread(statistics, 64, 0).split()[1]) / 1e9
    finally:
        os.close(statistics)


def without_waits(seconds: NDArray[np.float64], waits: NDArray[np.float64]) -> NDArray[np.float64]:
    """The calls' times, as [batch, place in the batch], given how long the thread waited in each batch.

    A wait is taken from the batch's longest call. If even that is shorter, the wait fell between the calls.
    """
    batches, longest, usual = np.arange(len(seconds)), seconds.argmax(axis=1), np.median(seconds, axis=0)
    times, corrected = seconds[batches, longest], seconds.copy()
    left = np.where(
        times - waits < usual[longest] + _SWITCH, np.minimum(times, usual[longest]), times - waits
    )
    corrected[batches, longest] = np.where((waits > 0) & (times > waits), left, times)
    return corrected
