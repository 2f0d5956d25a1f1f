"""The timed loops: one in Python for any callable, and its twin in C. Both use the default stream.

A synchronise inside a timed loop cannot be polled, so its deadline is the case's own timeout.
"""

import ctypes
import enum
import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

import cupy

from ...errors import DeviceHang
from ...machine import driver
from ...toolchain import host_c
from .. import device

_NEVER_STARTED = -1
_POLLS = range(10_000)


class Stage(enum.IntEnum):
    """In the order of native.c."""

    ENQUEUE = 0
    SYNC = 1
    ASYNC = 2
    START = 3


class Loop(Protocol):
    def batch(self, stage: Stage, count: int) -> Sequence[float]:
        """Synchronise, then launch `count` times, or once for START. See `paired.Batch`."""


@functools.cache
def started_flag() -> device.Mapped:
    """What a kernel sets, in the START stage, to say that it is running."""
    return device.Mapped(4)


class PythonLoop:
    def __init__(self, call: Callable[[], object]) -> None:
        self._call = call

    def batch(self, stage: Stage, count: int) -> Sequence[float]:
        call, synchronise, now = self._call, cupy.cuda.runtime.deviceSynchronize, perf_counter
        synchronise()
        if stage is Stage.START:
            return self._until_running()
        stamps, places = [0.0] * (count + 1), range(1, count + 1)
        if stage is Stage.SYNC:
            stamps[0] = now()
            for place in places:
                call()
                synchronise()
                stamps[place] = now()
        else:
            stamps[0] = now()
            for place in places:
                call()
                stamps[place] = now()
            if stage is Stage.ASYNC:
                synchronise()
                stamps[-1] = now()
        return stamps

    def _until_running(self) -> Sequence[float]:
        call, flag = self._call, started_flag().words
        flag[0] = 0
        began = perf_counter()
        call()
        while True:
            for _ in _POLLS:
                if flag[0]:
                    return began, perf_counter()
            if perf_counter() - began > device.DEADLINE and not flag[0]:
                raise _never_started()


class Parameters:
    """Arrays and NumPy scalars, as the driver takes them."""

    def __init__(self, args: Sequence[Any]) -> None:
        self._args = args
        raw = [
            arg.data.ptr.to_bytes(8, "little") if isinstance(arg, cupy.ndarray) else arg.tobytes()
            for arg in args
        ]
        self._buffers = [ctypes.create_string_buffer(value) for value in raw]
        self.addresses = (ctypes.c_void_p * len(raw))(*map(ctypes.addressof, self._buffers))


class _Launch(ctypes.Structure):
    _fields_ = [
        *(
            (name, ctypes.c_void_p)
            for name in ("launch_kernel", "synchronize", "function", "parameters", "flag")
        ),
        ("deadline", ctypes.c_double),
    ]


class NativeLoop:
    def __init__(self, kernel: cupy.RawKernel, args: Sequence[Any]) -> None:
        self._batch = host_c.library(Path(__file__).with_name("native.c")).batch
        self._parameters = Parameters(args)
        self._launch = _Launch(
            driver.address("cuLaunchKernel"),
            driver.address("cuCtxSynchronize"),
            kernel.kernel.ptr,
            ctypes.addressof(self._parameters.addresses),
            started_flag().ptr,
            device.DEADLINE,
        )

    def batch(self, stage: Stage, count: int) -> Sequence[float]:
        stamps = (ctypes.c_double * (count + 1))()
        status = self._batch(ctypes.byref(self._launch), int(stage), count, stamps)
        if status == _NEVER_STARTED:
            raise _never_started()
        driver.check(status, "The launch")
        return stamps[:]


def _never_started() -> DeviceHang:
    return DeviceHang(f"A kernel had not started {device.DEADLINE:g} s after its launch. Is the GPU in use?")
