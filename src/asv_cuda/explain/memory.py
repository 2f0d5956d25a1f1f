"""Which allocations a program holds at its peak of device memory."""

import bisect

import numpy as np

from ..model import Reason, Topic
from ..programs.traces.files import Call, Event
from ..units import amount
from .observation import Observation, Observations, Tally
from .sites import Origin, Site

_LONGEST_CALL = 1e9  # nanoseconds


def reasons(observations: Observations, change: float) -> list[Reason]:
    if not observations:
        return []
    old, new = map(_held_at_peak, observations)
    found = []
    for stack in _tally(new).rises_from(_tally(old)).stacks:
        before, after = ([size for sites, size in side if sites[:1] == stack[:1]] for side in (old, new))
        text = f"what is allocated from {stack[0]} holds {_bytes(sum(after))}, and held {_bytes(sum(before))}"
        evidence = [f"Allocations there: {len(before)} → {len(after)}."] if len(before) != len(after) else []
        if before and max(after) > max(before):
            evidence.append(f"The largest of them: {_bytes(max(before))} → {_bytes(max(after))}.")
        rise = min(sum(after) - sum(before), change)
        found.append(Reason(Topic.MEMORY, text, rise, [*evidence, *Origin((stack,)).callers]))
    return found


def _held_at_peak(side: Observation) -> list[tuple[tuple[Site, ...], int]]:
    """An allocation belongs to the call just before it, if that has no other. Not every call has a stack."""
    events = side.trace.memory_changes
    calls = [call for call in side.calls if call.kind == Call.ALLOCATION]
    times, used, held = [call.time for call in calls], {-1}, dict[int, tuple[tuple[Site, ...], int]]()
    for time, kind, address, size in events[: np.cumsum(events["value"]).argmax() + 1].tolist():
        held.pop(address, None)
        place = bisect.bisect_right(times, time) - 1
        if (
            kind == Event.ALLOCATION
            and size > 0
            and place not in used
            and time - times[place] < _LONGEST_CALL
        ):
            held[address] = side.sites.of(calls[place].stack), size
            used.add(place)
    return list(held.values())


def _tally(held: list[tuple[tuple[Site, ...], int]]) -> Tally:
    tally = Tally()
    for sites, size in held:
        tally.add(sites, size)
    return tally


def _bytes(size: float) -> str:
    return amount(size, "bytes")
