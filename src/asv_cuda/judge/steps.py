"""Find the steps in one node's values of one case. The values are costs, so a rise is a worsening.

Every decision is `stored.tests`, on two neighbouring values or on the medians of a few at each side.
"""

import itertools
import math
import statistics
from dataclasses import dataclass

import numpy as np

from . import stored
from .limits import is_worse, relative
from .stored import Array

CONFIRMING = 3
"""A level with fewer values than this may be an outlier."""
_WINDOW, LEVEL_SIZE = 5, 10
"""How many values at each side suggest a step, and how many then decide it."""
_RECENT = 100  # values, whose outliers say what the newest ones may be


@dataclass(frozen=True)
class Step:
    """It came after the value at index `good`, and by the one at `bad`."""

    good: int
    bad: int
    before: float
    after: float
    error: float
    """The standard error of `after - before`."""


@dataclass(frozen=True)
class Fit:
    steps: list[Step]
    kept: Array
    """The indices of the values that are not outliers."""
    levels: Array
    """Each of those without its noise."""

    @property
    def newest(self) -> float:
        return float(self.levels[-1])


def fit(values: Array, errors: Array, limit: float, *, exact: bool) -> Fit:
    """`errors` has each value's standard error. All of both must be finite."""
    if exact:
        cuts = np.flatnonzero(_jumps(values, errors, limit)) + 1
        steps = [Step(cut - 1, cut, float(values[cut - 1]), float(values[cut]), 0) for cut in cuts.tolist()]
        return Fit(steps, np.arange(len(values)), values)
    kept, outliers = _without_outliers(values, errors, limit)
    own, noise = values[kept], errors[kept]
    edges = [0, *_suspects(own, noise, limit), len(own)]
    found: list[Step] = []
    while (place := len(found) + 1) < len(edges) - 1:
        step = _step(own, noise, limit, *edges[place - 1 : place + 2])
        if step and (len(own) - edges[place] >= CONFIRMING or not _is_like(step, outliers)):
            found.append(step)
        else:  # The level before it is now longer, so the step to that level is decided again.
            del edges[place], found[-1:]
    steps = [Step(int(kept[s.good]), int(kept[s.bad]), s.before, s.after, s.error) for s in found]
    places, levels = list[int](), list[float]()
    for start, end in itertools.pairwise(edges):
        places += [start, end - 1]
        levels += [
            statistics.median(part.tolist())
            for part in (own[start:end][:LEVEL_SIZE], own[start:end][-LEVEL_SIZE:])
        ]
    return Fit(steps, kept, np.interp(np.arange(len(own)), places, levels))


def _directions(before: Array, after: Array, errors: tuple[Array, Array], limit: float) -> Array:
    worse, better, _ = stored.tests(before, after, *errors, limit)
    return worse.astype(np.int8) - better


def _jumps(values: Array, errors: Array, limit: float) -> Array:
    """Between each two neighbours: 1 for worse, -1 for better, and otherwise 0."""
    return _directions(values[:-1], values[1:], (errors[:-1], errors[1:]), limit)


def _without_outliers(values: Array, errors: Array, limit: float) -> tuple[Array, list[float]]:
    """Drop each one or two values that jump away and back. Also returns the recent ones' relative sizes."""
    jumps, is_kept, sizes = _jumps(values, errors, limit), np.ones(len(values), bool), []
    for first in (np.flatnonzero(jumps) + 1).tolist():
        if not is_kept[first - 1]:
            continue
        away = values[first] - values[first - 1]
        for end in range(first + 1, min(first + CONFIRMING, len(values))):
            # The way back need not be sure, as long as it is most of the way.
            if jumps[end - 1] == -jumps[first - 1] or (values[end] - values[first - 1]) / away < 0.5:
                is_kept[first:end] = False
                sizes += [float(relative(away, values[first - 1]))] * (first >= len(values) - _RECENT)
                break
    return np.flatnonzero(is_kept), sizes


def _is_like(step: Step, outliers: list[float]) -> bool:
    """Whether the case has lately had outliers of about this size. One alone may have been a real fault."""
    size = float(relative(step.after - step.before, step.before))
    return sum(each / size > 0.5 for each in outliers) > 1


def _suspects(values: Array, errors: Array, limit: float) -> list[int]:
    """The first index after each sure jump, and after each smaller one that the medians around it show."""
    jumps, count = _jumps(values, errors, limit), len(values)
    (before, after), (noise_before, noise_after) = _medians(values), _medians(errors)
    gain = np.sqrt(np.minimum(np.arange(1, count), CONFIRMING))
    shifts = _directions(before, after, (noise_before / gain, noise_after / gain[::-1]), limit)
    cuts = set((np.flatnonzero(jumps) + 1).tolist())
    for first, end in itertools.pairwise([0, *(np.flatnonzero(np.diff(shifts)) + 1).tolist(), count - 1]):
        if first < end and shifts[first] and not (jumps[first:end] == shifts[first]).any():
            middle = (before[first] + after[end - 1]) / 2
            # The cut that leaves the least on the wrong side of the middle.
            cuts.add(first + 1 + int(np.argmin(np.cumsum((values[first:end] - middle) * shifts[first]))))
    return sorted(cuts)


def _medians(values: Array) -> tuple[Array, Array]:
    """Between each two neighbours: the median of the window before, and of the window after."""
    from scipy.ndimage import median_filter  # Here, since the other commands need not pay for the import.

    def trailing(each: Array) -> Array:
        found = median_filter(each, _WINDOW, origin=_WINDOW // 2) if len(each) >= _WINDOW else each.copy()
        start = each[: _WINDOW - 1].tolist()
        found[: len(start)] = [statistics.median(start[: end + 1]) for end in range(len(start))]
        return found[:-1]

    return trailing(values), trailing(values[::-1])[::-1]


def error_of_median(noise: float, count: int) -> float:
    """Of that many values, each with the error `noise`. Neighbours drift together, so three count as one."""
    return noise / math.sqrt(min(max(1, count / CONFIRMING), CONFIRMING))


def _step(values: Array, errors: Array, limit: float, start: int, cut: int, end: int) -> Step | None:
    """The step between the levels that begin at `start` and at `cut`, if there is one."""
    start, end = max(start, cut - LEVEL_SIZE), min(end, cut + LEVEL_SIZE)
    sides = slice(start, cut), slice(cut, end)
    old, new = (values[side].tolist() for side in sides)
    noise = [statistics.median(errors[side].tolist()) for side in sides]
    error = error_of_median(noise[0], len(old)), error_of_median(noise[1], len(new))
    before, after = statistics.median(old), statistics.median(new)
    # Of two middle values, the one nearer to the other side, so that half of a level cannot make a step.
    nearest = statistics.median_high, statistics.median_low
    of_old, of_new = nearest if after > before else nearest[::-1]
    is_sure = stored.tests(of_old(old), of_new(new), error[0], error[1], limit)[0 if after > before else 1]
    # A slope has levels that differ too. That is creep, and no one commit's doing.
    lower, higher = sorted((old[-1], new[0]))
    is_sudden = is_worse(lower, higher, limit) and (new[0] - old[-1]) / (after - before or math.inf) > 0.5
    if not (is_sure and is_sudden):
        return None
    # A value that could belong to either level leaves open which commit it was.
    good, bad = cut - 1, cut
    while good > start and abs(values[good] - after) < stored.LIKELY * noise[1]:
        good -= 1
    while bad < end - 1 and abs(values[bad] - before) < stored.LIKELY * noise[0]:
        bad += 1
    return Step(good, bad, before, after, math.hypot(*error))
