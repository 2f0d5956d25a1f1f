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
_SHORT, _LONG = 0.0005, 0.0055
_REPEATS = 3


class Spin(NamedTuple):
    """One busy kernel, by each clock. All but `cycles` are seconds."""

    cycles: float
    globaltimer: float
    events: float
    host: float


@dataclass(frozen=True)
class Comparison:
    clock_hz: float
    disagreement: dict[str, float]
    """How far each clock is from %globaltimer, as a fraction. For cycles, at the rate of a shorter run."""


def spin(seconds: float) -> Spin:
    kernel = device.kernel(PROBES, "spin")
    counted = cupy.empty(2, np.uint64)
    before, after = cupy.cuda.Event(), cupy.cuda.Event()
    began = time.perf_counter()
    before.record()
    kernel(device.ONE, device.ONE, (counted, np.uint64(seconds * 1e9)))
    after.record()
    device.wait()
    host = time.perf_counter() - began
    cycles, nanoseconds = counted.get().tolist()
    return Spin(cycles, nanoseconds / 1e9, cupy.cuda.get_elapsed_time(before, after) / 1e3, host)


def clock_hz() -> float:
    """The SM's rate now. It can be 1% from what nvidia-smi says."""
    run = spin(_SHORT)
    return run.cycles / run.globaltimer


def compare() -> Comparison:
    # A long run less a short one is free of the launch. The least of a few is free of the host's hiccups.
    runs = np.array([[spin(_SHORT), spin(_LONG)] for _ in range(_REPEATS)]).min(axis=0)
    short, extra = Spin(*runs[0].tolist()), Spin(*(runs[1] - runs[0]).tolist())
    seconds = {
        "cycles": extra.cycles * short.globaltimer / short.cycles,
        "events": extra.events,
        "host": extra.host,
    }
    disagreement = {clock: abs(value / extra.globaltimer - 1) for clock, value in seconds.items()}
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
