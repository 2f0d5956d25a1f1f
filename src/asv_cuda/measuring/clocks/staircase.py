"""Does the cycle counter grow in step with the work? Each lane of one warp does more than the last."""

from dataclasses import dataclass
from typing import Any

import cupy
import numpy as np
from numpy.typing import NDArray

from ...errors import WrongResult
from .. import device
from .timers import PROBES

LANES = 32
STRIDE = 2048
_WARM_STEPS = 64
# These have the full period, so a lane meets its last state once only.
_MULTIPLIER, _INCREMENT, _MODULUS = 1664525, 1013904223, 2**32


@dataclass(frozen=True)
class Line:
    cycles_per_step: float
    worst_deviation: float
    """The furthest that a lane is from the line, as a fraction of that lane's time."""


def advance(state: int, steps: int) -> int:
    """The generator's state after `steps`, as a geometric series."""
    power = pow(_MULTIPLIER, steps, (_MULTIPLIER - 1) * _MODULUS)
    return (power * state + (power - 1) // (_MULTIPLIER - 1) * _INCREMENT) % _MODULUS


def fit(elapsed: NDArray[Any]) -> Line:
    """A line with an intercept, through all the lanes. Dividing by lane 0 would spread its overhead."""
    steps = STRIDE * np.arange(1.0, LANES + 1)
    slope = np.cov(steps, elapsed)[0, 1] / steps.var(ddof=1)
    line = elapsed.mean() + slope * (steps - steps.mean())
    return Line(float(slope), float(np.max(np.abs(elapsed - line) / elapsed)))


def run() -> Line:
    first = np.arange(LANES, dtype=np.uint32) * np.uint32(2654435761)
    last = np.array([advance(int(state), (lane + 1) * STRIDE) for lane, state in enumerate(first)], np.uint32)
    states, elapsed = cupy.asarray(first), device.filled(LANES, np.uint64)
    constants = map(np.uint32, (STRIDE, _WARM_STEPS, _MULTIPLIER, _INCREMENT))
    device.kernel(PROBES, "staircase")(
        device.ONE, (LANES,), (states, cupy.asarray(last), elapsed, *constants)
    )
    if not np.array_equal(device.fetch(states), last) or not elapsed.get().all():
        raise WrongResult("The GPU and the host disagree on a simple integer loop. Check the GPU's health.")
    return fit(elapsed.get().astype(float))
