"""Find an autotuner's trials, by what any tuner does.

It launches several builds of one kernel, each repeatedly, and waits for each as often. Then it goes on
with one of the fastest, and drops the rest. A tuner whose candidates have different names, as cuDNN's does,
is covered only by the rule for the warm-up.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...toolchain import names
from .files import Array
from .trace import Trace

_MOST_HELPERS = 3
"""Other kernels among the trials, such as those that clear the cache or restore an input."""
_MISJUDGED, _RESOLUTION = 1.5, 2000
"""A tuner may choose what takes this many times as long as the fastest, and this many nanoseconds more."""


class Tuning(NamedTuple):
    first: int
    last: int
    """Of the activities that are its trials."""
    candidates: frozenset[int]
    winner: int


def find(trace: Trace) -> list[Tuning]:
    variants, families = trace.activities["variant"], defaultdict(list)
    for number, variant in enumerate(trace.variants):
        if variant.is_kernel:
            families[names.family(variant.name)].append(number)
    waits = trace.waits
    found = []
    for members in families.values():
        if waits.size and _count_builds(trace, members) > 1:
            launches = np.flatnonzero(np.isin(variants, members))
            found += _dropping_the_rest(list(_Bursts(trace, launches, waits).tunings()), launches, variants)
    return found


def _count_builds(trace: Trace, numbers: "list[int] | frozenset[int]") -> int:
    """Launches that differ only in their grid are one build, at several sizes."""
    variants = (trace.variants[number] for number in numbers)
    return len({(variant.name, variant.block, variant.registers, variant.handle) for variant in variants})


def _dropping_the_rest(tunings: list[Tuning], launches: Array, variants: Array) -> list[Tuning]:
    """A program that comes back to the losers is using them all."""
    is_trial = np.zeros(len(launches), bool)
    for tuning in tunings:
        is_trial[slice(*np.searchsorted(launches, [tuning.first, tuning.last + 1]))] = True
    reused = set(np.unique(variants[launches[~is_trial]]).tolist()) - {tuning.winner for tuning in tunings}
    repeats = Counter(tuning.candidates for tuning in tunings)
    return [
        tuning for tuning in tunings if repeats[tuning.candidates] == 1 and not tuning.candidates & reused
    ]


class _Bursts:
    """The launches of one family of kernels, cut wherever the variant changes."""

    def __init__(self, trace: Trace, launches: Array, waits: Array) -> None:
        self._trace, self._launches = trace, launches
        variants = trace.activities["variant"][launches]
        waited = np.searchsorted(waits, trace.activities["called"][launches])
        self._batches = np.cumsum(np.diff(waited, prepend=-1) != 0)
        """For each launch. A batch ends with a wait."""
        self._firsts = np.flatnonzero(np.diff(variants, prepend=-1))
        self._lasts = np.append(self._firsts[1:], len(launches)) - 1
        self._variant = variants[self._firsts]
        self._batch_count = self._batches[self._lasts] - self._batches[self._firsts] + 1
        self._repeats = self._lasts > self._firsts
        self._is_timed = self._repeats & np.append(np.diff(self._batches)[self._lasts[:-1]] > 0, False)

    def tunings(self) -> Iterator[Tuning]:
        reached = 0
        for first in np.flatnonzero(self._is_timed[:-1] & self._repeats[1:]).tolist():
            if first < reached:
                continue
            batches = min(self._batch_count[first : first + 2])
            last = first + 1
            while self._batch_count[last] == batches and self._leads_to_another(last, first):
                last += 1
            if tuning := self._tuning(first, last, batches):
                reached = last + (self._batch_count[last] == batches)
                yield tuning

    def _leads_to_another(self, burst: int, first: int) -> bool:
        """Whether the next burst is a trial like this one, of a candidate that is new since `first`."""
        return bool(
            self._is_timed[burst]
            and self._repeats[burst + 1]
            and self._batch_count[burst + 1] >= self._batch_count[burst]
            and self._variant[burst + 1] not in self._variant[first : burst + 1]
        )

    def _tuning(self, first: int, last: int, batches: int) -> Tuning | None:
        candidates = self._variant[first : last + 1].tolist()
        is_uneven = self._batch_count[first] > batches or self._leads_to_another(last, first)
        if last == first + 1 and is_uneven:  # The first burst is the use of an earlier winner.
            return None
        if self._batch_count[last] > batches:
            winner = candidates[-1]
        elif self._is_timed[last] and self._variant[last + 1] in candidates:
            winner = int(self._variant[last + 1])
        else:
            return None
        begin = np.searchsorted(self._batches, self._batches[self._lasts[first]] - batches + 1)
        end = np.searchsorted(self._batches, self._batches[self._firsts[last]] + batches) - 1
        span = self._launches[[max(begin, self._firsts[first]), min(end, self._lasts[last])]].tolist()
        return self._if_plausible(Tuning(span[0], span[1], frozenset(candidates), winner))

    def _if_plausible(self, tuning: Tuning) -> Tuning | None:
        """With the helpers that come just before the first trial."""
        activities = self._trace.activities
        trials = activities[tuning.first : tuning.last + 1]
        helpers = set(np.unique(trials["variant"]).tolist()) - tuning.candidates
        if len(helpers) > _MOST_HELPERS or _count_builds(self._trace, tuning.candidates) < 2:
            return None
        while tuning.first and activities["variant"][tuning.first - 1] in helpers:
            tuning = tuning._replace(first=tuning.first - 1)
        lengths = trials["end"] - trials["start"]
        times = {number: np.median(lengths[trials["variant"] == number]) for number in tuning.candidates}
        return tuning if times[tuning.winner] <= _MISJUDGED * min(times.values()) + _RESOLUTION else None
