"""What does a whole kernel cost: on the device, and to launch?"""

import functools

import cupy
import numpy as np

from asv_cuda import GpuBenchmark, Kernel, check, committed, gpu_time, launch_cost, series

COUNT = 1 << 21


class Scale(GpuBenchmark):
    def prepare(self) -> None:
        kernel = Kernel(committed("kernels/scale.cu"), "scale").load()
        x, y = np.arange(COUNT, dtype=np.float32), cupy.zeros(COUNT, np.float32)
        arguments = cupy.asarray(x), np.float32(2), y, np.int32(COUNT)
        self.launch = functools.partial(kernel, (1024,), (256,), arguments)
        self.verify = functools.partial(check, y, 2 * x)
        self.launch()
        self.verify()

    @series(unit="seconds", version="1", limit=0.02)
    def track_time(self) -> float:
        return gpu_time(self.launch, verify=self.verify).seconds

    @series(unit="GB/s", version="1", limit=0.02)
    def track_bandwidth(self) -> float:
        """From memory, with L2 cold. Each element is read and written."""
        return gpu_time(self.launch, flush_l2=True, verify=self.verify).rate(8 * COUNT) / 1e9

    @series(unit="seconds", version="1", limit=None)
    def track_enqueue(self) -> float:
        return launch_cost(self.launch).seconds

    @series(unit="x control-launch-1", version="1", limit=0.05)
    def track_enqueue_ratio(self) -> float:
        return launch_cost(self.launch).ratio
