"""How fast is a reduction across a warp: ours, CUB's and cooperative groups'?"""

import functools
from typing import Any

import numpy as np

from asv_cuda import GpuBenchmark, Skip, series
from asv_cuda.api.device_function import Checked
from asv_cuda.measuring import device
from asv_cuda.measuring.chain import build, reductions, workload
from asv_cuda.measuring.chain.formats import FORMATS
from asv_cuda.measuring.chain.timing import Chain

from ._reductions import DTYPES, IMPLS, NARROW_DTYPES, NARROW_WIDTHS, OPS, Function, Reduction, why_skipped

PEERS = {"impl": ["cub", "cg"]}


@functools.cache  # Both series of a case use it.
def chain_of(case: Reduction, impl: str) -> Checked:
    if reason := why_skipped(case, impl, arch := device.arch()):
        raise Skip(reason)
    return Function(case, impl, upcoming=[("cub", arch), ("cg", arch)]).checked(
        reductions.REFERENCES[case.op],
        inputs=reductions.inputs(*case),
        width=case.width,
        first_lane_only=impl == "cub",
    )


class _Chained(GpuBenchmark):
    timeout = 600  # The first case may have to compile.
    chain: Checked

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
        # Not a DeviceFunction, which would refuse a chain that holds no work.
        steps = {name: build.Step(f"timing::Words<{FORMATS[name].cpp_type}>", "x") for name in self.params[0]}
        kernel = build.catalogue(build.HEADERS / "chain.cuh", steps, device.arch()).kernel(dtype)
        self.chain = Chain(kernel, workload.of(FORMATS[dtype], np.copy, None, 32))

    @series(unit="seconds", version="1", limit=0.01, control=True)
    def track_throughput(self, dtype: str) -> float:
        return self.chain.throughput()

    @series(unit="cycles", version="1", limit=0.01, control=True)
    def track_latency(self, dtype: str) -> float:
        return self.chain.latency()
