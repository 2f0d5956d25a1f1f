"""Can the GPU's clocks be trusted? No commit changes these, so when they move, the machine has."""

import functools
import statistics

from asv_cuda import GpuBenchmark, series
from asv_cuda.measuring.clocks import audit, staircase, timers


@functools.cache
def _lines() -> list[staircase.Line]:
    return [staircase.run() for _ in range(3)]


_comparison = functools.cache(timers.compare)


class Staircase(GpuBenchmark):
    """Lane i of one warp takes (i + 1) * N steps of a generator."""

    @series(unit="cycles", version="1", limit=0.01, control=True)
    def track_step(self) -> float:
        """The slope of the line through all 32 lanes."""
        return statistics.median(line.cycles_per_step for line in _lines())

    @series(unit="%", version="1", limit=None, control=True)
    def track_deviation(self) -> float:
        """How far the worst lane is from that line."""
        return 100 * statistics.median(line.worst_deviation for line in _lines())


class Read(GpuBenchmark):
    params = [list(timers.CLOCKS)]
    param_names = ["clock"]

    @series(unit="cycles", version="1", limit=0.01, control=True)
    def track_cost(self, clock: str) -> float:
        return timers.read_cost(clock)


class Tick(GpuBenchmark):
    @series(unit="seconds", version="1", limit=None, control=True)
    def track_cycle(self) -> float:
        """One SM cycle, by %globaltimer."""
        return 1 / _comparison().clock_hz

    @series(unit="seconds", version="1", limit=None, control=True)
    def track_globaltimer(self) -> float:
        return timers.globaltimer_step()


class Agreement(GpuBenchmark):
    params = [list(audit.TOLERANCES)]
    param_names = ["clock"]

    @series(unit="%", version="1", limit=None, control=True)
    def track_disagreement(self, clock: str) -> float:
        """How far this clock is from %globaltimer, over 5 ms."""
        return 100 * _comparison().disagreement[clock]
