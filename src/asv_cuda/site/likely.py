"""Slowdowns of a program that the host's noise hides from a search of the elapsed time alone.

Counts have no noise, so they say at which few commits to compare the time before with the time after.
"""

import itertools
import math
import statistics
from collections.abc import Iterator, Sequence

import numpy as np

from ..judge import steps, stored
from ..judge.changes import Column, Kind, Shift
from ..judge.limits import is_past, is_worse, relative
from ..judge.stored import Array
from ..model import Case
from ..programs.traced_series import Measure
from ..programs.traces.profile import Count
from ..programs.traces.steady import FEWEST_LAUNCHES
from .programs import CALLS, Program


def find(
    program: Program, elapsed: Case, column: Column, known: Sequence[Shift], limit: float
) -> list[Shift]:
    """Those that still stand, and are not among the `known` shifts of the elapsed time."""
    sure = [shift for shift in known if shift.is_worse and shift.kind is not Kind.HOST]
    found = (
        program.attributed(elapsed, rise, limit)
        for rise in _rises(program, column, limit)
        if not any(shift.good <= rise.good and rise.bad <= shift.bad for shift in sure)
    )
    return [shift for shift in found if shift and shift.kind is Kind.LIKELY and shift.undone is None]


def _rises(program: Program, column: Column, limit: float) -> Iterator[Shift]:
    """Where the host got more to do, and the time has been longer since on the same node.

    One more wait in a step can cost nothing or much, so with no other evidence the rise must beat the noise.
    """
    measured = np.flatnonzero(np.isfinite(column.values) & ~column.disturbed)
    work = _work_shares(program, measured, column.values[measured])
    waits = program.values(Count.WAITS)[measured]
    waits_moved = is_past(abs(_shares(waits)), limit) & (abs(np.diff(waits)) >= FEWEST_LAUNCHES)
    cuts = np.flatnonzero(is_past(abs(work), limit).any(axis=0) | waits_moved)
    for cut, (earlier, later) in zip(cuts, itertools.pairwise(np.split(measured, cuts + 1)), strict=True):
        good, bad = int(earlier[-1]), int(later[0])
        old, new = (side[column.nodes[side] == column.nodes[bad]] for side in (earlier, later))
        if not old.size:
            continue
        sides = old[-steps.LEVEL_SIZE :], new[: steps.LEVEL_SIZE]
        before, after = (statistics.median(column.values[side].tolist()) for side in sides)
        errors = (
            steps.error_of_median(statistics.median(column.errors[side].tolist()), len(side))
            for side in sides
        )
        is_clear = after - before > stored.LIKELY * math.hypot(*errors)
        has_more_work = is_past(work[:, cut], limit).any()
        if is_worse(before, after, limit) and (has_more_work or (is_clear and waits[cut + 1] > waits[cut])):
            yield Shift(Kind.LIKELY, good, bad, before, after, True, math.nan, int(measured[-1]), after)


def _work_shares(program: Program, places: Array, elapsed: Array) -> Array:
    """Between each two places: the share by which all calls rose, and that which copying more bytes added."""
    calls = np.sum([program.values(count)[places] for count in CALLS], axis=0)
    copying = np.diff(program.values(Measure.IN_COPIES)[places]) / elapsed[:-1]
    follows_bytes = np.diff(program.values(Count.COPIED_BYTES)[places]) * copying > 0
    return np.array([_shares(calls), copying * follows_bytes])


def _shares(counts: Array) -> Array:
    return np.asarray(relative(np.diff(counts), np.minimum(counts[:-1], counts[1:])))
