"""One run of a program with its call stacks: where it called the driver, and where the host's time went."""

import contextlib
import functools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ..programs.runs import TracedRun
from ..programs.terms import Scope
from ..programs.traces import call_stacks, profile
from ..programs.traces.call_stacks import Sample
from ..programs.traces.files import Array, Call
from ..programs.traces.trace import Variant
from ..toolchain.elf import Cubin
from ..workspace.workspace import Workspace
from .sites import Origin, Site, Sites

_NOTABLE, _MOST_SITES, _NEARLY_ALL = 0.1, 3, 0.8


class Tally:
    """Amounts by the user's line at which they arose."""

    def __init__(self) -> None:
        self.amounts: dict[Site, float] = defaultdict(float)
        self._stacks: dict[Site, Counter[tuple[Site, ...]]] = defaultdict(Counter)

    def add(self, sites: tuple[Site, ...], amount: float) -> None:
        if sites:
            self.amounts[sites[0]] += amount
            self._stacks[sites[0]][sites] += round(amount)

    def rises_from(self, base: "Tally") -> Origin:
        """The few lines that gained most, each with the callers through which it did."""
        rises = {site: amount - base.amounts.get(site, 0) for site, amount in self.amounts.items()}
        total = sum(rise for rise in rises.values() if rise > 0)
        ranked = sorted(rises, key=lambda site: -rises[site])[:_MOST_SITES]
        notable = [site for site in ranked if rises[site] >= _NOTABLE * total > 0]
        stacks = (
            max(self._stacks[site].items(), key=lambda entry: entry[1] - base._stacks[site][entry[0]])[0]
            for site in notable
        )
        return Origin(tuple(stacks), sum(map(rises.__getitem__, notable)) >= _NEARLY_ALL * total)


class Tick(NamedTuple):
    seconds: float
    sites: tuple[Site, ...]
    sample: Sample


class Observation:
    def __init__(self, run: TracedRun, head: Workspace, deadline: float) -> None:
        """The run must have ended. Raises `Problem` if it failed."""
        self.trace, _ = run.result()
        self.root = run.program.workspace.root
        self.calls, self._ticks = call_stacks.read(run.folder)
        stacks = (sample.stack for sample in (*self.calls, *self._ticks))
        self.sites = Sites(run.program.workspace, head, stacks, self.trace.code, deadline)
        self.cubins = list({path.read_bytes() for path in run.folder.glob("*.cubin")})
        """Those that have the kernels that were asked for."""
        self._is_warm = profile.warm_activities(self.trace)

    @property
    def launches(self) -> Counter[str]:
        """Of each kernel, by its mangled name."""
        counts = Counter[str]()
        for number, launched in enumerate(np.bincount(self.trace.activities["variant"]).tolist()):
            counts[self.trace.variants[number].name] += launched
        return counts

    def steady_calls(self, scope: Scope, *kinds: Call) -> Tally:
        calls = [call for call in self.calls if call.kind in kinds]
        return self._tally(self._steady(calls, scope, goes_with_next=Call.ALLOCATION in kinds))

    def steady_launches(self, scope: Scope, is_wanted: Callable[[Variant], bool]) -> Tally:
        times = set(self.trace.activities["called"][self._in(scope) & self.trace.per_activity(is_wanted)])
        return self._tally(call for call in self.calls if call.time in times)

    def host_ticks(self, scope: Scope) -> list[Tick]:
        """Of the steady part, in the threads that drive the GPU.

        In a call it may only be waiting. An asynchronous copy counts, since a pageable one blocks it.
        """
        calls = self.trace.calls
        latest = np.searchsorted(calls["time"], [tick.time for tick in self._ticks]) - 1
        kinds = zip(self._ticks, calls["kind"][latest].tolist(), strict=True)
        ticks = self._placed(
            self._steady([tick for tick, kind in kinds if not tick.kind or kind == Call.COPY], scope)
        )
        callers = {call.thread for call in self._steady(self.calls, scope)}
        own = [tick for tick in ticks if tick.sites]
        return [tick for tick in own if tick.sample.thread in callers] or own

    def startup_ticks(self) -> list[Tick]:
        """Of each process's main thread."""
        pids = set(map(int, self.trace.says("pid")))
        steady = {tick.time for tick in self._steady(self._ticks, None)}
        return self._placed(tick for tick in self._ticks if tick.thread in pids and tick.time not in steady)

    def invocation(self, scope: Scope, variant: Variant) -> int | None:
        """Counting from 1 among the launches of its name: an early one, once the program is warm."""
        namesakes = self.trace.per_activity(lambda other: other.name == variant.name)
        wanted = np.flatnonzero((self._in(scope) & self.trace.per_activity(variant.__eq__))[namesakes])
        return int(wanted[min(2, len(wanted) - 1)]) + 1 if len(wanted) else None

    def cubin_of(self, name: str, registers: int) -> bytes | None:
        """None unless it is certain, since Triton gives all the variants of a kernel one name."""
        found = {}
        for content in self.cubins:
            with contextlib.suppress(ValueError):
                if kernel := Cubin(content).function(name):
                    found[kernel.text] = content, kernel.registers
        fitting = [content for content, own in found.values() if own == registers or len(found) == 1]
        return fitting[0] if len(fitting) == 1 else None

    @functools.cached_property
    def _last_call(self) -> int:
        return int(max(self.trace.activities["called"].max(), self.trace.activities["end"].max()))

    def _in(self, scope: Scope | None) -> Array:
        """Whether each activity is steady work of that scope."""
        held = np.array([not scope or scope.holds(place) for place in self.trace.places.numbers])
        return self._is_warm & held[self.trace.activities["place"]]

    def _steady(
        self, samples: Sequence[Sample], scope: Scope | None, *, goes_with_next: bool = True
    ) -> list[Sample]:
        times = np.array([sample.time for sample in samples], np.int64)
        owners = (self.trace.called_after if goes_with_next else self.trace.called_before)(times)
        is_steady = self._in(scope)[owners] & (times <= self._last_call)
        return [sample for sample, holds in zip(samples, is_steady, strict=True) if holds]

    def _placed(self, ticks: Iterable[Sample]) -> list[Tick]:
        return [Tick(tick.weight / 1e9, self.sites.of(tick.stack), tick) for tick in ticks]

    def _tally(self, calls: Iterable[Sample]) -> Tally:
        tally = Tally()
        for call in calls:
            tally.add(self.sites.of(call.stack), call.weight)
        return tally


Observations = tuple[Observation, Observation] | None
"""The base's and the head's, if those runs were made."""
