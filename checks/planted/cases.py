"""The cases that `checks.gate_rates` slows down."""

import functools
import itertools
import json
from collections.abc import Callable
from pathlib import Path

import cupy
import numpy as np

from asv_cuda import GpuBenchmark, Kernel, committed, gpu_time, launch_cost, series
from asv_cuda_kernels.launcher import BoundKernel

SIDE, PERIOD = 8192, 8


def size(name: str) -> int:
    return json.loads(committed("sizes.json").read_text())[name]


@functools.cache
def kernel() -> cupy.RawKernel:
    return Kernel(Path(__file__).with_name("chain.cu"), "chain").load()


def chain(steps: int) -> Callable[[], object]:
    """Its stores reach all of L2. With one warp, its time would move by 1% with where that one line lies."""
    values = cupy.empty((128, 128), np.float32)
    return BoundKernel(kernel(), values.shape[:1], values.shape[1:], (values, np.int32(steps)))


def launcher(extra: int, period: int) -> Callable[[], None]:
    """A launch from Python, where one call in `period` first counts to `extra`."""
    launch, counts = chain(0), itertools.cycle([range(1 + extra), *[range(1)] * (period - 1)])

    def call() -> None:
        for _ in next(counts):
            pass
        launch()

    return call


class Device(GpuBenchmark):
    @series(unit="seconds", version="1", limit=0.003)
    def track_short_kernel(self) -> float:
        return gpu_time(chain(size("steps"))).seconds

    @series(unit="seconds", version="1", limit=0.003)
    def track_gemm(self) -> float:
        """Random numbers hold the card at its power cap."""
        row = cupy.asarray(np.random.default_rng(0).standard_normal(SIDE * 64 + 1).astype(np.float16))
        a, b = cupy.resize(row, (SIDE, size("depth"))), cupy.resize(row, (size("depth"), SIDE))
        return gpu_time(
            functools.partial(cupy.matmul, a, b, out=cupy.empty((SIDE, SIDE), np.float16))
        ).seconds


class Host(GpuBenchmark):
    @series(unit="x plain", version="1", limit=0.03)
    def track_every_call(self) -> float:
        return launch_cost(launcher(size("every_call"), 1), control=launcher(0, 1)).ratio

    @series(unit="x plain", version="1", limit=0.03)
    def track_one_call_in_eight(self) -> float:
        return launch_cost(launcher(size("one_in_eight"), PERIOD), control=launcher(0, PERIOD)).ratio


class Stock:
    @functools.cached_property
    def work(self) -> tuple[Callable[[], object], range]:
        return chain(0), range(size("launches"))

    def time_launches(self) -> None:
        launch, launches = self.work
        for _ in launches:
            launch()
        cupy.cuda.runtime.deviceSynchronize()
