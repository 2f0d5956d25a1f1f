"""Time something on the host beside a control, so that the host's moods cancel."""

import gc
import statistics
from collections.abc import Callable, Hashable
from dataclasses import dataclass

Batch = Callable[[], float]
"""Runs a short batch, and returns its seconds per call."""

_WARM_PAIRS = 2
_shared: dict[Hashable, "Paired"] = {}


@dataclass(frozen=True)
class Paired:
    subject: list[float]
    control: list[float]

    @property
    def seconds(self) -> float:
        return statistics.median(self.subject)

    @property
    def ratio(self) -> float:
        return statistics.median(a / b for a, b in zip(self.subject, self.control, strict=True))

    @property
    def tail(self) -> float:
        return _percentile_99(self.subject)

    @property
    def tail_ratio(self) -> float:
        return self.tail / _percentile_99(self.control)


def alternate(subject: Batch, control: Batch, pairs: int) -> Paired:
    """Strictly in turn, so that each always finds the caches as the other left them."""
    was_collecting = gc.isenabled()
    gc.disable()  # A collection costs what earlier cases left on the heap.
    try:
        times = [(subject(), control()) for _ in range(_WARM_PAIRS + pairs)][_WARM_PAIRS:]
    finally:
        if was_collecting:
            gc.enable()
    return Paired([a for a, _ in times], [b for _, b in times])


def shared(key: Hashable, measure: Callable[[], Paired]) -> Paired:
    """Measure once a process, so that a time and the ratio beside it come from the same batches."""
    if key not in _shared:
        _shared[key] = measure()
    return _shared[key]


def _percentile_99(values: list[float]) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[98]
