"""What is kept of a run: its steady work by place and variant, its start-up, its memory and its counts."""

import enum
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from . import steady, timeline, tuning
from .files import BY_DEVICE, BY_HOST, Array, Call, Event
from .places import Place
from .timeline import Timeline
from .trace import Trace, Variant


class Count(enum.StrEnum):
    """Each is also the name of its series."""

    WAITS = "waits"
    COPIES = "copies"
    COPIED_BYTES = "copied_bytes"
    ALLOCATIONS = "allocations"
    KERNEL_LAUNCHES = "kernel_launches"
    GRAPH_LAUNCHES = "graph_launches"


class Work(NamedTuple):
    """Some launches, summed. Times are seconds."""

    launches: int = 0
    in_graphs: int = 0
    overlapped: int = 0
    seconds: float = 0
    busy: float = 0
    elapsed: float = 0
    idle: float = 0
    """The part of `elapsed` in which the GPU waited for them."""
    waits: int = 0
    allocations: int = 0
    graph_launches: int = 0
    longest_gap: float = 0
    first: int = 0
    """The place of the first among all the run's activities."""

    @classmethod
    def sum(cls, works: Iterable["Work"]) -> "Work":
        if len(listed := list(works)) < 2:
            return listed[0] if listed else cls()
        *summed, gaps, firsts = zip(*listed, strict=True)
        return cls._make([*map(sum, summed), max(gaps), min(firsts)])


@dataclass
class Part:
    """One test, or all that is outside any."""

    steady: dict[frozenset[str], dict[Variant, Work]] = field(default_factory=lambda: defaultdict(dict))
    """By the ranges that it was launched in."""
    counts: Counter[Count] = field(default_factory=Counter)
    """Of its start-up too, but not of an autotuner's trials."""
    memory: int = 0
    """The bytes by which it raised the run's peak."""
    startup: float = 0
    digest: str | None = None
    """Of its definition, if it is a test."""


class Pace(NamedTuple):
    """What decides how a run can take turns. A launch here is any call that starts work."""

    launches: int
    setup_launches: int
    """Those before the first whose time matters."""
    waits: int
    seconds_to_set_up: float
    overlap: float
    """The time of all activities, over the time in which any ran."""
    background_load: float
    """How many cores worked for the program while its steady part was paused."""


@dataclass
class Profile:
    parts: dict[str | None, Part]
    startup: float
    """All the seconds that are not steady."""
    setup: dict[Variant, Work]
    """What ran as start-up, other than in trials."""
    candidates: set[Variant]
    """What an autotuner tried."""
    code: dict[str, frozenset[int]]
    pace: Pace

    @classmethod
    def of(cls, trace: Trace, began: int, ended: int) -> "Profile":
        """The command ran between those two times."""
        return _Reduction(trace).profile(began, ended)

    @property
    def ranges(self) -> set[str]:
        return {name for part in self.parts.values() for ranges in part.steady for name in ranges}

    def steady_work(
        self, tests: Iterable[str | None], is_wanted: Callable[[frozenset[str]], bool] | None = None
    ) -> dict[Variant, Work]:
        """In those tests. `is_wanted` is given the ranges that were open."""
        listed = defaultdict(list)
        for part in filter(None, map(self.parts.get, tests)):
            for ranges in filter(is_wanted, part.steady) if is_wanted else part.steady:
                for variant, work in part.steady[ranges].items():
                    listed[variant].append(work)
        return {variant: Work.sum(works) for variant, works in listed.items()}


def warm_activities(trace: Trace) -> Array:
    """Whether each activity is steady, with all of the time that the host took before it."""
    return _Reduction(trace).warm()


