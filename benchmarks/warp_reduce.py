"""How fast is a reduction across a warp: ours, CUB's and cooperative groups'?"""

from typing import Any

from asv_cuda import GpuBenchmark, series
from asv_cuda.measuring import device
from asv_cuda.measuring.chain import build, reductions
from asv_cuda.measuring.chain.formats import FORMATS
from asv_cuda.measuring.chain.timing import Chain

from ._reductions import DTYPES, IMPLS, NARROW_DTYPES, NARROW_WIDTHS, OPS, Reduction, compiled

PEERS = {"impl": ["cub", "cg"]}


def chain_of(case: Reduction, impl: str) -> Chain:
    arch = device.arch()
    # A peer's case must not touch kernels/, which may be broken or absent.
    kernel = compiled(case, impl, arch, upcoming=[("cub", arch), ("cg", arch)])
    return Chain(kernel, reductions.reduction(*case), first_lane_only=impl == "cub")


class _Chained(GpuBenchmark):
    timeout = 600  # The first case may have to compile.
    chain: Chain

    @series(unit="seconds", version="1", limit=0.01, control=PEERS)
    def track_throughput(self, *case: Any) -> float:
        """Time per warp's reduction, with the GPU full."""
        return self.chain.throughput()

    @series(unit="cycles", version="1", limit=0.01, control=PEERS)
    def track_latency(self, *case: Any) -> float:
        """Cycles per reduction, for one warp alone."""
        return self.chain.latency()


class WarpReduce(_Chained):
    params = [OPS, DTYPES, IMPLS]
    param_names = ["op", "dtype", "impl"]

    def prepare(self, op: str, dtype: str, impl: str) -> None:
        self.chain = chain_of(Reduction(op, dtype), impl)


class NarrowReduce(_Chained):
    """The warp as two or four groups, which all reduce at once."""

    params = [OPS, NARROW_DTYPES, NARROW_WIDTHS, IMPLS]
    param_names = ["op", "dtype", "width", "impl"]

    def prepare(self, op: str, dtype: str, width: int, impl: str) -> None:
        self.chain = chain_of(Reduction(op, dtype, width), impl)


class Glue(GpuBenchmark):
    """What the chain costs with no reduction in it, by the size of the value. The others include this."""

    params = [["I32", "I64", "I128"]]
    param_names = ["dtype"]

    def prepare(self, dtype: str) -> None:
        functors = {name: f"timing::GlueOnly<{FORMATS[name].words}>" for name in self.params[0]}
        kernel = build.catalogue(build.HEADERS / "chain.cuh", functors, device.arch()).kernel(dtype)
        self.chain = Chain(kernel, reductions.identity(dtype))

    @series(unit="seconds", version="1", limit=0.01, control=True)
    def track_throughput(self, dtype: str) -> float:
        return self.chain.throughput()

    @series(unit="cycles", version="1", limit=0.01, control=True)
    def track_latency(self, dtype: str) -> float:
        return self.chain.latency()
