"""A Triton kernel on PyTorch's tensors: its time on the device, and its cost to launch."""

import importlib.util

from asv_cuda import GpuBenchmark, Skip, check, gpu_time, launch_cost, series

ROWS, WIDTH = 4096, 1024


class Softmax(GpuBenchmark):
    timeout = 300  # Triton may have to compile.

    def prepare(self) -> None:
        if not all(map(importlib.util.find_spec, ("torch", "triton"))):
            raise Skip("it needs PyTorch and Triton")
        import torch

        from .kernels.softmax import nothing, softmax

        x = torch.randn(ROWS, WIDTH, generator=torch.Generator().manual_seed(0))
        arguments = x.cuda(), (y := torch.zeros(ROWS, WIDTH, device="cuda")), WIDTH
        self.launch = lambda: softmax[(ROWS,)](*arguments)
        self.control = lambda: nothing[(1,)](*arguments)
        self.verify = lambda: check(y, x.softmax(dim=1), rtol=1e-4)
        self.launch()
        self.verify()

    @series(unit="seconds", version="2", limit=0.03)
    def track_flushed(self) -> float:
        return gpu_time(self.launch, flush_l2=True, verify=self.verify).seconds

    @series(unit="x empty-triton-1", version="1", limit=0.05)
    def track_enqueue_ratio(self) -> float:
        return launch_cost(self.launch, control=self.control).ratio
