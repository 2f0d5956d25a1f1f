"""Find where one case changed in a history. A timed value is only compared with others from its node."""

import functools
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..model import Status
from . import steps, stored
from .limits import is_worse
from .nodes import MOST_APART, has_left, scales
from .shifts import Column, Doubt, Kind, Node, Shift, nearest, of_node, stands
from .stored import Array

__all__ = ["Column", "Doubt", "Kind", "Shift", "find", "newest"]

_WINDOW = 5
_AWAY = 2  # values. Between two of its own that are further apart, another node can see a whole step.


def find(column: Column, limit: float, *, exact: bool, higher_is_better: bool = False) -> list[Shift]:
    """The steps in either direction, oldest first, and then the creep if there is any.

    A disturbed run's values are left out, unless most of the values are from such runs.
    """
    if not higher_is_better:
        return _shifts(column, limit, exact)
    # A rate stands for a time, if it has a reciprocal. Either function is its own inverse.
    values, errors = column.values, column.errors
    as_cost: Any = np.negative if (values <= 0).any() else np.reciprocal
    costs = column._replace(
        values=as_cost(values), errors=errors if as_cost is np.negative else errors / values**2
    )
    return [
        replace(shift, **{key: as_cost(getattr(shift, key)).item() for key in ("before", "after", "left")})
        for shift in _shifts(costs, limit, exact)
    ]


def newest(column: Column, limit: float, since: int, *, higher_is_better: bool = False) -> Status | None:
    """How the newest commit's value compares with the few before it on its node. None if it never had one.

    `since` is where the case last changed. CHANGED says that this node has no other value since then.
    SLOWER says that it is likely past its limit, though not surely enough for `find`.
    """
    values, errors = column.values, np.where(column.disturbed, np.inf, column.errors)
    if np.isnan(values[-1]):
        return Status.LOST if np.isfinite(values).any() else None
    alike = np.flatnonzero(np.isfinite(values) & (column.nodes == column.nodes[-1]))[:-1]
    if not (earlier := alike[alike >= since][-_WINDOW:]).size:
        return Status.CHANGED if since and alike.size else Status.NEW
    before = float(np.median(values[earlier]))
    error = math.hypot(
        np.median(errors[earlier]) / math.sqrt(min(len(earlier), steps.CONFIRMING)), errors[-1]
    )
    if stored.tests(before, values[-1], 0, error, limit, higher_is_better)[2]:
        return Status.UNCHANGED
    is_likely = not abs(values[-1] - before) <= stored.LIKELY * error or math.isinf(error)
    return (
        Status.SLOWER if is_likely and is_worse(before, values[-1], limit, higher_is_better) else Status.NOISY
    )


def _shifts(column: Column, limit: float, exact: bool) -> list[Shift]:
    has_value = np.isfinite(column.values)
    is_sound = has_value & ~column.disturbed
    measured = np.flatnonzero(is_sound if 2 * is_sound.sum() >= has_value.sum() else has_value)
    values = column.values[measured]
    if len(values) < 2 or not is_worse(values.min(), values.max(), limit):
        return []
    owners = np.zeros(len(measured)) if exact else column.nodes[measured]
    order = np.argsort(owners, kind="stable")
    groups = np.split(measured[order], np.flatnonzero(np.diff(owners[order])) + 1)
    nodes = [of_node(column, indices, limit, exact) for indices in groups if len(indices) > 1]
    if len(groups) == 1:
        return nodes[0].shifts
    stints = [stint for node in nodes for stint in _stints(column, node, nodes, measured, limit)]
    levels = np.full(len(column.values), np.nan)
    levels[measured] = values
    for stint in stints:
        levels[stint.indices] = stint.levels
    carrier = _Carrier(levels, column.nodes, limit)
    found = _agreed(stints, column.values, limit, carrier)
    if any(all(stint is not node for node in nodes) for stint in stints):
        scaled = column.values.copy()
        scaled[measured] /= carrier.scales[0]
        column = column._replace(values=scaled)
    found += _between_nodes(column, measured, stints, limit)
    return sorted(found, key=lambda shift: shift.bad) + list(map(carrier.carried, _agreed_creep(stints)))


