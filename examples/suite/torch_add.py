"""What does the host pay to launch a PyTorch operator?"""

import importlib.util

from asv_cuda import GpuBenchmark, Skip, check, launch_cost, series


class Add(GpuBenchmark):
    def prepare(self) -> None:
        if not importlib.util.find_spec("torch"):
            raise Skip("it needs PyTorch")
        import torch

        self.a = torch.ones(1024, device="cuda")
        check(self.a + self.a, 2)

    @series(unit="x control-launch-1", version="1", limit=0.06)
    def track_enqueue_ratio(self) -> float:
        return launch_cost(lambda: self.a + self.a).ratio
