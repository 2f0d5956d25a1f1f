"""What does each stage of a launch cost? docs/launch.md has the timeline.

A host time is shown, and the ratio beside it is gated.
"""

from asv_cuda import GpuBenchmark, launch_cost, series
from asv_cuda.api.calls import LaunchCost
from asv_cuda.measuring import device, paired
from asv_cuda.measuring.launch import first, paths, queued
from asv_cuda.measuring.launch.loops import PythonLoop, Stage

from ._launches import (
    ARGS,
    CONTROLS,
    FRESH,
    PATHS,
    alternate,
    control_launch,
    empty_kernel,
    empty_launch,
    proven,
)

shown = series(unit="seconds", version="2", limit=None)
gated = series(unit="x control-launch-1", version="2", limit=0.03)

# Launches a batch, and pairs of batches.
SIZES = {Stage.SYNC: (1, 400), Stage.ASYNC: (39, 70)}


class _EmptyKernel(GpuBenchmark):
    """The control is the instrument's own empty kernel, with as many arguments, by the nearest path."""

    param_names = ["path", "args"]

    def prepare(self, path: str, args: int) -> None:
        self.case = path, args
        self.loops = empty_launch(path, args), control_launch(path, args)

    def measured(self, stage: Stage) -> paired.Paired:
        launches, pairs = SIZES[stage]
        return paired.shared(
            (stage, self.case), lambda: alternate(*self.loops, stage, launches=launches, pairs=pairs)
        )


class Launch(_EmptyKernel):
    params = [[*PATHS, FRESH], ARGS]

    def enqueue(self) -> LaunchCost:
        subject, control = self.loops
        return paired.shared(self.case, lambda: launch_cost(subject, control=control))

    @shown
    def track_enqueue(self, path: str, args: int) -> float:
        """The host's time in the call."""
        return self.enqueue().seconds

    @gated
    def track_enqueue_ratio(self, path: str, args: int) -> float:
        return self.enqueue().ratio

    @shown
    def track_sync(self, path: str, args: int) -> float:
        """Launch and synchronise."""
        return self.measured(Stage.SYNC).seconds

    @gated
    def track_sync_ratio(self, path: str, args: int) -> float:
        return self.measured(Stage.SYNC).ratio


class Async(_EmptyKernel):
    params = [PATHS, [0]]  # Its batches are long, and arguments add to it only what they add to enqueue.

    @shown
    def track_async(self, path: str, args: int) -> float:
        """Many launches and one final synchronise, per launch."""
        return self.measured(Stage.ASYNC).seconds

    @gated
    def track_async_ratio(self, path: str, args: int) -> float:
        return self.measured(Stage.ASYNC).ratio


class Overhead(GpuBenchmark):
    """Enqueue against `native`. That control is outside CuPy, so this is where a slower CuPy shows."""

    params = [[*PATHS[1:], FRESH], ARGS]
    param_names = ["path", "args"]

    def prepare(self, path: str, args: int) -> None:
        self.loops = empty_launch(path, args), empty_launch("native", args)

    @series(unit="x native", version="2", limit=None)
    def track_enqueue_ratio(self, path: str, args: int) -> float:
        return alternate(*self.loops, Stage.ENQUEUE, launches=5, pairs=80).ratio


class Start(GpuBenchmark):
    """From the call until the host sees the kernel's write to mapped memory."""

    params = [PATHS]
    param_names = ["path"]

    def prepare(self, path: str) -> None:
        self.loops = paths.announcing(proven(path)), paths.announcing(CONTROLS[path])

    def measured(self, path: str) -> paired.Paired:
        return paired.shared(
            ("start", path), lambda: alternate(*self.loops, Stage.START, launches=1, pairs=400)
        )

    @shown
    def track_start(self, path: str) -> float:
        return self.measured(path).seconds

    @gated
    def track_start_ratio(self, path: str) -> float:
        return self.measured(path).ratio


class Tail(GpuBenchmark):
    """The 99th percentile of single enqueues."""

    params = [PATHS]
    param_names = ["path"]

    def prepare(self, path: str) -> None:
        self.loops = empty_launch(path, 0), control_launch(path, 0)

    def measured(self, path: str) -> paired.Paired:
        return paired.shared(
            ("tail", path), lambda: alternate(*self.loops, Stage.ENQUEUE, launches=15, pairs=48)
        )

    @series(unit="seconds", version="1", limit=None)
    def track_p99(self, path: str) -> float:
        return self.measured(path).tail

    @series(unit="x control-launch-1", version="1", limit=None)
    def track_p99_ratio(self, path: str) -> float:
        return self.measured(path).tail_ratio


class Gap(GpuBenchmark):
    """From one empty kernel to the next on the device, when the host has queued them all."""

    def prepare(self) -> None:
        self.work = queued.back_to_back(device.load(*empty_kernel(0)), queued.KERNELS)

    # It is steady within a process, but differs by 5% from one to the next.
    @series(unit="seconds", version="1", limit=None)
    def track_stream(self) -> float:
        return queued.seconds_once_queued(self.work) / queued.KERNELS

    @series(unit="seconds", version="1", limit=0.01)
    def track_graph(self) -> float:
        return queued.seconds_once_queued(queued.captured(self.work).launch) / queued.KERNELS


class Graph(GpuBenchmark):
    """The host's time to launch a graph of 100 empty kernels. The control is a graph of the instrument's."""

    def prepare(self) -> None:
        kernels = device.load(*empty_kernel(0)), device.kernel(paths.CONTROLS, "control_0")
        subject, control = (PythonLoop(queued.captured(queued.back_to_back(k, 100)).launch) for k in kernels)
        self.loops = subject, control

    def measured(self) -> paired.Paired:
        return paired.shared("graph", lambda: alternate(*self.loops, Stage.ENQUEUE, launches=1, pairs=150))

    @series(unit="seconds", version="1", limit=None)
    def track_enqueue(self) -> float:
        return self.measured().median_seconds

    @series(unit="x control-graph-1", version="1", limit=0.03)
    def track_enqueue_ratio(self) -> float:
        return self.measured().median_ratio


class First(GpuBenchmark):
    """Load a compiled module, launch from it and synchronise. The control is the instrument's module."""

    def prepare(self) -> None:
        control = device.cubin(paths.CONTROLS, device.arch())
        self.batches = first.load_and_launch(*empty_kernel(0)), first.load_and_launch(control, "control_0")

    def measured(self) -> paired.Paired:
        return paired.shared("first", lambda: paired.alternate(*self.batches, pairs=40))

    @series(unit="seconds", version="1", limit=None)
    def track_first(self) -> float:
        return self.measured().median_seconds

    @series(unit="x control-module-1", version="1", limit=0.03)
    def track_first_ratio(self) -> float:
        return self.measured().median_ratio
