"""The terms on which each value of a traced program is judged: what change counts, and what excuses one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..model import Terms, Trade
from .matching import Match, Shape, summed
from .traced_series import Measure, TracedSeries, times_of
from .traces.places import Place
from .traces.profile import Work
from .traces.steady import FEWEST_LAUNCHES

# The least changes that count, in seconds and bytes.
_LEAST_ELAPSED, _LEAST_STARTUP, _LEAST_MEMORY = 0.5e-3, 0.05, 64e6
_LEAST_A_LAUNCH, _COLD_LAUNCH = 50e-9, 2e-6  # what its place in memory, and a cold cache, can change
_LEAST_SHARE = 2e-4  # of the GPU's busy time
_SLIVER = 0.005  # of the elapsed time, for a kernel whose code and launch are unchanged
_NEIGHBOURS = 0.05  # of a section whose kernels are unchanged: other sections leave the caches as they like

_LEAST_SECONDS = 1e-3
_GPU_BOUND = 0.8  # of the elapsed time
_ROUNDS_WITHOUT_TURNS = 6
ONLY_SHOWN = Terms(math.inf)


class Scope(NamedTuple):
    """The whole program, or the section of that name."""

    name: str | None
    match: Match
    holds: Callable[[Place], bool]
    around: "Scope | None" = None
    """Of a range: the whole, since work may move from one range to another."""


class Rules(NamedTuple):
    series: TracedSeries
    is_rough: bool
    """Whether whole runs alternated."""

    def of_elapsed(self, scope: Scope) -> Terms:
        old, new = scope.match.totals
        elapsed, busy = times_of(scope.name)
        # One stall, such as a garbage collection, can land in any section. The whole still counts it.
        stall = 0 if scope.name is None else max(old.longest_gap, new.longest_gap)
        return replace(
            self._of_host() if scope.name is None else Terms(needs_proof=False),
            least_limit=self._least_limit(elapsed, scope, _LEAST_ELAPSED + stall, old.elapsed),
            trade=self._trade(scope, new.busy - old.busy) if scope.around else None,
            busy=self.series.case(busy, scope.name),
        )

    def of_busy(self, scope: Scope) -> Terms:
        (old, new), is_whole, is_unchanged = scope.match.totals, scope.name is None, scope.match.is_unchanged
        least = (
            0
            if is_whole
            else _COLD_LAUNCH + _LEAST_A_LAUNCH * old.launches + _NEIGHBOURS * old.busy * is_unchanged
        )
        return Terms(
            self._least_limit(times_of(scope.name)[1], scope, least, old.busy),
            needs_proof=is_whole and not is_unchanged,
            is_whole=is_whole,
            trade=self._trade(scope, new.busy - old.busy),
        )

    def of_kernel(self, shapes: Sequence[Shape], scope: Scope) -> Terms:
        old, new = summed(shapes)
        basis, whole = old if old.launches else new, scope.match.totals[0]
        if any(shape.is_tuners_choice for shape in shapes):
            return replace(ONLY_SHOWN, note="its autotuner chose differently among the same kernels")
        if not (shapes[0].variant.keeps_gpu_busy and is_frequent(basis)):
            return ONLY_SHOWN
        least = max(_LEAST_A_LAUNCH * basis.launches, _LEAST_SHARE * whole.busy)
        kept = [shape for shape in shapes if all(shape.variants)]
        if is_unchanged := all(shape.is_unchanged for shape in kept or shapes):
            least = max(least, _SLIVER * whole.elapsed, _NEIGHBOURS * basis.seconds if scope.name else 0)
        # With fewer steps, the whole is shorter whatever the branch did to the kernel.
        is_hiding = scope.match.is_only_rescaled and any(shape.has_same_code is False for shape in shapes)
        return Terms(
            least / basis.seconds + (_effect_of_mix(shapes) if kept else 0),
            needs_proof=not (is_unchanged or any(shape.is_tuned for shape in shapes)),
            trade=None if is_hiding else self._trade(scope, new.seconds - old.seconds),
        )

    def of_startup(self, before: float) -> Terms:
        return replace(self._of_host(), least_limit=_share(_LEAST_STARTUP, before))

    def of_memory(self, before: int, after: int) -> Terms:
        if not before and after < _LEAST_MEMORY:
            return ONLY_SHOWN
        return Terms(_share(_LEAST_MEMORY, before), is_whole=True)

    def _of_host(self) -> Terms:
        """Whole runs that alternate seldom resolve the limit, so they need only show no slowdown."""
        if self.is_rough:
            return Terms(needs_proof=False, least_rounds=_ROUNDS_WITHOUT_TURNS, is_whole=True, is_rough=True)
        return Terms(is_whole=True)

    def _least_limit(self, measure: Measure, scope: Scope, least: float, before: float) -> float:
        """The usual limit comes on top of what an autotuner's choice explains."""
        noise = scope.match.tuning_noise
        return _share(least + noise, before) + (self.series.limit(measure) if noise else 0)

    def _trade(self, scope: Scope, loss: float) -> Trade | None:
        if not scope.match.has_moved:
            return None
        name, match, *_ = scope.around or scope
        elapsed, busy = (self.series.case(measure, name) for measure in times_of(name))
        # A range whose launches differ, while the whole's do not, has only had its bounds moved.
        is_repaid = not match.has_moved or 2 * match.freed >= loss
        return Trade(elapsed, busy, is_repaid, match.totals[0].busy >= _GPU_BOUND * match.totals[0].elapsed)


def is_frequent(work: Work) -> bool:
    """Whether there is enough of a kernel to gate it by itself."""
    return work.seconds > 0 and (work.launches >= FEWEST_LAUNCHES or work.seconds >= _LEAST_SECONDS)


def _effect_of_mix(shapes: Sequence[Shape]) -> float:
    """How far a kernel's mean moves only because its shapes, or their shares of its launches, differ."""
    old, new = summed(shapes)
    at_old_speeds = sum(
        before.seconds / before.launches * after.launches if before.launches else after.seconds
        for before, after in (shape.works for shape in shapes)
    )
    return abs(at_old_speeds / new.launches / (old.seconds / old.launches) - 1)


def _share(change: float, whole: float) -> float:
    return change / whole if whole > 0 else 0
