"""How fast is a device function?"""

from asv_cuda import DeviceFunction, GpuBenchmark, committed, series


class WarpScan(GpuBenchmark):
    params = [["I32", "F32"]]
    param_names = ["dtype"]

    def prepare(self, dtype: str) -> None:
        function = DeviceFunction(committed("kernels/warp_scan.cuh"), "warp_scan(x)", dtype)
        self.scan = function.checked(lambda x: x.cumsum(axis=-1))

    @series(unit="seconds", version="1", limit=0.01)
    def track_throughput(self, dtype: str) -> float:
        return self.scan.throughput()

    @series(unit="cycles", version="1", limit=0.01)
    def track_latency(self, dtype: str) -> float:
        return self.scan.latency()