def _stints(column: Column, node: Node, nodes: Sequence[Node], measured: Array, limit: float) -> list[Node]:
    """The node, cut wherever it was away for several changes. It saw only their sum, which is no step."""
    absences = np.flatnonzero(np.diff(np.searchsorted(measured, node.indices)) > _AWAY).tolist()
    cuts = [place + 1 for place in absences if _missed_changes(column, node, nodes, place)]
    if not cuts:
        return [node]
    return [
        of_node(column, part, limit, exact=False) for part in np.split(node.indices, cuts) if len(part) > 1
    ]


def _missed_changes(column: Column, node: Node, nodes: Sequence[Node], place: int) -> bool:
    """Between that one of its values and the next."""
    start, end = node.indices[place : place + 2].tolist()
    has_step = any(own.kind is Kind.STEP and own.good <= start and end <= own.bad for own in node.shifts)
    inside = [
        shift
        for other in nodes
        for shift in other.shifts
        if shift.kind is Kind.STEP and start < shift.good and shift.bad < end
    ]
    if inside:  # If it saw nothing, and the other goes on, that one may just have become slow.
        return has_step or len({own.is_worse for own in inside}) > 1 or all(own.last < end for own in inside)
    values, owners = column.values[start + 1 : end], column.nodes[start + 1 : end]
    others = set(owners[np.isfinite(values)].tolist())
    if not has_step or len(others) > 1 or column.nodes[start] in others:
        return False
    # One other stood in, and what it read fits neither side of the step.
    low, high = sorted(node.levels[place : place + 2])
    meanwhile = np.nanmedian(values)
    return bool(is_worse(high, meanwhile, MOST_APART) or is_worse(meanwhile, low, MOST_APART))


class _Carrier:
    """Says what is left of a shift once the nodes that saw it measure no more, by those that took over."""

    def __init__(self, levels: Array, owners: Array, limit: float) -> None:
        self._places = np.flatnonzero(np.isfinite(levels))
        self._levels, self._owners, self._limit = levels[self._places], owners[self._places], limit

    @functools.cached_property
    def scales(self) -> tuple[Array, Array]:
        return scales(self._levels, self._owners)

    def carried(self, shift: Shift) -> Shift:
        good, last = np.searchsorted(self._places, [shift.good, shift.last]).tolist()
        if shift.undone is not None or not has_left(self._owners, last):
            return shift
        places = self._places[last + 1 :]
        if shift.kind is Kind.NODE:  # The others saw nothing there, and now only they measure.
            return replace(shift, undone=int(places[0]))
        as_read, bridged = (
            _lasting(self._levels[last + 1 :] / scale[last + 1 :] * scale[good], shift.is_worse)
            for scale in self.scales
        )
        later = (np.minimum if shift.is_worse else np.maximum)(as_read, bridged)
        back = np.flatnonzero(~stands(shift.before, later, shift.is_worse, self._limit))
        left = nearest(shift.left, later, shift.is_worse)
        at_takeover = np.diff(self._owners[last:]) != 0
        falls = -np.diff(self._levels[last:])[at_takeover]
        is_small = not is_worse(shift.before, left, self._limit + MOST_APART)
        if (
            is_small
            and not back.size
            and falls.max(initial=0) > left - shift.before > 0
            and left < shift.left
        ):
            shift = replace(shift, kind=Kind.NODE, doubt=Doubt.REST)
        return replace(
            shift, last=int(places[-1]), left=left, undone=int(places[back[0]]) if back.size else None
        )


