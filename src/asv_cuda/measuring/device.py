"""Load kernels on the current GPU, wait for it with a deadline, and time it with events."""

import ctypes
import functools
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..errors import DeviceHang
from ..toolchain.unit import Unit

DEADLINE = 5.0
ONE = (1,)
_PORTABLE_AND_MAPPED = 3
_NOT_READY = 600
_ATTEMPTS = 3


def current() -> int:
    return cupy.cuda.runtime.getDevice()


def properties() -> dict[str, Any]:
    return _properties(current())


def arch() -> str:
    capability = 10 * properties()["major"] + properties()["minor"]
    # From Blackwell on, CUB's fastest paths need the architecture-specific target.
    return f"sm_{capability}{'a' if capability >= 100 else ''}"


def load(cubin: Path, name: str) -> cupy.RawKernel:
    """A kernel from our own cache. CuPy's compiler would ignore edits to headers, and flush denormals."""
    return _function(cubin, name, current())


def kernel(source: Path, name: str) -> cupy.RawKernel:
    """An `extern "C"` kernel of a .cu file."""
    return load(cubin(source, arch()), name)


@functools.cache
def cubin(source: Path, target: str) -> Path:
    return Unit.of_file(source, target).cubin()


def wait(work: cupy.cuda.Stream | cupy.cuda.Event | None = None) -> None:
    """Synchronise, by default with the current stream, and with a deadline."""
    work = work or cupy.cuda.get_current_stream()
    runtime = cupy.cuda.runtime
    # Not `work.done`, which is False for ever after a fault, and so would report one as a hang.
    query = runtime.eventQuery if isinstance(work, cupy.cuda.Event) else runtime.streamQuery
    give_up, is_late = time.monotonic() + DEADLINE, False
    while status := query(work.ptr):
        if status != _NOT_READY:
            raise runtime.CUDARuntimeError(status)
        if is_late:
            raise DeviceHang(
                f"The GPU was still busy after {DEADLINE:g} s. Look for a kernel that never ends."
            )
        is_late = time.monotonic() > give_up  # One more look, in case it was the host that stalled.


def drain() -> None:
    """Wait for every stream. That cannot be polled, so its deadline is the case's own timeout."""
    cupy.cuda.runtime.deviceSynchronize()


def own_stream() -> cupy.cuda.Stream:
    """One that no code under test uses, and that waits for no other."""
    return _own_stream(current())


def peak_bandwidth() -> float:
    """Bytes a second, from the memory's clock and the width of its bus. Data moves on both edges."""
    attributes = cupy.cuda.Device().attributes
    return 2 * 1e3 * attributes["MemoryClockRate"] * attributes["GlobalMemoryBusWidth"] / 8


def fetch(array: cupy.ndarray) -> NDArray[Any]:
    wait()  # A copy would wait too, but for ever.
    return array.get()


def filled(shape: int | tuple[int, ...], dtype: DTypeLike, byte: int = 0) -> cupy.ndarray:
    """A new array, set without a kernel that CuPy would have to compile or load."""
    array = cupy.empty(shape, dtype)
    array.data.memset_async(byte, array.nbytes)
    return array


def duration(launch: Callable[[], object], lead: Callable[[], object] | None = None) -> float:
    """The device's seconds for one launch. `lead`, or another such launch, runs while the host queues it.

    If the lead ended first, the time may hold a wait for the host, so it is taken again.
    """
    before, after, seconds = cupy.cuda.Event(), cupy.cuda.Event(), list[float]()
    for _ in range(_ATTEMPTS):
        (lead or launch)()
        before.record()
        launch()
        after.record()
        was_late = before.done
        wait()
        seconds.append(cupy.cuda.get_elapsed_time(before, after) / 1e3)
        if not was_late:
            break
    return min(seconds)


class Mapped:
    """Pinned host memory, which the host and every GPU reach at the same address."""

    def __init__(self, size: int) -> None:
        self._memory = cupy.cuda.pinned_memory.PinnedMemory(size, _PORTABLE_AND_MAPPED)
        self.ptr: int = self._memory.ptr
        self.words = memoryview((ctypes.c_char * size).from_address(self.ptr)).cast("B").cast("I")

    @property
    def argument(self) -> np.uint64:
        return np.uint64(self.ptr)


@functools.cache
def _properties(ordinal: int) -> dict[str, Any]:
    return cupy.cuda.runtime.getDeviceProperties(ordinal)


@functools.cache
def _own_stream(ordinal: int) -> cupy.cuda.Stream:
    return cupy.cuda.Stream(non_blocking=True)


@functools.cache
def _function(cubin: Path, name: str, ordinal: int) -> cupy.RawKernel:
    return _module(cubin, ordinal).get_function(name)


@functools.cache
def _module(path: Path, ordinal: int) -> cupy.RawModule:
    return cupy.RawModule(path=str(path))
