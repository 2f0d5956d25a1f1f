"""What a suite measures with. CuPy is imported only when the GPU is used, since codegen rounds need none."""

from .calls import device_time, launch_cost
from .checking import check
from .device_function import DeviceFunction
from .kernel import Kernel
from .memory import peak_memory
from .sources import committed
from .traced import gpu_time

__all__ = [
    "DeviceFunction",
    "Kernel",
    "check",
    "committed",
    "device_time",
    "gpu_time",
    "launch_cost",
    "peak_memory",
]
