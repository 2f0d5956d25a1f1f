"""Launch a CuPy kernel at close to the driver's own cost, by packing its arguments once."""

import ctypes
import functools
import operator
import struct
from collections.abc import Sequence
from typing import Any

import cupy
import numpy as np

from . import _driver
from ._driver import LaunchError

__all__ = ["BoundKernel", "LaunchError"]

_pack_pointer = struct.Struct("P").pack
# Python's own numbers have the sizes that RawKernel gives them.
_PYTHON_SCALARS = {bool: np.bool_, int: np.int64, float: np.float64, complex: np.complex128}


class BoundKernel:
    """A `cupy.RawKernel` with its grid, block, arguments and stream. Call it to launch.

    Arguments are CuPy arrays or memory pointers, None for a null pointer, scalars, and NumPy structs.
    The stream, by default the one that is current now, is fixed: to capture a graph, capture that stream.
    """

    __slots__ = ("_arguments", "_device", "_kernel", "_launch", "_slots", "_stream")

    def __init__(
        self,
        kernel: cupy.RawKernel,
        grid: Sequence[int],
        block: Sequence[int],
        args: Sequence[Any] = (),
        *,
        stream: cupy.cuda.Stream | None = None,
        shared_mem: int = 0,
    ) -> None:
        # The driver holds only addresses, so the kernel, the stream and the arrays are kept alive here.
        self._kernel = kernel
        self._stream = cupy.cuda.get_current_stream() if stream is None else stream
        self._arguments = list(args)
        self._device = cupy.cuda.runtime.getDevice()

        if not 0 <= shared_mem < 2**32:
            raise ValueError(f"shared_mem is {shared_mem}. It must be a number of bytes that fits 32 bits.")
        config = _driver.LaunchConfig(
            _extent("grid", grid), _extent("block", block), shared_mem, self._stream.ptr
        )
        if kernel.enable_cooperative_groups:
            config.make_cooperative()

        function = kernel.kernel.ptr
        sizes = _driver.parameter_sizes(function, kernel.name)
        if len(sizes) != len(args):
            raise TypeError(f"{kernel.name} takes {len(sizes)} arguments, and {len(args)} were given.")
        buffers = [ctypes.create_string_buffer(size) for size in sizes]
        self._slots = [memoryview(buffer).cast("B") for buffer in buffers]
        for index, value in enumerate(args):
            self.set_arg(index, value)

        addresses = (ctypes.c_void_p * len(buffers))(*map(ctypes.addressof, buffers))
        # With no argtypes, and references that are ready-made, ctypes has nothing to convert on a call.
        self._launch = functools.partial(
            _driver.library().cuLaunchKernelEx,
            ctypes.byref(config),
            ctypes.c_void_p.from_param(function),
            ctypes.byref(addresses) if buffers else None,
            None,
        )

    def __call__(self) -> None:
        if status := self._launch():
            raise _driver.error(status, self._kernel.name)

    def set_arg(self, index: int, value: Any) -> None:
        """Change one argument for later launches. A value that is refused changes nothing."""
        if not -len(self._slots) <= index < len(self._slots):
            raise IndexError(f"{self._kernel.name} takes {len(self._slots)} arguments, so it has no {index}.")
        slot, packed = self._slots[index], self._pack(index, value)
        if len(packed) != len(slot):
            raise TypeError(
                f"Argument {index} of {self._kernel.name} has {len(slot)} bytes, and this "
                f"{type(value).__name__} has {len(packed)}. "
                "Give a scalar as the NumPy type that fits, such as numpy.int32(n)."
            )
        slot[:] = packed
        self._arguments[index] = value

    def _pack(self, index: int, value: Any) -> bytes:
        if isinstance(value, np.generic | np.ndarray):
            if value.size == 1 and not value.dtype.hasobject and value.dtype.isnative:
                return value.tobytes()
        elif isinstance(value, cupy.ndarray | cupy.cuda.MemoryPointer):
            memory = value.data if isinstance(value, cupy.ndarray) else value
            if memory.ptr and memory.device_id != self._device:
                raise ValueError(
                    f"Argument {index} of {self._kernel.name} is on GPU {memory.device_id}, and the kernel on "
                    f"GPU {self._device}. Copy it there, or give its address as numpy.uintp."
                )
            return _pack_pointer(memory.ptr)
        elif value is None:
            return _pack_pointer(0)
        elif type(value) in _PYTHON_SCALARS:
            return _PYTHON_SCALARS[type(value)](value).tobytes()
        raise TypeError(
            f"Argument {index} of {self._kernel.name} cannot be this {type(value).__name__}. "
            "Give a CuPy array, a scalar, or a NumPy struct of one element."
        )


def _extent(name: str, sizes: Sequence[int]) -> tuple[int, ...]:
    if not 1 <= len(sizes) <= 3 or not all(0 < size < 2**32 for size in sizes):
        raise ValueError(f"{name} is {sizes}. It must be one to three positive sizes that fit 32 bits.")
    return (*map(operator.index, sizes), 1, 1)[:3]
