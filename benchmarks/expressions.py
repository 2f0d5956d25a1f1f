"""What does the host pay for an array expression, a + b up to a sum with eight leaves, eager and fused?"""

import functools

import cupy
import numpy as np

from asv_cuda import GpuBenchmark, Skip, series
from asv_cuda.errors import WrongResult
from asv_cuda.measuring import device, paired
from asv_cuda.measuring.launch import counts
from asv_cuda.measuring.launch.loops import PythonLoop, Stage

from ._launches import alternate
from ._under_test import module

LENGTH = 1024  # Short, so that the GPU always keeps up with the host.


def control_add(a: cupy.ndarray, b: cupy.ndarray) -> None:
    cupy.add(a, b, out=a)


CONTROLS = {"eager": control_add, "fused": cupy.fuse(control_add)}


class Expression(GpuBenchmark):
    params = [[2, 4, 8], ["eager", "fused"]]
    param_names = ["leaves", "mode"]
    timeout = 120  # CuPy may have to compile.

    def prepare(self, leaves: int, mode: str) -> None:
        expression = module("expressions").EXPRESSIONS.get((leaves, mode))
        if expression is None:
            raise Skip("this commit does not list that expression")
        a, b = np.random.default_rng(0).integers(1, 1000, (2, LENGTH)).astype(np.float32)
        result = cupy.asarray(a)
        expression(result, cupy.asarray(b))
        if not np.array_equal(device.fetch(result), leaves // 2 * (a + b)):
            raise WrongResult(f"The result is wrong: `a` does not hold NumPy's {leaves // 2} * (a + b).")
        # With these, `a` stays as it is, where others would overflow in a hundred calls.
        steady = cupy.asarray(leaves // 2 * b), cupy.asarray((1 - leaves // 2) * b)
        self.call = functools.partial(expression, *steady)
        self.control = functools.partial(CONTROLS[mode], cupy.asarray(a), cupy.asarray(b))
        self.control()

    def measured(self, leaves: int, mode: str) -> paired.Paired:
        loops = PythonLoop(self.call), PythonLoop(self.control)
        return paired.shared((leaves, mode), lambda: alternate(*loops, Stage.ENQUEUE, launches=3, pairs=160))

    @series(unit="seconds", version="2", limit=None)
    def track_enqueue(self, leaves: int, mode: str) -> float:
        return self.measured(leaves, mode).seconds

    @series(unit="x control-add-1", version="2", limit=0.04)  # At 3%, one gate run in 17 is too noisy.
    def track_enqueue_ratio(self, leaves: int, mode: str) -> float:
        return self.measured(leaves, mode).ratio

    @series(unit="kernels", version="1", limit=0, exact=True)
    def track_kernels(self, leaves: int, mode: str) -> float:
        return counts.kernels(self.call)

    @series(unit="allocations", version="1", limit=0, exact=True)
    def track_device_allocations(self, leaves: int, mode: str) -> float:
        return counts.device_allocations(self.call)

    @series(unit="bytes", version="1", limit=0, exact=True)
    def track_host_bytes(self, leaves: int, mode: str) -> float:
        return counts.host_bytes(self.call)
