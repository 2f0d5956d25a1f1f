"""This process's hold on the GPU: opening it, keeping it warm, and the conditions that it measured under."""

import functools
import time

import cupy
import pynvml

from ..errors import DeviceHang, MachineFault
from ..machine import driver, gpus
from ..machine.watch import Conditions, Watch
from . import device
from .clocks import audit, timers

_IDLE = 0.25
_WARM_UP = 0.02


class _Session:
    def __init__(self) -> None:
        try:
            cupy.cuda.runtime.free(0)  # creates the context
            driver.call("cuInit", 0)
            self.watch = Watch(gpus.describe(device.current()).uuid)
        except (RuntimeError, OSError, pynvml.NVMLError) as error:
            raise MachineFault(f"The GPU is unusable: {error}. Run `asv-cuda doctor`.") from None
        self.audit = audit.run()  # long enough to be the first warm-up too
        self.last_busy = time.monotonic()


@functools.cache
def start() -> _Session:
    return _Session()


def is_started() -> bool:
    return start.cache_info().currsize > 0


def settle() -> None:
    """Bring the clocks back up after a pause, such as a compilation, and leave the GPU idle."""
    session = start()
    if time.monotonic() - session.last_busy > _IDLE:
        timers.spin(_WARM_UP)
    device.wait()
    session.last_busy = time.monotonic()


def is_sound() -> bool:
    """Whether the context survived a failed case."""
    try:
        timers.spin(0)
    except (RuntimeError, DeviceHang):
        return False
    return True


def conditions() -> Conditions:
    session = start()
    session.watch.look()
    return {
        "clock_hz": round(session.audit.timers.clock_hz),
        "clock_faults": session.audit.faults,
        "throttling": session.watch.throttling,
        "other_processes": session.watch.other_processes,
    }
