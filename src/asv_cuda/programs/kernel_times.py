"""A program's trace, as cases: each kernel's time and launches, and the total."""

import math
from typing import Any

from ..model import Case, Detail, Origin, Outcome, Series, Value
from ..subjects.recipe import Command
from .tracing import HOST_COPIES, Launches, Trace

LIMIT = 0.01
_FEWEST_LAUNCHES, _LEAST_SECONDS = 16, 1e-3
"""A kernel is gated if it reaches either."""
_LEAST_CHANGE = 50e-9  # seconds a launch, which is what a kernel's place in memory can change
_LEAST_SHARE = 2e-4  # of the total


def outcomes(command: Command, trace: Trace, limit: float | None) -> dict[Case, Outcome]:
    kernels = {repr(name): each for name, each in trace.kernels.items()}
    least = LIMIT if limit is None else limit
    (whole,) = _series(command, "total", "seconds", least).cases
    limits = {
        repr(name): None if name in HOST_COPIES else _limit(each, trace.busy, least)
        for name, each in trace.kernels.items()
    }
    axes = {"kernel": list(kernels)}
    times = _series(command, "kernel", "seconds", least, axes=axes, limits=limits, is_optional=True)
    counts = _series(command, "launches", "launches", None, axes=axes, exact=True, is_optional=True)
    shares = {name: each.seconds for name, each in trace.kernels.items() if name not in HOST_COPIES}
    found: dict[Case, Outcome] = {whole: Value(trace.busy, {Detail.KERNELS: shares})}
    for case, each in zip(times.cases, kernels.values(), strict=True):
        found[case] = Value(each.seconds / each.number, launches=each.number)
    return found | {
        case: Value(each.number) for case, each in zip(counts.cases, kernels.values(), strict=True)
    }


def _limit(kernel: Launches, busy: float, least: float) -> float | None:
    """Wider for a kernel that is very short, or a very small part of the program. None if it is too rare."""
    if not kernel.seconds or (kernel.number < _FEWEST_LAUNCHES and kernel.seconds < _LEAST_SECONDS):
        return None
    wider = max(_LEAST_CHANGE * kernel.number, _LEAST_SHARE * busy) / kernel.seconds
    return max(least, round(wider, 1 - math.floor(math.log10(wider))))


def _series(command: Command, name: str, unit: str, limit: float | None, **more: Any) -> Series:
    return Series(
        f"run.{command.label}.track_{name}", unit, command.version, limit, origin=Origin.PROGRAM, **more
    )
