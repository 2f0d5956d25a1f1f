"""What each clock costs to read, how finely it ticks, and whether they all tell the same time."""

import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cupy
import numpy as np

from .. import device

PROBES = Path(__file__).with_name("probes.cu")
CLOCKS = ("clock", "clock64", "globaltimer")
_LEAD, _SHORT, _LONG = 0.0002, 0.0005, 0.0055
_REPEATS, _ROUND_TRIPS = 3, 6


class Spin(NamedTuple):
    """One busy kernel, by each of the GPU's clocks. All but `cycles` are seconds."""

    cycles: float
    globaltimer: float
    events: float


@dataclass(frozen=True)
class Comparison:
    clock_hz: float
    disagreement: dict[str, float]
    """How far each clock is from %globaltimer, as a fraction. For cycles, at the rate of a shorter run."""


def spin(seconds: float) -> Spin:
    kernel = device.kernel(PROBES, "spin")
    counted = cupy.empty(2, np.uint64)
    before, after = cupy.cuda.Event(), cupy.cuda.Event()
    for duration, event in ((_LEAD, before), (seconds, after)):  # The lead hides the host's time to launch.
        kernel(device.ONE, device.ONE, (counted, np.uint64(duration * 1e9)))
        event.record()
    device.wait(after)
    cycles, nanoseconds = counted.get().tolist()
    return Spin(cycles, nanoseconds / 1e9, cupy.cuda.get_elapsed_time(before, after) / 1e3)


def clock_hz() -> float:
    """The SM's rate now. It can be 1% from what nvidia-smi says."""
    run = spin(_SHORT)
    return run.cycles / run.globaltimer


def _now() -> tuple[float, cupy.cuda.Event]:
    """One moment, by the host's clock and as an event: the middle of the quickest round trip to an idle GPU.

    The end of a kernel would not do. A host that shares its core can be preempted at every one.
    """
    trips = []
    for event in [cupy.cuda.Event() for _ in range(_ROUND_TRIPS)]:
        sent = time.perf_counter()
        event.record()
        device.wait(event)
        trips.append((sent, time.perf_counter(), event))
    sent, seen, event = min(trips, key=lambda trip: trip[1] - trip[0])
    return (sent + seen) / 2, event


def compare() -> Comparison:
    """The closest of a few tries: an interruption spoils some, and a bad clock spoils all."""
    errors = []
    for _ in range(_REPEATS):
        began, first = _now()
        short = spin(_SHORT)
        extra = Spin(*np.subtract(spin(_LONG), short).tolist())  # free of what it costs to start a kernel
        ended, last = _now()
        host = extra.events * (ended - began) * 1e3 / cupy.cuda.get_elapsed_time(first, last)
        seconds = extra.cycles * short.globaltimer / short.cycles, extra.events, host
        errors.append(np.abs(np.divide(seconds, extra.globaltimer) - 1))
    disagreement = dict(zip(("cycles", "events", "host"), np.min(errors, axis=0).tolist(), strict=True))
    return Comparison(extra.cycles / extra.globaltimer, disagreement)


def read_cost(clock: str) -> float:
    """Cycles per read, back to back."""
    kernel = device.kernel(PROBES, f"read_{clock}")
    out = cupy.empty((_REPEATS, 3), np.uint64)
    for row in out:
        kernel(device.ONE, device.ONE, (row, np.int32(32)))
    return statistics.median(cycles / reads for cycles, reads, _ in device.fetch(out).tolist())


def globaltimer_step() -> float:
    smallest = cupy.empty(1, np.uint64)
    device.kernel(PROBES, "timer_step")(device.ONE, device.ONE, (smallest, np.int32(256)))
    return device.fetch(smallest).item() / 1e9
