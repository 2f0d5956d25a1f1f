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

from .tasks import Task
from .ways import BLOCK, Way


class Timed:
    def __init__(self, task: Task, count: int, index_type: DTypeLike = np.int32) -> None:
        rows, expected = task.sample
        self._task, self._rows = task, _repeated(rows[:count], count)
        self._expected = [each if each is None else each[:count] for each in expected]
        self._results = [
            None if each is None else device.filled((count, *each.shape[1:]), dtype, 0xFF)
            for each, dtype in zip(expected, (np.float32, index_type), strict=True)
        ]
        self._call: Callable[[], object]

    @classmethod
    def of_kernel(cls, task: Task, count: int, way: Way, compiled: CompiledKernel) -> "Timed":
        timed, kernel = cls(task, count), device.load(compiled.cubin, compiled.name)
        grid = (count // way.rows_in_block,)
        timed._call = functools.partial(kernel, grid, (BLOCK,), (timed._rows, *timed._results))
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
        timed = cls(task, count, np.int64)
        arrays = [
            each if each is None else torch.from_dlpack(each) for each in (timed._rows, *timed._results)
        ]
        timed._call = functools.partial(task.in_torch, torch, *arrays)
        return timed

    def seconds(self) -> float:
        return quick_gpu_time(self._call, self._verify).seconds

    def _verify(self) -> None:
        for result, expected in zip(self._results, self._expected, strict=True):
            if expected is not None:
                repeats = device.fetch(result).reshape(-1, *expected.shape)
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
