"""Decide, from interleaved rounds, which timed cases have changed. Arrays are [case] or [case, round]."""

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Rounds = tuple[Array, Array]
"""The base's values and the head's."""

ROUNDS = 6
_FALSE_ALARMS = 0.005  # a run, over all its cases
_NOISY_SHARE = 0.1


class Status(enum.StrEnum):
    SLOWER = "slower"
    FASTER = "faster"
    UNCHANGED = "unchanged"
    NOISY = "too noisy to say"
    NEW = "new"
    LOST = "lost"


@dataclass(frozen=True)
class Design:
    limits: Array
    gated: Array
    control: Array


@dataclass(frozen=True)
class Changes:
    status: Array
    estimate: Array
    """Head over base, less one. `low` and `high` are its 95% interval."""
    low: Array
    high: Array


def compare(rounds: Rounds, limits: Array, among: int) -> Changes:
    """A trimmed mean of the rounds' log ratios, so that one disturbed process decides nothing.

    A case has changed if that is past its limit, and is sure not to be zero even as one of `among` cases.
    It is unchanged if it is within the limit, and the top of its interval is too.
    """
    from scipy.special import stdtrit  # Here, since the other commands need not pay for the import.

    before, after = (np.maximum(side, 1e-30) for side in rounds)  # A few series can be zero.
    logs = np.sort(np.log(after / before), axis=1)
    count = logs.shape[1]
    cut = count // 5
    kept = logs[:, cut : count - cut]
    centre, freedom = kept.mean(axis=1), kept.shape[1] - 1
    winsorised = np.clip(logs, kept[:, :1], kept[:, -1:])
    error = np.sqrt(winsorised.var(axis=1) * count / (freedom * (freedom + 1)))  # Yuen's
    margin = -stdtrit(freedom, 0.025) * error
    estimate, low, high = (np.expm1(np.minimum(centre + shift, 50)) for shift in (0, -margin, margin))
    sure = np.abs(centre) > -stdtrit(freedom, _FALSE_ALARMS / max(among, 1)) * error

    status = np.full(len(logs), Status.NOISY, object)
    status[(estimate >= -limits) & (high <= limits)] = Status.UNCHANGED
    status[sure & (estimate > limits)] = Status.SLOWER
    status[sure & (estimate < -limits)] = Status.FASTER
    return Changes(status, estimate, low, high)


def decide(design: Design, first: Rounds, again: Callable[[Array], Rounds]) -> Changes:
    """`again` measures the cases at the given indices anew. No gated case is blamed without that."""
    among = int(design.gated.sum())
    changes = compare(first, design.limits, among)
    within = np.abs(changes.estimate) <= design.limits
    suspects = np.flatnonzero(
        design.gated & (changes.status != Status.UNCHANGED) & ~(design.control & within)
    )
    if suspects.size:
        limits, fresh = design.limits[suspects], again(suspects)
        both = np.hstack([first[0][suspects], fresh[0]]), np.hstack([first[1][suspects], fresh[1]])
        pooled, alone = compare(both, limits, among), compare(fresh, limits, among)
        # The first rounds picked the suspect, so they are biased against it: the fresh ones must agree.
        pooled.status[(pooled.status == Status.SLOWER) & (alone.estimate <= limits)] = Status.NOISY
        for name, values in vars(pooled).items():
            getattr(changes, name)[suspects] = values
    return changes


def doubts(design: Design, changes: Changes, *, disturbed: bool) -> list[str]:
    """Why these timings give no verdict, if they do not. `disturbed` is what NVML or the clock audit saw."""
    judged = design.gated & ~design.control
    noisy = judged & (changes.status == Status.NOISY)
    changed = (changes.status == Status.SLOWER) | (changes.status == Status.FASTER)
    found = []
    if moved := int((design.gated & design.control & changed).sum()):
        found.append(f"The machine moved: {moved} control case(s) changed, which no commit can cause.")
    if possible := int((noisy & (changes.estimate > design.limits)).sum()):
        found.append(f"{possible} case(s) may be past their limit, but are too noisy to say.")
    elif noisy.sum() > _NOISY_SHARE * judged.sum():
        found.append(f"{noisy.sum()} of {judged.sum()} gated cases are too noisy to say.")
    if disturbed and (judged & (changes.status == Status.SLOWER)).any():
        found.append("Some cases were slower, but the GPU was disturbed while they ran.")
    return found
