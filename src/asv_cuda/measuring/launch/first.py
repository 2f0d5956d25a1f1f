"""The first launch of a kernel that is compiled but not yet loaded."""

import ctypes
from pathlib import Path
from time import perf_counter

from ...machine import driver
from ..paired import Batch


def load_and_launch(cubin: Path, name: str) -> Batch:
    """From a cubin in memory to the end of its kernel, which takes no arguments. Each call loads anew."""
    image, symbol = cubin.read_bytes(), name.encode()

    def batch() -> tuple[float, float]:
        module, function = ctypes.c_void_p(), ctypes.c_void_p()
        began = perf_counter()
        driver.call("cuModuleLoadData", ctypes.byref(module), image)
        driver.call("cuModuleGetFunction", ctypes.byref(function), module, symbol)
        driver.call("cuLaunchKernel", function, 1, 1, 1, 1, 1, 1, 0, None, None, None)
        driver.call("cuCtxSynchronize")
        ended = perf_counter()
        driver.call("cuModuleUnload", module)
        return began, ended

    return batch
