"""Watch a GPU, through NVML, for what would spoil a measurement."""

import contextlib
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

if TYPE_CHECKING:
    from .gpus import Gpu

_POWER_CAP = "power cap"
# NVML's clock event reasons, less idling and the clocks that an administrator has chosen.
_THROTTLES = {
    0x04: _POWER_CAP,
    0x08: "hardware slowdown",
    0x20: "thermal slowdown",
    0x40: "hardware thermal slowdown",
    0x80: "power brake",
}
_INTERVAL = 0.1


class Conditions(TypedDict):
    """What one process saw on the GPU."""

    clock_hz: int | None
    """None for a user's program, whose process runs no audit."""
    clock_faults: list[str]
    throttling: list[str] | None
    other_processes: int | None


def warnings(seen: Sequence[Conditions]) -> list[str]:
    """The disturbances, and the power cap. That is how a GPU runs heavy work, so it spoils nothing."""
    is_capped = any(_POWER_CAP in (each["throttling"] or ()) for each in seen)
    return disturbances(seen) + ["The GPU reached its power cap, which lowers its clock."] * is_capped


def disturbances(seen: Sequence[Conditions]) -> list[str]:
    """A warning for each kind of trouble that any of those processes saw."""
    lines = []
    if faults := [each["clock_faults"] for each in seen if each["clock_faults"]]:
        lines.append(
            f"This GPU's clocks failed the audit in {len(faults)} of {len(seen)} processes: "
            f"{'; '.join(faults[0])}. Distrust its device-side figures, and run `asv-cuda doctor`."
        )
    if reasons := sorted({reason for each in seen for reason in each["throttling"] or ()} - {_POWER_CAP}):
        lines.append(f"The GPU was throttled ({', '.join(reasons)}), so its times may be high.")
    if others := max((each["other_processes"] or 0 for each in seen), default=0):
        lines.append(f"The GPU had {others} other process(es) on it, so its times may be high.")
    return lines


class Watch:
    """What has been seen so far. None means that NVML would not say."""

    siblings = 0
    """How many other processes on the GPU belong to the same command, and are stopped while this one runs."""

    def __init__(self, gpu: "Gpu") -> None:
        self.throttling: list[str] | None = None
        self.other_processes: int | None = None
        self._gpu = gpu
        self._next = 0.0

    def look(self) -> None:
        """Call between cases, from a process that has a context on the GPU."""
        if time.monotonic() < self._next:
            return
        import pynvml  # Here, since every measuring process imports this module, and many use no GPU.

        with contextlib.suppress(pynvml.NVMLError):
            handle = pynvml.nvmlDeviceGetHandleByUUID(self._gpu.uuid)
            with contextlib.suppress(pynvml.NVMLError):
                reasons = self._clock_reasons(handle)
                now = {name for bit, name in _THROTTLES.items() if reasons & bit}
                self.throttling = sorted(now.union(self.throttling or ()))
            # Counted, not matched: NVML's process ids are the host's, and ours may be a container's.
            others = len(pynvml.nvmlDeviceGetComputeRunningProcesses(handle)) - 1 - self.siblings
            self.other_processes = max(others, self.other_processes or 0)
        self._next = time.monotonic() + _INTERVAL

    def _clock_reasons(self, handle: Any) -> int:
        import pynvml

        if self._gpu.is_slice:  # It has its own processes, and the card's clocks.
            handle = pynvml.nvmlDeviceGetDeviceHandleFromMigDeviceHandle(handle)
        try:
            return pynvml.nvmlDeviceGetCurrentClocksEventReasons(handle)
        except pynvml.NVMLError_FunctionNotFound:  # before driver 535
            return pynvml.nvmlDeviceGetCurrentClocksThrottleReasons(handle)
