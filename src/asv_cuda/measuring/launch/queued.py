"""What launches cost on the device, with the host out of the way."""

import contextlib
import functools
import statistics
from collections.abc import Callable, Iterator

import cupy
import numpy as np

from ...errors import Problem
from .. import device, turns
from .paths import CONTROLS

# Far fewer than the launch queue holds: were it to fill behind the held stream, the host would block.
KERNELS = 200
HOLD, _PATIENCE = "hold", 2.0


def captured(work: Callable[[], object]) -> cupy.cuda.Graph:
    with cupy.cuda.Stream(non_blocking=True) as stream:
        work()  # Loads the kernels and fills the stream's memory pool, neither of which a capture allows.
        device.wait()
        stream.begin_capture()
        try:
            work()
        finally:
            graph = stream.end_capture()
    return graph


def back_to_back(kernel: cupy.RawKernel, count: int) -> Callable[[], None]:
    def work() -> None:
        for _ in range(count):
            kernel(device.ONE, device.ONE, ())

    return work


@contextlib.contextmanager
def held() -> Iterator[None]:
    """Nothing that the block puts on the current stream starts before the block ends. Then wait for it."""
    flags = _flags()
    flags.words[0] = flags.words[1] = 0
    device.kernel(CONTROLS, HOLD)(device.ONE, device.ONE, (flags.argument, np.uint64(_PATIENCE * 1e9)))
    try:
        yield
    finally:
        flags.words[0] = 1
        device.wait()
    if flags.words[1]:
        raise Problem(
            f"The host took over {_PATIENCE:g} s to queue work behind a held stream. Unset "
            "CUDA_LAUNCH_BLOCKING, and look for a synchronise or a full launch queue. gpu_time takes either."
        )


def each_once_queued(
    work: Callable[[], object], batches: int, before_each: Callable[[], object] | None = None
) -> list[float]:
    """The device's time for each run of `work`, all of which the host has queued before any may start."""
    before, after = cupy.cuda.Event(), cupy.cuda.Event()
    work()  # A lazy load behind the held stream would wait for it, while it waits for the host.
    device.wait()
    seconds = []
    for _ in range(batches):
        if turns.offer():  # The other commit has had the GPU's caches.
            work()
        if before_each:
            before_each()
        with held():
            before.record()
            work()
            after.record()
        seconds.append(cupy.cuda.get_elapsed_time(before, after) / 1e3)
    return seconds


def seconds_once_queued(work: Callable[[], object]) -> float:
    return statistics.median(each_once_queued(work, 7))


@functools.cache
def _flags() -> device.Mapped:
    return device.Mapped(8)
