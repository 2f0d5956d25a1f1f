"""What does a whole kernel cost: on the device, and to launch?"""

import functools

import cupy
import numpy as np

from asv_cuda import GpuBenchmark, Kernel, check, committed, device_time, launch_cost, series

COUNT = 1 << 21


class Scale(GpuBenchmark):
    def prepare(self) -> None:
        kernel = Kernel(committed("kernels/scale.cu"), "scale").load()
        x, y = np.arange(COUNT, dtype=np.float32), cupy.zeros(COUNT, np.float32)
        arguments = cupy.asarray(x), np.float32(2), y, np.int32(COUNT)
        self.launch = functools.partial(kernel, (1024,), (256,), arguments)
        self.launch()
        check(y, 2 * x)

    @series(unit="seconds", version="1", limit=0.05)
    def track_warm(self) -> float:
        return device_time(self.launch)

    @series(unit="seconds", version="1", limit=0.05)
    def track_flushed(self) -> float:
        return device_time(self.launch, flush_l2=True)

    @series(unit="seconds", version="1", limit=None)
    def track_enqueue(self) -> float:
        return launch_cost(self.launch).seconds

    @series(unit="x control-launch-1", version="1", limit=0.05)
    def track_enqueue_ratio(self) -> float:
        return launch_cost(self.launch).ratio
