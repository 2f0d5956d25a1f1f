"""Does a faster reduction make a whole kernel faster? docs/warp-reduce.md says what each kernel does."""

import functools

from asv_cuda import GpuBenchmark, Skip, series
from asv_cuda.measuring import device
from asv_cuda.toolchain.catalogue import Catalogue

from ._whole.tasks import LOADS, TASKS
from ._whole.timing import Timed
from ._whole.ways import catalogue, ways_of


@functools.cache
def _catalogue(impl: str) -> Catalogue:
    return catalogue(impl, ways_of(impl).values(), device.arch())


def timed(kernel: str, load: str, impl: str) -> Timed:
    if impl == "torch":
        return Timed.of_torch(TASKS[kernel], TASKS[kernel].rows[load])
    if not (way := ways_of(impl).get((kernel, load))):
        raise Skip("this commit has no router" if impl == "tuned" else "it has no such kernel")
    compiled = _catalogue(impl).kernel(way.name, upcoming=[_catalogue("cub_plain")] if impl == "cub" else [])
    return Timed.of_kernel(TASKS[kernel], TASKS[kernel].rows[load], way, compiled)


class Ours(GpuBenchmark):
    params = [list(TASKS), LOADS]
    param_names = ["kernel", "load"]
    timeout = 600  # The first case may have to compile.

    def prepare(self, kernel: str, load: str) -> None:
        self.timed = timed(kernel, load, "tuned")

    @series(unit="seconds", version="3", limit=0.03)  # The shortest differ by 0.7% between processes.
    def track_time(self, kernel: str, load: str) -> float:
        return self.timed.seconds()


class Peer(GpuBenchmark):
    """CUB at its fastest and as documented, PyTorch, and the top k of TensorRT-LLM that FlashInfer ships."""

    params = [["cub", "cub_plain", "torch", "flashinfer"], list(TASKS), LOADS]
    param_names = ["impl", "kernel", "load"]
    timeout = 600

    def prepare(self, impl: str, kernel: str, load: str) -> None:
        self.timed = timed(kernel, load, impl)

    @series(unit="seconds", version="3", limit=None, control=True)
    def track_time(self, impl: str, kernel: str, load: str) -> float:
        return self.timed.seconds()

    vars(track_time)["once_a_run"] = True  # To import PyTorch at every commit would take seconds.
