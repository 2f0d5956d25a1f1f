"""A device function that rounds in its own way, on inputs from its domain."""

from pathlib import Path

import numpy as np

from asv_cuda import DeviceFunction, GpuBenchmark, series

HEADER = Path(__file__).parent / "kernels/sigmoid.cuh"  # For a file under test, use `committed`.


class Sigmoid(GpuBenchmark):
    def prepare(self) -> None:
        function = DeviceFunction(HEADER, "fast_sigmoid(x)", "F32")
        self.sigmoid = function.checked(
            lambda x: 1 / (1 + np.exp(-x)), inputs=np.linspace(-8, 8, 64), rtol=1e-5
        )

    @series(unit="cycles", version="1", limit=0.01)
    def track_latency(self) -> float:
        return self.sigmoid.latency()
