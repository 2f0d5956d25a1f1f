"""Empty L2 of all that a kernel has left there."""

from ...machine import driver
from .. import device
from . import chase


def release_persisting() -> None:
    """Lines that a hint or an access policy has marked to stay would outlast any amount of other traffic."""
    driver.library().cuCtxResetPersistingL2Cache()  # It fails only on a GPU that has no such lines.


def flush_l2() -> None:
    device.drain()
    release_persisting()
    with device.own_stream():  # The caller's stream may have an access policy of its own.
        chase.flush_l2()
        device.wait()
