"""Run a chain on the GPU, check the very launch that was timed, and give the cost of one step."""

import statistics

import cupy
import numpy as np

from ...errors import WrongResult
from ...toolchain.catalogue import CompiledKernel
from .. import device
from .build import BLOCK, UNROLL
from .formats import Array
from .workload import Workload

WARP = 32
_BATCHES = 3
# A launch, with the kernel's prologue and epilogue, takes about 5 µs: well under 1% of this.
THROUGHPUT_SECONDS = 1e-3
_PILOT_TRIPS = 8
LATENCY_TRIPS = 64


class Chain:
    """A loaded timing kernel with its inputs. Building one checks a short run against NumPy."""

    def __init__(
        self, compiled: CompiledKernel, workload: Workload, *, first_lane_only: bool = False
    ) -> None:
        self._kernel = device.load(compiled.cubin, compiled.name)
        self._workload = workload
        self._lanes = slice(1 if first_lane_only else None)
        self._seeds, self._masks = (
            cupy.asarray(self._padded(raw)) for raw in (workload.seeds, workload.masks())
        )
        self._elapsed = cupy.empty(1, np.uint64)
        self.cycles(trips=1, threads=len(self._seeds))

    @property
    def filling_threads(self) -> int:
        """One wave: as many as the GPU holds at once."""
        blocks = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(self._kernel.kernel.ptr, BLOCK, 0)
        return blocks * BLOCK * device.properties()["multiProcessorCount"]

    def throughput(self) -> float:
        """Seconds per warp's step, with the GPU full."""
        trips = self.trips_for(THROUGHPUT_SECONDS)
        return self.seconds(trips) / (self.steps(trips) * self.filling_threads // WARP)

    def latency(self) -> float:
        """Cycles per step, for one warp alone."""
        return statistics.median(self.cycles(LATENCY_TRIPS) for _ in range(_BATCHES)) / (
            LATENCY_TRIPS * UNROLL
        )

    def trips_for(self, seconds: float) -> int:
        """About how many trips keep a full GPU busy that long."""
        results = self.new_results(self.filling_threads)
        pilot = min(device.durations(lambda: self.launch(results, _PILOT_TRIPS), 2))
        return max(_PILOT_TRIPS, round(seconds / pilot * (_PILOT_TRIPS + 1)))

    def seconds(self, trips: int) -> float:
        """The time of one launch that fills the GPU."""
        results = self.new_results(self.filling_threads)
        seconds = statistics.median(device.durations(lambda: self.launch(results, trips), _BATCHES))
        self._check(results, trips)
        return seconds

    def cycles(self, trips: int, threads: int = WARP) -> int:
        """The first warp's cycles for `trips`, without the trip that warms up."""
        results = self.new_results(threads)
        self.launch(results, trips)
        self._check(results, trips)
        return self._elapsed.get().item()

    @staticmethod
    def steps(trips: int) -> int:
        """All that a launch takes, with the trip that warms up."""
        return (trips + 1) * UNROLL

    def new_results(self, threads: int) -> cupy.ndarray:
        # Poisoned, so that a kernel which writes nothing cannot pass on what the last one left.
        return device.filled((threads, self._seeds.shape[1]), np.uint8, 0xA5)

    def launch(self, results: cupy.ndarray, trips: int) -> None:
        block = min(len(results), BLOCK)
        arguments = (
            self._seeds,
            self._masks,
            np.uint32(len(self._seeds)),
            results,
            self._elapsed,
            np.int32(trips),
        )
        self._kernel((len(results) // block,), (block,), arguments)

    def _padded(self, raw: Array) -> Array:
        """One row of whole words for each thread."""
        form = self._workload.format
        rows = np.zeros((raw.size // form.size, 4 * form.words), np.uint8)
        rows[:, : form.size] = raw.reshape(-1, form.size)
        return rows

    def _check(self, results: cupy.ndarray, trips: int) -> None:
        form, seeds = self._workload.format, self._workload.seeds
        expected = np.broadcast_to(self._workload.expected(self.steps(trips)), seeds.shape)
        defined = np.zeros_like(seeds)
        defined[:, self._lanes] = 0xFF
        wanted, care = (self._padded(raw).view(np.uint32) for raw in (expected, defined))
        rows = device.fetch(results)
        for first, repeats in _whole_repeats(rows.view(np.uint32), len(wanted)):
            count = repeats.shape[1]
            wrong = (repeats ^ wanted[:count]) & care[:count]
            if wrong.any():
                repeat, row, _ = np.argwhere(wrong)[0]
                thread = first + repeat * count + row
                got, want = (
                    form.decode(raw[None, : form.size])[0] for raw in (rows[thread], wanted[row].view("u1"))
                )
                raise WrongResult(
                    f"The result is wrong: after {self.steps(trips)} steps, lane {thread % WARP} of warp "
                    f"{thread // WARP} holds {got.tolist()}, and NumPy gives {want.tolist()}."
                )


def _whole_repeats(rows: Array, period: int) -> list[tuple[int, Array]]:
    """Rows as [repeat, row, word], and then the part repeat at the end, each after its first row's index."""
    whole = len(rows) // period * period
    return [(0, rows[:whole].reshape(-1, period, rows.shape[1])), (whole, rows[None, whole:])]
