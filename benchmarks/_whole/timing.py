"""Put a whole kernel's arrays on the GPU, and time a call whose results are checked."""

import functools
from collections.abc import Callable
from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from asv_cuda import Skip, check
from asv_cuda.api.traced import quick_gpu_time
from asv_cuda.errors import WrongResult
from asv_cuda.measuring import device
from asv_cuda.toolchain.catalogue import CompiledKernel

from .tasks import BIAS, Task, stored
from .ways import Way


class Timed:
    def __init__(self, task: Task, count: int, index_type: DTypeLike = np.int32) -> None:
        rows, (values, indices) = task.sample
        self._task, self._sample = task, rows[:count]
        self._rows, self._bias = _repeated(stored(self._sample, task.row_type), count), cupy.asarray(BIAS)
        self._expected = [
            None if values is None else stored(values[:count], task.value_type),
            None if indices is None else indices[:count],
        ]
        types = np.int16 if task.value_type == "BF16" else np.float32, index_type
        self._results = [
            None if expected is None else device.filled((count, *expected.shape[1:]), dtype, 0xFF)
            for expected, dtype in zip(self._expected, types, strict=True)
        ]
        self.call: Callable[[], object]
        self._orders_ties = True

    @classmethod
    def of_kernel(cls, task: Task, count: int, way: Way, compiled: CompiledKernel) -> "Timed":
        timed, kernel = cls(task, count), device.load(compiled.cubin, compiled.name)
        timed.call = functools.partial(kernel, (count // way.rows_in_block,), (way.threads,), timed._arrays)
        return timed

    @classmethod
    def of_torch(cls, task: Task, count: int) -> "Timed":
        if not task.in_torch:
            raise Skip("PyTorch has no such operator")
        try:
            import torch
        except ImportError:
            raise Skip("PyTorch is not installed") from None
        if not torch.cuda.is_available():
            raise Skip("this PyTorch cannot use the GPU")

        def tensor(array: cupy.ndarray) -> Any:
            shared = torch.from_dlpack(array)
            return shared.view(torch.bfloat16) if array.dtype == np.int16 else shared

        timed = cls(task, count, np.int64)
        tensors = [None if array is None else tensor(array) for array in timed._arrays]
        timed.call, timed._orders_ties = functools.partial(task.in_torch, torch, *tensors), not task.selects
        return timed

    @property
    def moved_bytes(self) -> tuple[int, int]:
        """Read and written."""
        return self._rows.nbytes, sum(result.nbytes for result in self._results if result is not None)

    def seconds(self) -> float:
        return quick_gpu_time(self.call, self._verify).seconds

    @property
    def _arrays(self) -> tuple[cupy.ndarray | None, ...]:
        return self._rows, *self._results, self._bias

    def _verify(self) -> None:
        for result, expected in zip(self._results, self._expected, strict=True):
            if expected is not None:
                repeats = device.fetch(result).reshape(-1, *expected.shape)
                if (
                    result is self._results[1] and not self._orders_ties
                ):  # Any column with that score will do.
                    expected = np.take_along_axis(self._sample, expected, axis=1)
                    repeats = np.take_along_axis(self._sample[None], repeats, axis=2)
                check(repeats[0], expected, rtol=self._task.rtol)
                if (repeats != repeats[0]).any():
                    raise WrongResult("The result is wrong: rows that are the same gave different results.")


def _repeated(rows: NDArray[Any], count: int) -> cupy.ndarray:
    """By copies, since CuPy would have to compile a kernel for `tile`. Both lengths are powers of two."""
    array, filled = cupy.empty((count, rows.shape[1]), rows.dtype), len(rows)
    array[:filled].set(rows)
    while filled < count:
        array[filled:].data.copy_from_device_async(array.data, array[:filled].nbytes)
        filled *= 2
    return array
