"""This process's hold on the GPU: opening it, keeping it warm, and the conditions that it measured under."""

import functools
import time

import cupy
import pynvml

from ..errors import DeviceHang, MachineFault
from ..machine import driver, gpus
from ..machine.watch import Conditions, Watch
from ..toolchain import headers
from . import device, turns
from .clocks import audit, timers
from .memory import flushing, usage

ADVICE = "Run `asv-cuda doctor`."
_IDLE = 0.25
_WARM_UP = 0.02
_HEATING, _COOLING, _BRIEF_COOLING = 0.05, 3.0, 0.25  # seconds
_RECOVERED, _MERELY_WARM = 0.995, 0.98  # of the clock's rate


class _Session:
    def __init__(self) -> None:
        try:
            cupy.cuda.runtime.free(0)  # creates the context
            driver.call("cuInit", 0)
            self.watch = Watch(gpus.describe(device.current()))
        except (RuntimeError, OSError, pynvml.NVMLError) as error:
            raise MachineFault(f"The GPU is unusable: {error}. {ADVICE}") from None
        self.audit = audit.run()  # long enough to be the first warm-up too
        self.last_busy = self.last_cleared = time.monotonic()
        self.cool_clock_hz = self.audit.timers.clock_hz


@functools.cache
def start() -> _Session:
    return _Session()


def load() -> None:
    """The slow part of `start` that does not touch the GPU, and so may run beside other processes."""
    headers.fingerprint()
    pynvml.nvmlInit()


def is_started() -> bool:
    return start.cache_info().currsize > 0


def clear() -> None:
    """Undo what the last case has left on the GPU: kept memory, pinned lines of L2, and heat."""
    session = start()
    usage.release_spare()
    flushing.release_persisting()
    if (now := time.monotonic()) - session.last_cleared > _HEATING:
        # The probe draws little power, so the clock climbs back while it runs.
        while (clock_hz := timers.clock_hz()) < _RECOVERED * session.cool_clock_hz:
            # A warm card stays a step or two slow for minutes. Two commits in turns meet the same clock.
            is_brief = clock_hz > _MERELY_WARM * session.cool_clock_hz or turns.has_partner()
            if time.monotonic() > now + (_BRIEF_COOLING if is_brief else _COOLING):
                session.cool_clock_hz = clock_hz  # It has moved for another reason.
    session.last_cleared = time.monotonic()


def settle() -> None:
    """Bring the clocks back up after a pause, such as a compilation, and leave the GPU idle."""
    session = start()
    if time.monotonic() - session.last_busy > _IDLE:
        timers.spin(_WARM_UP)
    device.wait()
    device.drain()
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
