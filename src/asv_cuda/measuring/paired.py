"""Time something on the host beside a control, so that drift in the host's speed affects both equally."""

import gc
import random
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from . import preemption, turns
from .averaging import cost_ratio, mean_cost

Batch = Callable[[], Sequence[float]]
"""Runs a short batch, and returns the clock's reading before its first call and after each."""

_WARM_PAIRS = 2
_shared: dict[Hashable, Any] = {}
_Measured = TypeVar("_Measured")


@dataclass(frozen=True)
class Paired:
    """The seconds of every call, as [batch, place in the batch]."""

    subject: NDArray[np.float64]
    control: NDArray[np.float64]

    @property
    def seconds(self) -> float:
        return mean_cost(self.subject)

    @property
    def ratio(self) -> float:
        return cost_ratio(self.subject, self.control)

    @property
    def median_seconds(self) -> float:
        """For calls that all do the same work, where a slow one is the driver's housekeeping."""
        return float(np.median(self.subject))

    @property
    def median_ratio(self) -> float:
        return float(np.median(self.subject / self.control))

    @property
    def tail(self) -> float:
        return float(np.percentile(self.subject, 99))

    @property
    def tail_ratio(self) -> float:
        return self.tail / float(np.percentile(self.control, 99))


def alternate(subject: Batch, control: Batch, pairs: int) -> Paired:
    # A seeded coin says which goes first. In strict turns, each would keep to its own slots of the
    # driver's ring buffers, and two identical launches have come out 7% apart that way.
    coin = random.Random(0)
    batches = subject, control
    stamps: tuple[list[Sequence[float]], ...] = [], []
    waits = []
    was_collecting = gc.isenabled()
    gc.disable()  # A collection costs what earlier cases left on the heap.
    try:
        with preemption.clock() as waited:
            before = waited()
            for order in coin.choices([(0, 1), (1, 0)], k=_WARM_PAIRS + pairs):
                if turns.offer():  # The other commit has had the core and the GPU.
                    subject(), control()
                    before = waited()
                for side in order:
                    stamps[side].append(batches[side]())
                waits.append((after := waited()) - before)
                before = after
    finally:
        if was_collecting:
            gc.enable()
    ours, theirs = (np.diff(side[_WARM_PAIRS:]) for side in stamps)
    both = preemption.without_waits(np.hstack([ours, theirs]), np.array(waits[_WARM_PAIRS:]))
    return Paired(*np.hsplit(both, [ours.shape[1]]))


def shared(key: Hashable, measure: Callable[[], _Measured]) -> _Measured:
    """Measure once a process, so that a time and the ratio beside it come from the same batches."""
    if key not in _shared:
        _shared[key] = measure()
    return _shared[key]