def _lasting(levels: Array, is_rise: bool) -> Array:
    """The worst of each level and the next few, so that a node's one odd value undoes nothing."""
    padded = np.pad(levels, (0, steps.CONFIRMING - 1), "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, steps.CONFIRMING)
    return windows.max(axis=1) if is_rise else windows.min(axis=1)


def _agreed(nodes: Sequence[Node], values: Array, limit: float, carrier: _Carrier) -> list[Shift]:
    """Each node brackets a step between two of its own commits, and together they narrow it down.

    The nodes vote on each commit, so one that was disturbed can neither veto a step nor make one.
    """
    left = [each for node in nodes for each in node.shifts if each.kind is Kind.STEP]
    if len(nodes) == 1:
        return list(map(carrier.carried, left))
    found = []
    while left:
        first = min(left, key=lambda each: each.bad)
        alike = [each for each in left if each.is_worse == first.is_worse and each.good < first.bad]
        places = np.arange(min(each.good for each in alike) + 1, max(each.bad for each in alike) + 1)
        support = np.sum([(each.good < places) & (places <= each.bad) for each in alike], axis=0)
        votes = support - sum(_denies(node, places, values, limit, first.is_worse) for node in nodes)
        best = places[votes == votes.max()]
        seen = [each for each in alike if ((each.good < best) & (best <= each.bad)).any()] or [first]
        typical = sorted(seen, key=lambda each: each.size)[len(seen) // 2]
        standing = max((own for own in seen if own.undone is None), key=lambda own: own.last, default=typical)
        merged = replace(
            typical,
            last=standing.last,
            left=typical.before + (standing.left - standing.before) * _ratio(typical.before, standing.before),
            undone=_undone(seen),
        )
        if votes.max() > 0:
            found.append(replace(carrier.carried(merged), good=int(best[0]) - 1, bad=int(best[-1])))
        else:  # As many saw nothing there, so it may be the node that changed.
            found.append(carrier.carried(replace(merged, kind=Kind.NODE, doubt=Doubt.DENIED)))
        left = [each for each in left if each not in seen]
    return found


def _ratio(level: float, other: float) -> float:
    return level / other if level * other > 0 else 1


def _denies(node: Node, places: Array, values: Array, limit: float, is_rise: bool) -> Array:
    """For each place, whether the node has a value at each side of it, and no such step between the two."""
    ends = np.searchsorted(node.measured, places)
    is_inside = (ends > 0) & (ends < len(node.measured))
    old, new = (values[node.measured[np.clip(each, 0, len(node.measured) - 1)]] for each in (ends - 1, ends))
    return is_inside & ~(is_worse(old, new, limit / 2) if is_rise else is_worse(new, old, limit / 2))


def _undone(seen: Sequence[Shift]) -> int | None:
    """Where the step was undone, if most of the nodes that have measured since then agree."""
    ends = [each.undone for each in seen if each.undone is not None]
    return min(ends) if ends and 2 * len(ends) > sum(each.last >= min(ends) for each in seen) else None


def _agreed_creep(nodes: Sequence[Node]) -> list[Shift]:
    """The typical creep, if at least half of the nodes that measured through it saw some."""
    seen = [each for node in nodes for each in node.shifts if each.kind is Kind.CREEP]
    if not seen:
        return []
    typical = sorted(seen, key=lambda each: each.size)[len(seen) // 2]
    able = sum(node.indices[0] <= typical.good and typical.bad <= node.indices[-1] for node in nodes)
    return [typical] if 2 * len(seen) >= able else []


def _between_nodes(column: Column, measured: Array, nodes: Sequence[Node], limit: float) -> list[Shift]:
    """The steps of which no node measured both sides."""
    is_spanned = np.zeros(len(column.values), bool)
    for node in nodes:
        is_spanned[node.indices[0] + 1 : node.indices[-1] + 1] = True
    if is_spanned[measured[1:]].all():
        return []
    unknown = np.full(len(column.values), np.nan)
    scatter = stored.errors(column.values, unknown, unknown, unknown, np.zeros(len(unknown)))
    pooled = of_node(column._replace(errors=np.fmax(column.errors, scatter)), measured, limit, exact=False)
    return [
        replace(each, kind=Kind.NODE, doubt=Doubt.TAKEOVER)
        for each in pooled.shifts
        if each.kind is Kind.STEP
        and not is_spanned[measured[(each.good < measured) & (measured <= each.bad)]].all()
    ]
