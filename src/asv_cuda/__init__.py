"""The instrument: how asv-cuda measures. docs/your-kernels.md describes these names."""

import importlib
from typing import TYPE_CHECKING

from .errors import Skip

if TYPE_CHECKING:
    from .api import DeviceFunction, Kernel, check, committed, device_time, gpu_time, launch_cost, peak_memory
    from .benchmark import GpuBenchmark, series

__all__ = [
    "DeviceFunction",
    "GpuBenchmark",
    "Kernel",
    "Skip",
    "check",
    "committed",
    "device_time",
    "gpu_time",
    "launch_cost",
    "peak_memory",
    "series",
]


def __getattr__(name: str) -> object:
    """Late, since the compiler's and the installer's processes should not wait for these imports."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "benchmark" if name in ("GpuBenchmark", "series") else "api"
    return getattr(importlib.import_module(f"{__name__}.{module}"), name)
