"""Find where one case got slower. A value is only ever compared with others from the same node."""

import enum
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..asv_bridge.steps import lasting_rises
from ..judge.limits import is_worse, relative

Array = NDArray[Any]

_WINDOW = 5
_CLEAR_OF_NOISE = 4  # times the usual difference between neighbouring commits


class Kind(enum.Enum):
    STEP = enum.auto()
    CREEP = enum.auto()
    NODE = enum.auto()
    """A rise that cannot be laid to a commit, since the node changed too."""


@dataclass(frozen=True)
class Slowdown:
    """It came after the value at index `good`, and by the one at `bad`."""

    kind: Kind
    good: int
    bad: int
    before: float
    after: float

    @property
    def change(self) -> float:
        return float(relative(self.after - self.before, self.before))

    @property
    def suspects(self) -> set[int]:
        return set(range(self.good + 1, self.bad + 1))


def find(
    values: Array, nodes: Array, limit: float, *, exact: bool, higher_is_better: bool = False
) -> list[Slowdown]:
    """`values` is NaN for a commit that has none."""
    if not higher_is_better:
        return _rises(values, nodes, limit, exact)
    # A rate stands for a time, if it has a reciprocal. Either function is its own inverse.
    as_cost: Any = np.negative if (values <= 0).any() else np.reciprocal
    return [
        replace(each, before=float(as_cost(each.before)), after=float(as_cost(each.after)))
        for each in _rises(as_cost(values), nodes, limit, exact)
    ]


def _rises(values: Array, nodes: Array, limit: float, exact: bool) -> list[Slowdown]:
    measured = np.flatnonzero(np.isfinite(values))
    if not is_worse(np.minimum.accumulate(values[measured]), values[measured], limit).any():
        return []
    by_node = [measured[nodes[measured] == node] for node in np.unique(nodes[measured])]
    latest = np.median(values[measured[-3:]])
    steps, creeps = list[Slowdown](), list[Slowdown]()
    for indices in (each for each in by_node if len(each) > 1):
        own = _steps(values, indices, limit, exact)
        for each in own + _creep(values, indices, limit, own):
            # A node that has stopped measuring cannot see a later fix.
            if indices[-1] == measured[-1] or is_worse(each.before, latest, limit):
                (steps if each.kind is Kind.STEP else creeps).append(each)
    found = _agreed(steps, values, by_node, limit)
    if len(by_node) > 1:
        found += [
            replace(each, kind=Kind.NODE)
            for each in _steps(values, measured, limit, exact)
            if not any(indices[0] <= each.good and each.bad <= indices[-1] for indices in by_node)
        ]
    return found + sorted(creeps, key=lambda each: each.change)[-1:]


def _noise(values: Array) -> float:
    return float(np.median(np.abs(np.diff(values)))) if len(values) >= _WINDOW else 0.0


def _steps(values: Array, indices: Array, limit: float, exact: bool) -> list[Slowdown]:
    own = values[indices]
    jumps = is_worse(own[:-1], own[1:], limit)
    if not jumps.any():
        return []
    least = 0.0 if exact else _CLEAR_OF_NOISE * _noise(own)
    return [
        Slowdown(Kind.STEP, int(indices[first - 1]), int(indices[first]), before, after)
        for first, before, after in lasting_rises(own.tolist(), limit, exact=exact)
        # A fit cuts a slope into stairs too. Those are creep, and no one commit's doing.
        if jumps[first - 1] and after - before > least and is_worse(before, after, limit)
    ]


def _creep(values: Array, indices: Array, limit: float, steps: list[Slowdown]) -> list[Slowdown]:
    """The rise since the best stretch of commits that is left when the steps are taken out."""
    own = values[indices]
    for step in steps:
        if step.before > 0:
            own[indices >= step.bad] *= step.before / step.after
        else:
            own[indices >= step.bad] -= step.after - step.before
    window = min(_WINDOW, len(own) // 6 * 2 + 1)
    level = np.median(np.lib.stride_tricks.sliding_window_view(own, window), axis=1)
    best, rise = level.min(), level[-1] - level.min()
    if not (limit and is_worse(best, level[-1], limit) and rise > _CLEAR_OF_NOISE * _noise(own)):
        return []
    start = np.flatnonzero(level <= best + rise / 10)[-1]
    end = start + np.flatnonzero(level[start:] >= level[-1] - rise / 10)[0]
    good, bad = indices[[start + window // 2, end + window // 2]].tolist()
    return [Slowdown(Kind.CREEP, good, bad, float(best), float(level[-1]))]


def _agreed(steps: list[Slowdown], values: Array, by_node: list[Array], limit: float) -> list[Slowdown]:
    """Each node brackets a step between two of its own commits. Together they narrow it down."""
    groups: list[tuple[set[int], list[Slowdown]]] = []
    for step in sorted(steps, key=lambda each: each.bad):
        if groups and groups[-1][0] & step.suspects:
            groups[-1] = groups[-1][0] & step.suspects, [*groups[-1][1], step]
        else:
            groups.append((step.suspects, [step]))
    found = []
    for suspects, seen in groups:
        typical = sorted(seen, key=lambda each: each.change)[len(seen) // 2]
        for indices in by_node:
            ends = np.searchsorted(indices, sorted(suspects))
            for end in np.unique(ends[(ends > 0) & (ends < len(indices))]):
                first, last = indices[end - 1], indices[end]
                if not is_worse(values[first], values[last], limit / 2):
                    suspects = suspects - set(range(first + 1, last + 1))
        if suspects:
            found.append(replace(typical, good=min(suspects) - 1, bad=max(suspects)))
        else:  # Other nodes saw nothing there, so it was this one that changed.
            found.append(replace(typical, kind=Kind.NODE))
    return found
