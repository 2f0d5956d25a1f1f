"""The steps and the creep in one node's values of one case, and what is left of each."""

import enum
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import steps, stored
from .limits import is_worse, relative
from .stored import Array

_WINDOW, _LONG_WINDOW = 5, 15


class Kind(enum.StrEnum):
    STEP = "step"
    CREEP = "creep"
    NODE = "node"
    """A change that cannot be laid to a commit, since the machine changed too."""
    LIKELY = "likely"
    """Of a program's elapsed time, where the host was given more to do. Its noise leaves the size open."""
    HOST = "host"
    """Of a time that moves with the host's speed, where nothing else moved."""

    @property
    def blames_commit(self) -> bool:
        return self in (Kind.STEP, Kind.CREEP)


class Doubt(enum.Enum):
    """Why a shift may be a node's doing."""

    TAKEOVER = enum.auto()
    """No node measured both sides of it."""
    DENIED = enum.auto()
    """As many nodes saw nothing there."""
    REST = enum.auto()
    """Most of it went where another node took over, and the rest may be how that node differs."""


class Column(NamedTuple):
    """One case, by commit. `values` is NaN where there is none, and `errors` where it is not known."""

    values: Array
    errors: Array
    nodes: Array
    disturbed: Array


@dataclass(frozen=True)
class Shift:
    """The case moved past its limit, after the value at index `good` and by the one at `bad`."""

    kind: Kind
    good: int
    bad: int
    before: float
    after: float
    is_worse: bool
    clearance: float
    """Its size in standard errors. NaN if the noise is not known."""
    last: int
    """The newest value that says what is left of it."""
    left: float
    """The nearest that the case has since come to `before`, on the scale of that."""
    undone: int | None = None
    """The value by which it was back within the limit."""
    doubt: Doubt | None = None

    @property
    def size(self) -> float:
        return float(relative(self.after - self.before, self.before))


class Node(NamedTuple):
    indices: Array
    """Of its values, without outliers."""
    shifts: list[Shift]
    levels: Array
    """Those values without their noise."""
    measured: Array
    """With its outliers, which may be a level that it saw only briefly."""


def of_node(column: Column, indices: Array, limit: float, exact: bool) -> Node:
    values, errors = column.values[indices], column.errors[indices].astype(float)
    is_known = np.isfinite(errors)
    # With nothing to say how noisy it is, the limit alone decides, as in asv.
    errors[~is_known] = np.median(errors[is_known]) if is_known.any() else 0
    fit = steps.fit(values, errors, limit, exact=exact)

    def shift(kind: Kind, step: steps.Step, later: Array, reached: Array) -> Shift:
        """`later` are the levels after it, and `reached` the places at which they begin."""
        clearance = abs(step.after - step.before) / step.error if step.error else math.inf
        good, bad, last = indices[[step.good, step.bad, -1]].tolist()
        is_rise = step.after > step.before
        back = np.flatnonzero(~stands(step.before, later, is_rise, limit))
        return Shift(
            *(kind, good, bad, step.before, step.after, is_rise),
            clearance=clearance if is_known.any() else math.nan,
            last=last,
            left=nearest(step.after, later, is_rise),
            undone=int(indices[reached[back[0]]]) if back.size else None,
        )

    levels = np.array([*(step.after for step in fit.steps), fit.newest])
    reached = np.array([*(step.bad for step in fit.steps), len(indices) - 1])
    shifts = [
        shift(Kind.STEP, step, levels[later:], reached[later:]) for later, step in enumerate(fit.steps, 1)
    ]
    if creep := _creep(values, errors, fit, limit):
        shifts.append(shift(Kind.CREEP, creep, levels[-1:], reached[-1:]))
    return Node(indices[fit.kept], shifts, fit.levels, indices)


def stands(before: float, later: Any, is_rise: bool, limit: float) -> Any:
    return is_worse(before, later, limit) if is_rise else is_worse(later, before, limit)


def nearest(after: float, later: Array, is_rise: bool) -> float:
    return float(later.min(initial=after) if is_rise else later.max(initial=after))


def _creep(values: Array, errors: Array, fit: steps.Fit, limit: float) -> steps.Step | None:
    """The rise since the best stretch of commits that is left when the steps are taken out."""
    from scipy.ndimage import median_filter  # Here, since the other commands need not pay for the import.

    if not limit:
        return None
    flat, noise = values.copy(), errors.copy()
    step_errors, scale = np.zeros(len(values)), 1.0
    for step in fit.steps:
        if step.before > 0 and step.after > 0:
            scale *= step.before / step.after
            flat[step.bad :] *= step.before / step.after
            noise[step.bad :] *= step.before / step.after
        else:
            flat[step.bad :] -= step.after - step.before
        step_errors[step.bad] = step.error * scale
    # The best of many stretches is partly luck, so a long history takes longer ones.
    count = len(fit.kept)
    half = max(min(_WINDOW // 2, count // 6), min(_LONG_WINDOW // 2, count // 30))
    level, noise = (
        median_filter(each[fit.kept], 2 * half + 1)[half : count - half] for each in (flat, noise)
    )
    best = int(level.argmin())
    # The whole error of one value: a host's speed wanders over days, which no median takes out.
    # Each step that was taken out since then leaves its own error behind too.
    error = math.hypot(max(noise[best], noise[-1]), np.linalg.norm(step_errors[fit.kept[best + half] :]))
    if not stored.tests(level[best], level[-1], 0, error, limit)[0]:
        return None
    margin = (level[-1] - level[best]) / 10
    start = np.flatnonzero(level <= level[best] + margin)[-1]
    end = start + np.flatnonzero(level[start:] >= level[-1] - margin)[0]
    good, bad = fit.kept[[start + half, end + half]].tolist()
    before = float(np.median(values[fit.kept[start : start + 2 * half + 1]]))
    if not is_worse(before, fit.newest, limit):  # A later improvement has more than made up for it.
        return None
    scale = before / level[start] if before > 0 and level[start] > 0 else 1
    return steps.Step(good, bad, before, before + float((level[-1] - level[best]) * scale), error * scale)
