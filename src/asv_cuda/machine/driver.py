"""The NVIDIA driver's library, called without CuPy."""

import contextlib
import ctypes
import functools
import os
import threading
from pathlib import Path

from ..errors import Problem

_NAME = "libcuda.so.1"
ABSENT = "there is no NVIDIA driver"
REQUIRE = "ASV_CUDA_REQUIRE_GPU"


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL(_NAME)


def is_installed() -> bool:
    """A container may be given the device and not the library. That GPU is unusable, not absent."""
    return bool(_loaded()) or Path("/dev/nvidiactl").exists()


def is_expected() -> bool:
    """Whether being unable to time something is a failure, and not a skip."""
    return is_installed() or os.environ.get(REQUIRE, "") not in ("", "0")


def call(function: str, *args: object) -> None:
    check(getattr(library(), function)(*args), function)


def check(status: int, what: str) -> None:
    if status:
        name = ctypes.c_char_p()
        library().cuGetErrorName(status, ctypes.byref(name))
        raise Problem(f"{what} gave {name.value.decode() if name.value else status}")


def address(function: str) -> ctypes.c_void_p:
    return ctypes.cast(getattr(library(), function), ctypes.c_void_p)


def cuda_version() -> int:
    """The newest CUDA that the driver runs, such as 13000, or 0 if it will not say."""
    version = ctypes.c_int()
    with contextlib.suppress(OSError):
        library().cuDriverGetVersion(ctypes.byref(version))
    return version.value


@functools.cache
def open_early() -> threading.Thread:
    """Create the first GPU's context in the background. That takes as long as importing CuPy does."""

    def retain() -> None:
        with contextlib.suppress(OSError, AttributeError):  # Whoever uses the GPU next reports any fault.
            if not library().cuInit(0):
                library().cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)

    (thread := threading.Thread(target=retain, daemon=True)).start()
    return thread


def is_open() -> bool:
    """Whether this process has a context on the first GPU, whichever library made it."""
    flags, is_active = ctypes.c_uint(), ctypes.c_int()
    if loaded := _loaded():
        loaded.cuDevicePrimaryCtxGetState(0, ctypes.byref(flags), ctypes.byref(is_active))
    return bool(is_active.value)


def drain() -> None:
    """Wait for all of this thread's GPU, if it has used one. The case's own timeout is the deadline."""
    context = ctypes.c_void_p()
    if (loaded := _loaded()) and not loaded.cuCtxGetCurrent(ctypes.byref(context)) and context:
        check(loaded.cuCtxSynchronize(), "Work that was left running on the GPU")


@functools.cache
def _loaded() -> ctypes.CDLL | None:
    """The driver, if there is one. Loading it does not start it."""
    try:
        return library()
    except OSError:
        return None
