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
RETAKES = 6
"""How many disturbed rounds a run throws away and takes again. Any more are kept, and count against it."""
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

    @property
    def judged(self) -> Array:
        return self.gated & ~self.control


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
    cut = _trimmed(count)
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


def spoilers(design: Design, changes: Changes, *, disturbed: int) -> list[str]:
    """Why no time can be blamed on the commit. `disturbed` counts the kept rounds that saw trouble."""
    slower = changes.status == Status.SLOWER
    found = []
    if moved := int((design.gated & design.control & (slower | (changes.status == Status.FASTER))).sum()):
        found.append(f"The machine moved: {moved} control case(s) changed, which no commit can cause.")
    if disturbed > _trimmed(ROUNDS) and (design.judged & slower).any():
        found.append(f"Some cases were slower, but the GPU was disturbed in {disturbed} rounds.")
    return found


def doubts(design: Design, changes: Changes) -> list[str]:
    """Why these times cannot be called a pass. That does not excuse a case that is surely slower."""
    noisy = design.judged & (changes.status == Status.NOISY)
    if possible := int((noisy & (changes.estimate > design.limits)).sum()):
        return [f"{possible} case(s) may be past their limit, but are too noisy to say."]
    if noisy.sum() > _NOISY_SHARE * design.judged.sum():
        return [f"{noisy.sum()} of {design.judged.sum()} gated cases are too noisy to say."]
    return []


def _trimmed(rounds: int) -> int:
    """How many are dropped at each end, and so how many may be spoiled without harm."""
    return rounds // 5
