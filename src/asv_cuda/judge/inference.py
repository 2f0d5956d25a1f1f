"""Decide, from paired rounds, which timed cases have changed. Arrays are [case] or [case, round]."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..model import Status
from .limits import is_past, relative

Array = NDArray[Any]

ROUNDS = 6
"""In one stage. A case that is still undecided takes another stage, up to STAGES."""
STAGES = 4
RETAKES = 6
"""How many disturbed rounds a run throws away and takes again. Any more are kept, and count against it."""
_FALSE_ALARMS = 0.005  # a run, over all its cases


@dataclass(frozen=True)
class Design:
    limits: Array
    higher_is_better: Array
    gated: Array
    control: Array
    """The controls that have a limit. A case that is neither this nor gated is only shown."""
    stage: int = ROUNDS


@dataclass(frozen=True)
class Changes:
    status: Array
    estimate: Array
    """The value's relative change. `low` and `high` are its 95% interval."""
    low: Array
    high: Array
    undecided: Array
    """Whether another stage should be taken."""


class _Worsening(NamedTuple):
    estimate: Array
    low: Array
    high: Array
    is_sure: Array
    """Whether it differs from zero, even as one among all the cases."""


def compare(design: Design, before: Array, after: Array) -> Changes:
    """Each case's rounds come first in its row, and NaN fills the rest. It needs two rounds or more.

    A case is slower if it is past its limit, surely not unchanged, and past the limit again on fresh rounds.
    It is unchanged only if its whole interval is on the good side of the limit.
    """
    flip, limits = design.higher_is_better, design.limits
    cheap, dear = np.where(flip[:, None], after, before), np.where(flip[:, None], before, after)
    is_watched, rounds = design.gated | design.control, np.isfinite(before).sum(axis=1)
    among = max(1, int(is_watched.sum()))
    worse = _worsening(cheap, dear, among)
    # The first stage picked the suspect, so it is biased against it: the later rounds must agree alone.
    fresh = _worsening(cheap[:, design.stage :], dear[:, design.stage :], among).estimate
    is_confirmed = is_past(fresh, limits) | ~is_watched
    is_better = worse.estimate < -limits / (1 + limits)

    status = np.full(len(limits), Status.NOISY, object)
    status[~is_past(worse.high, limits) & (rounds > 1)] = Status.UNCHANGED
    status[worse.is_sure & is_past(worse.estimate, limits) & is_confirmed] = Status.SLOWER
    status[is_better & (worse.is_sure | (design.gated & (worse.high < 0)))] = Status.FASTER

    has_moved = is_better | is_past(worse.estimate, limits)
    undecided = (is_watched & has_moved & (rounds <= design.stage)) | (
        design.gated & (status == Status.NOISY) & (rounds < STAGES * design.stage)
    )
    estimate, *ends = (np.where(flip, _as_change_of_rate(each, dear, cheap), each) for each in worse[:3])
    return Changes(status, estimate, np.fmin(*ends), np.fmax(*ends), undecided)


def machine_faults(design: Design, changes: Changes, *, disturbed: int) -> list[str]:
    """Why no time can be blamed on the commit. `disturbed` counts the kept rounds that saw trouble."""
    slower = changes.status == Status.SLOWER
    found = []
    if moved := int((design.control & (slower | (changes.status == Status.FASTER))).sum()):
        found.append(f"The machine moved: {moved} control case(s) changed, which no commit can cause.")
    if disturbed > _trimmed(design.stage) and (design.gated & slower).any():
        found.append(f"Some cases were slower, but the GPU was disturbed in {disturbed} rounds.")
    return found


def _worsening(cheap: Array, dear: Array, among: int) -> _Worsening:
    """A trimmed mean of the rounds' log ratios, so that one disturbed process decides nothing.

    Values that are not all positive have no ratio, so there it is of their differences.
    """
    from scipy.special import stdtrit  # Here, since the other commands need not pay for the import.

    estimate, low, high = np.full((3, len(cheap)), np.nan)
    found = _Worsening(estimate, low, high, np.zeros(len(cheap), bool))
    counts = np.isfinite(cheap).sum(axis=1)
    for count in np.unique(counts[counts > 1]):
        rows = counts == count
        old, new = cheap[rows, :count], dear[rows, :count]
        is_positive = ((old > 0) & (new > 0)).all(axis=1)
        steps = new - old
        steps[is_positive] = np.log(new[is_positive] / old[is_positive])
        kept = np.sort(steps, axis=1)[:, _trimmed(count) : count - _trimmed(count)]
        centre, freedom = kept.mean(axis=1), kept.shape[1] - 1
        winsorised = np.clip(steps, kept[:, :1], kept[:, -1:])
        error = np.sqrt(winsorised.var(axis=1) * count / (freedom * (freedom + 1)))  # Yuen's
        margin, baseline = -stdtrit(freedom, 0.025) * error, np.median(old, axis=1)
        for column, step in zip(found[:3], (centre, centre - margin, centre + margin), strict=True):
            column[rows] = np.where(is_positive, np.expm1(np.minimum(step, 50)), relative(step, baseline))
        found.is_sure[rows] = np.abs(centre) > -stdtrit(freedom, _FALSE_ALARMS / among) * error
    return found


def _as_change_of_rate(worse: Array, before: Array, after: Array) -> Array:
    """The change in a value for which higher is better. With no ratio, it is NaN unless nothing changed."""
    has_ratio = ~((before <= 0) | (after <= 0)).any(axis=1) | (worse == 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(has_ratio, 1 / (1 + worse) - 1, np.nan)


def _trimmed(rounds: int) -> int:
    """How many are dropped at each end, and so how many may be disturbed without harm."""
    return rounds // 5
