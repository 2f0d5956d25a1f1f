"""How long does a load take from each level of memory, and a message between each pair of peers?"""

import functools

from asv_cuda import GpuBenchmark, series
from asv_cuda.measuring.memory import levels, pairing, peers

_latency = functools.cache(levels.latency)  # Cycles and seconds come from the same walk.


class Memory(GpuBenchmark):
    params = [list(levels.LEVELS)]
    param_names = ["level"]

    def prepare(self, level: str) -> None:
        levels.require(level)

    @series(unit="cycles", version="1", limit=0.02, control=True)
    def track_latency(self, level: str) -> float:
        return _latency(level).cycles

    @series(unit="seconds", version="1", limit=0.02, control=True)
    def track_latency_seconds(self, level: str) -> float:
        """The same, converted at the measured clock rate."""
        return _latency(level).seconds


class _Cell(GpuBenchmark):
    # The same axes on every machine, since all share one benchmarks.json.
    params = [pairing.names(8), [*pairing.names(8), pairing.HOST]]
    param_names = ["source", "target"]
    kind: str

    def prepare(self, source: str, target: str) -> None:
        peers.connect(self.kind, source, target)

    @series(unit="seconds", version="1", limit=None, control=True)
    def track_latency(self, source: str, target: str) -> float:
        return peers.seconds(self.kind, source, target)


class PeerLoad(_Cell):
    """The source follows pointers through the target's memory."""

    kind = pairing.LOAD


class PingPong(_Cell):
    """A flag's time one way. A GPU plays against itself from its first and its last SM."""

    kind = pairing.PING_PONG
