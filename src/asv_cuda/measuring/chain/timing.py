"""Run a chain on the GPU, check the very launch that was timed, and give the cost of one step."""

import dataclasses
import functools
import statistics
from pathlib import Path

import cupy
import numpy as np

from ...errors import WrongResult
from ...toolchain.catalogue import CompiledKernel
from .. import device
from ..comparing import ROUNDING, compare
from .build import BLOCK, UNROLL
from .formats import Array
from .workload import Workload

WARP = 32
LATENCY_TRIPS = 64
# A launch, with the kernel's prologue and epilogue, takes 5 to 10 µs: well under 1% of this.
THROUGHPUT_SECONDS = 2e-3
# The schedulers favour some warps, so a wave ends with the GPU part empty. The next wave fills that.
WAVES = 4
_BATCHES = 3
_VERIFY = Path(__file__).with_name("verify.cu")
_NONE_WRONG = 2**32 - 1


class Chain:
    """A loaded timing kernel with its inputs. Building one checks a short run against NumPy."""

    def __init__(
        self,
        compiled: CompiledKernel,
        workload: Workload,
        *,
        first_lane_only: bool = False,
        rtol: float = 0.0,
        atol: float = 0.0,
    ) -> None:
        self._kernel = device.load(compiled.cubin, compiled.name)
        self._workload = workload
        self._lanes = slice(1 if first_lane_only else None)
        self._elapsed = cupy.empty(1, np.uint64)
        self._patterns: dict[int, tuple[Array, cupy.ndarray]] = {}
        if rtol or atol:
            self._adopt_rounding(rtol, atol)
        self._upload(workload.seeds, workload.masks())
        self.cycles(trips=1, threads=len(self._seeds))

    @property
    def filling_threads(self) -> int:
        """A whole number of waves, each as many as the GPU holds at once."""
        blocks = cupy.cuda.driver.occupancyMaxActiveBlocksPerMultiprocessor(self._kernel.kernel.ptr, BLOCK, 0)
        return WAVES * blocks * BLOCK * device.properties()["multiProcessorCount"]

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
        trips = 1
        while (pilot := device.duration(functools.partial(self.launch, results, trips))) < seconds / 16:
            trips *= 4
        return max(1, round(seconds / pilot * (trips + 1)) - 1)

    def seconds(self, trips: int) -> float:
        """The time of one launch that fills the GPU."""
        results = self.new_results(self.filling_threads)
        seconds = device.duration(
            *(functools.partial(self.launch, results, each) for each in (trips, trips // 8))
        )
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

    def _upload(self, seeds: Array, masks: Array) -> None:
        self._seeds, self._masks = (cupy.asarray(self._padded(raw)) for raw in (seeds, masks))

    def _adopt_rounding(self, rtol: float, atol: float) -> None:
        """Check one step on every input that the chain can meet, and expect those very results from now on.

        A chain that went by NumPy's rounding would part from the device's at the first bit fed back.
        """
        form, inputs = self._workload.format, self._workload.inputs()
        seeds = form.encode(inputs)
        self._upload(seeds, np.zeros_like(seeds))  # With nothing fed back, each step is the first again.
        results = self.new_results(len(self._seeds))
        self.launch(results, trips=1)
        got = form.decode(device.fetch(results)[:, : form.size].reshape(seeds.shape))
        expected = np.broadcast_to(self._workload.reference(inputs), got.shape)
        ours, theirs = (form.as_numbers(each)[..., self._lanes].ravel() for each in (got, expected))
        compare(ours, theirs, rtol, atol)
        self._workload = dataclasses.replace(self._workload, reference=lambda _: got)

    def _padded(self, raw: Array) -> Array:
        """One row of whole words for each thread."""
        form = self._workload.format
        rows = np.zeros((raw.size // form.size, 4 * form.words), np.uint8)
        rows[:, : form.size] = raw.reshape(-1, form.size)
        return rows

    def _pattern(self, trips: int) -> tuple[Array, cupy.ndarray]:
        """The expected bytes, and on the GPU each word of them with the mask of its defined bits."""
        if trips not in self._patterns:
            seeds = self._workload.seeds
            expected = np.broadcast_to(self._workload.expected(self.steps(trips)), seeds.shape)
            defined = np.zeros_like(seeds)
            defined[:, self._lanes] = 0xFF
            pattern = np.stack([self._padded(raw).view(np.uint32) for raw in (expected, defined)], axis=-1)
            self._patterns[trips] = expected, cupy.asarray(pattern)
        return self._patterns[trips]

    def _check(self, results: cupy.ndarray, trips: int) -> None:
        device.wait()  # The upload below would wait for a hung kernel for ever.
        form, (expected, pattern) = self._workload.format, self._pattern(trips)
        words, first_wrong = len(results) * form.words, device.filled(1, np.uint32, 0xFF)
        arguments = results, np.uint32(words), pattern, np.uint32(pattern.size // 2), first_wrong
        device.kernel(_VERIFY, "verify")((-(-words // BLOCK),), (BLOCK,), arguments)
        if (word := device.fetch(first_wrong).item()) != _NONE_WRONG:
            thread, rows = word // form.words, expected.reshape(-1, form.size)
            got, want = form.decode(np.stack([results[thread].get()[: form.size], rows[thread % len(rows)]]))
            raise WrongResult(
                f"The result is wrong: after {self.steps(trips)} steps, lane {thread % WARP} of warp "
                f"{thread // WARP} holds {got.tolist()}, and NumPy gives {want.tolist()}."
                + (ROUNDING if form.precision else "")
            )