class _Reduction:
    def __init__(self, trace: Trace) -> None:
        self._trace, self._activities = trace, trace.activities
        self._timeline, self._durations = Timeline(trace), timeline.durations(trace)
        self._places: list[Place] = list(trace.places.numbers)
        self._tests = list(dict.fromkeys(place.test for place in self._places))
        numbers = {test: number for number, test in enumerate(self._tests)}
        self._test_of = np.array([numbers[place.test] for place in self._places], np.int32)[
            self._activities["place"]
        ]
        self._parts: dict[str | None, Part] = defaultdict(Part)
        changes, calls = trace.events_of(Event.ALLOCATION), trace.calls
        self._owners = {
            Count.WAITS: trace.called_before(trace.waits),
            Count.ALLOCATIONS: trace.called_after(changes["time"][changes["value"] > 0]),
            Count.GRAPH_LAUNCHES: trace.called_before(calls["time"][calls["kind"] == Call.GRAPH]),
        }
        """The activity with which each call is counted, in the order of `Work`'s fields."""
        self._tunings = tuning.find(trace)
        self._is_trial = np.zeros(len(self._activities), bool)
        for first, last, _, _ in self._tunings:
            self._is_trial[first : last + 1] = True
            self._activities["is_first"][last + 1 : last + 2] = True  # The tuner took its time to choose.

    def profile(self, began: int, ended: int) -> Profile:
        trace, line = self._trace, self._timeline
        is_steady, steady_gaps = self._split()
        setup = self._sum_work(is_steady, steady_gaps)
        self._count()
        elapsed = {test: _elapsed(part) for test, part in self._parts.items()}
        for test, seconds in self._own_seconds().items():
            self._parts[test].startup = max(0, seconds - elapsed.get(test, 0))
            self._parts[test].digest = trace.places.digests.get(test)
        calls = trace.calls["time"]
        before = line.pauses.own_time(began, min(calls[:1], default=self._activities["start"][0]))
        after = line.pauses.own_time(calls.max(initial=self._activities["end"].max()), ended)
        whole = float(before + line.gap.sum() + line.advance.sum() + after) / 1e9
        candidates = {trace.variants[number] for found in self._tunings for number in found.candidates}
        startup = whole - sum(elapsed.values())
        return Profile(
            dict(self._parts), startup, setup, candidates, trace.code, self._pace(is_steady, began)
        )

    def warm(self) -> Array:
        is_steady, steady_gaps = self._split()
        return is_steady & (steady_gaps == self._timeline.gap) & ~self._activities["is_first"]

    def _pace(self, is_steady: Array, began: int) -> Pace:
        calls, line = self._trace.calls, self._timeline
        launches = calls["time"][calls["kind"] <= Call.BLOCKING_COPY]
        first_timed = self._activities["called"][is_steady | self._is_trial].min()
        return Pace(
            len(launches),
            int(np.searchsorted(launches, first_timed)),
            len(self._trace.waits),
            float(line.pauses.own_time(began, first_timed)) / 1e9,
            float(self._durations.sum() / max(line.advance.sum(), 1)),
            self._background_load(is_steady),
        )

    def _split(self) -> tuple[Array, Array]:
        is_steady, steady_gaps = np.zeros(len(self._activities), bool), np.zeros(len(self._activities))
        groups: list[Array | slice] = [slice(None)]
        if len(self._tests) > 1 or self._tunings:
            live = np.flatnonzero(~self._is_trial)
            live = live[np.argsort(self._test_of[live], kind="stable")]
            groups = list(np.split(live, np.flatnonzero(np.diff(self._test_of[live])) + 1))
        is_first = self._activities["is_first"].copy()
        is_first[1:] |= self._test_of[1:] != self._test_of[:-1]
        for own in groups:
            numbers, gaps = self._activities["variant"][own], self._timeline.gap[own]
            is_steady[own], steady_gaps[own] = steady.split(
                self._trace.variants, numbers, is_first[own], gaps, self._durations[own]
            )
        return is_steady, steady_gaps

    def _sum_work(self, is_steady: Array, steady_gaps: Array) -> dict[Variant, Work]:
        """Give each part its steady work, and return the rest."""
        activities, variants = self._activities, self._trace.variants
        setup, trials = len(self._places), len(self._places) + 1
        keys = np.where(
            is_steady, activities["place"], np.where(self._is_trial, trials, setup).astype(np.int32)
        )
        keys = keys.astype(np.int64) * len(variants) + activities["variant"]
        distinct, firsts, launches = np.unique(keys, return_index=True, return_counts=True)
        rows = np.searchsorted(distinct, keys)
        del keys
        longest_gaps = np.zeros(len(distinct))
        np.maximum.at(longest_gaps, rows, steady_gaps)
        is_in_graph = (activities["launcher"] != BY_HOST) & (activities["launcher"] != BY_DEVICE)
        idle = np.bincount(rows, steady_gaps) / 1e9
        columns = (
            launches,
            np.bincount(rows, is_in_graph).astype(int),
            np.bincount(rows, self._timeline.is_overlapped).astype(int),
            np.bincount(rows, self._durations) / 1e9,
            np.bincount(rows, timeline.busy(self._trace)) / 1e9,
            idle + np.bincount(rows, self._timeline.advance) / 1e9,
            idle,
            *(
                np.bincount(rows[owners[~activities["is_first"][owners]]], minlength=len(distinct))
                for owners in self._owners.values()
            ),
            longest_gaps / 1e9,
            firsts,
        )
        rest = {}
        for key, *work in zip(*(column.tolist() for column in (distinct, *columns)), strict=True):
            place, variant = key // len(variants), variants[key % len(variants)]
            if place < setup:
                test, ranges = self._places[place]
                self._parts[test].steady[ranges][variant] = Work(*work)
            elif place == setup:
                rest[variant] = Work(*work)
        return rest

    def _count(self) -> None:
        activities = self._activities

        def add(count: Count, owners: Array, amounts: Array | None = None) -> None:
            weights = ~self._is_trial[owners] * (1 if amounts is None else amounts)
            for test, total in zip(self._tests, np.bincount(self._test_of[owners], weights), strict=False):
                self._parts[test].counts[count] += int(total)

        for count, owners in self._owners.items():
            add(count, owners)
        is_kernel = self._trace.per_activity(lambda variant: variant.is_kernel)
        add(Count.KERNEL_LAUNCHES, np.flatnonzero(is_kernel & (activities["launcher"] == BY_HOST)))
        copies = np.flatnonzero(self._trace.per_activity(lambda variant: variant.is_host_copy))
        add(Count.COPIES, copies)
        add(Count.COPIED_BYTES, copies, self._trace.per_activity(lambda variant: variant.size)[copies])
        changes = self._trace.memory_changes
        users = self._trace.called_after(changes["time"])
        growth = np.diff(np.maximum.accumulate(np.cumsum(changes["value"])), prepend=0)
        for test, total in zip(self._tests, np.bincount(self._test_of[users], growth), strict=False):
            self._parts[test].memory = int(total)

    def _own_seconds(self) -> dict[str, float]:
        """How long each test took, whether or not it used the GPU."""
        seconds = defaultdict[str, float](float)
        for switches in self._trace.places.switches.values():
            times = np.array([time for time, _ in switches], np.int64)
            lengths = self._timeline.pauses.own_time(times[:-1], times[1:]) / 1e9
            for (_, test), length in zip(switches, lengths.tolist(), strict=False):
                if test:
                    seconds[test] += length
        return seconds

    def _background_load(self, is_steady: Array) -> float:
        pauses = self._trace.events_of(Event.PAUSE)
        resumed = np.searchsorted(self._activities["start"], pauses["key"])
        is_warm = np.append(is_steady & ~self._activities["is_first"], False)
        pauses = pauses[is_warm[resumed]]
        return float(pauses["value"].clip(0).sum() / max((pauses["key"] - pauses["time"]).sum(), 1))


def _elapsed(part: Part) -> float:
    return sum(work.elapsed for work in itertools.chain.from_iterable(map(dict.values, part.steady.values())))
