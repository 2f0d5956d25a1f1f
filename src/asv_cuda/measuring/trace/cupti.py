"""CUPTI's activity records, through ctypes, so that no compiler is needed."""

import atexit
import contextlib
import ctypes
import functools
import os
import struct
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import NoTrace, Problem
from ...machine import driver
from ...toolchain import names, nvrtc

# CUpti_ActivityKind
_COPY, _SET, _KERNEL, _PEER_COPY, _MEMORY = 1, 2, 10, 22, 49
_DRIVER_CALL, _RUNTIME_CALL = 4, 5
WORK, ALLOCATIONS = (_KERNEL, _COPY, _SET, _PEER_COPY), (_MEMORY,)
_CALLS = {_DRIVER_CALL: 1, _RUNTIME_CALL: 2}
"""Each with the domain in which CUPTI names its functions."""

# Each new version of a record adds fields at its end. These are in the same places in CUDA 12 and 13.
_KIND = struct.Struct("I")
_KERNEL_FIELDS = struct.Struct("16xQQ16xI40xI8xQ")  # start, end, streamId, correlationId, name
_CALL_FIELDS = struct.Struct("4xIQQ8xI")  # cbid, start, end, correlationId
_COPY_FIELDS = struct.Struct("4xB11xQQ12xI")  # copyKind, start, end, correlationId
_PEER_COPY_FIELDS = struct.Struct("4xB11xQQ28xI")
_MEMORY_FIELDS = struct.Struct("4xII4xQQQ")  # memoryOperationType, memoryKind, address, bytes, timestamp
HOST_COPIES = "copy to the device", "copy to the host", "copy on the host"
TRANSFERS = *HOST_COPIES, "copy on the device", "copy to a peer", "memset"
_COPY_NAMES = dict(zip((1, 2, 9, 3, 4, 10), (*HOST_COPIES, *HOST_COPIES[:2], "copy to a peer"), strict=True))
"""By CUpti_ActivityMemcpyKind. Any other is on the device."""
_RELEASE, _ON_DEVICE = 2, (3, 5)

FIT = "CUPTI must be no newer than the driver's CUDA, and must know the GPU. Upgrade the older of the two."
_OLDEST_VERSION = 24  # CUDA 12.6. Before it, a second trace of a CUDA graph crashes.
_NO_MORE_RECORDS, _HAS_A_SUBSCRIBER, _FORCED = 12, 39, 1
_BUFFER = 1 << 20
_WHEEL_FOLDERS = "cu13", "cuda_cupti"

_pointer, _size = ctypes.c_void_p, ctypes.c_size_t
_filled: list[tuple[int, int]] = []
_buffers: dict[int, "ctypes.Array[ctypes.c_char]"] = {}
_left: list[contextlib.ExitStack] = []
"""The attachment that the last trace left, if any."""


class Activity(NamedTuple):
    """A kernel, a copy or a memset. Times are in nanoseconds."""

    start: int
    end: int
    name: str
    launch: int
    """The same for all that one call of the driver started, as for the kernels of a graph."""


class Allocation(NamedTuple):
    time: int
    address: int
    size: int
    """Zero where the memory was freed."""


class Trace:
    def __init__(self) -> None:
        self.allocations: list[Allocation] = []
        self.host_calls: list[Activity] = []
        """Those of the driver and the runtime, from within `timing_calls`."""
        self._names: dict[int, str] = {}

    def drain(self) -> list[Activity]:
        """What has run since the last call, in the order of its start. The GPU must be idle."""
        _call("cuptiActivityFlushAll", _FORCED)
        found, dropped = list[tuple[Activity, int | None]](), _size()
        while _filled:
            address, valid = _filled.pop()
            found += self._read(_buffers.pop(address), valid)
        _call("cuptiActivityGetNumDroppedRecords", None, 0, ctypes.byref(dropped))
        if dropped.value or any(not 0 < activity.start <= activity.end for activity, _ in found):
            raise Problem(
                "CUPTI lost some of the GPU's work. Leave it more device memory, and have the call wait for "
                "any work that it starts on another GPU or from another thread."
            )
        return _without_waiting(found)

    @contextlib.contextmanager
    def timing_calls(self) -> Iterator[None]:
        """Also record the host's calls, which slows them."""
        try:
            for kind in _CALLS:
                _call("cuptiActivityEnable", kind)
            yield
        finally:
            for kind in _CALLS:
                library().cuptiActivityDisable(kind)

    def _name(self, address: int) -> str:
        if address not in self._names:  # CUPTI keeps one copy of each name.
            text = ctypes.string_at(address).decode() if address else "unnamed kernel"
            self._names[address] = names.demangled(text)
        return self._names[address]

    def _read(
        self, buffer: "ctypes.Array[ctypes.c_char]", valid: int
    ) -> Iterator[tuple[Activity, int | None]]:
        """Each activity, with its stream if it is a kernel."""
        record, base, next_record = _pointer(), ctypes.addressof(buffer), library().cuptiActivityGetNextRecord
        arguments = buffer, _size(valid), ctypes.byref(record)
        while valid and (status := next_record(*arguments)) != _NO_MORE_RECORDS:
            _check(status, "cuptiActivityGetNextRecord")
            place = (record.value or 0) - base
            (kind,) = _KIND.unpack_from(buffer, place)
            if kind == _KERNEL:
                start, end, stream, launch, name = _KERNEL_FIELDS.unpack_from(buffer, place)
                yield Activity(start, end, self._name(name), launch), stream
            elif kind in _CALLS:
                function, start, end, launch = _CALL_FIELDS.unpack_from(buffer, place)
                self.host_calls.append(Activity(start, end, _function_name(_CALLS[kind], function), launch))
            elif kind in WORK:
                fields = _PEER_COPY_FIELDS if kind == _PEER_COPY else _COPY_FIELDS
                direction, start, end, launch = fields.unpack_from(buffer, place)
                name = "memset" if kind == _SET else _COPY_NAMES.get(direction, "copy on the device")
                yield Activity(start, end, name, launch), None
            elif kind == _MEMORY:
                operation, where, address, size, time = _MEMORY_FIELDS.unpack_from(buffer, place)
                if where in _ON_DEVICE:
                    self.allocations.append(Allocation(time, address, 0 if operation == _RELEASE else size))


@functools.cache
def _function_name(domain: int, function: int) -> str:
    name = ctypes.c_char_p()
    library().cuptiGetCallbackName(domain, function, ctypes.byref(name))
    return (name.value or b"").decode()


def _without_waiting(found: list[tuple[Activity, int | None]]) -> list[Activity]:
    """A kernel that starts before the one ahead of it in its stream has ended is only waiting until then."""
    activities, reached = [], dict[int | None, int]()
    for activity, stream in sorted(found, key=lambda entry: entry[0]):
        if stream is not None and (ahead := reached.get(stream, 0)) > activity.start:
            activity = activity._replace(start=min(ahead, activity.end))
        reached[stream] = max(activity.end, reached.get(stream, 0))
        activities.append(activity)
    return sorted(activities)


def is_waiting(name: str) -> bool:
    """Whether it is one of NCCL's kernels, whose time is set by the GPUs that they wait for."""
    return "ncclDevKernel" in name or "ncclKernel" in name


@contextlib.contextmanager
def tracing(kinds: Sequence[int] = WORK, *, stays: bool = False) -> Iterator[Trace]:
    """Ends by detaching CUPTI. Launches would stay 15% slower if the trace were only switched off.

    With `stays`, that is left to `detach` or to the next trace, which then saves the 15 ms that it takes.
    """
    with _left.pop() if _left else _attach() as attachment:
        try:
            for kind in kinds:
                _check(library().cuptiActivityEnable(kind), "cuptiActivityEnable", NoTrace)
            yield Trace()
        finally:
            for kind in kinds:
                library().cuptiActivityDisable(kind)
            library().cuptiActivityFlushAll(_FORCED)
            while _filled:
                del _buffers[_filled.pop()[0]]
        if stays:
            _left.append(attachment.pop_all())


@atexit.register
def detach() -> None:
    """If a trace has left CUPTI attached. The GPU must be idle."""
    if _left:
        _left.pop().close()


def _attach() -> contextlib.ExitStack:
    """Closing what this returns detaches CUPTI."""
    subscriber = _pointer()
    status = library().cuptiSubscribe(ctypes.byref(subscriber), _ignore, None)
    if status == _HAS_A_SUBSCRIBER:
        raise NoTrace(
            "CUPTI is taken by a profiler, and serves only one client. Run without Nsight, compute-sanitizer "
            "or cuda-gdb, and keep torch.profiler out of this process."
        )
    _check(status, "cuptiSubscribe", NoTrace)

    def finalise(error: object, *details: object) -> None:
        library().cuptiUnsubscribe(subscriber)
        status = library().cuptiFinalize()
        _filled.clear()
        _buffers.clear()
        if not error:  # That would be the cause, and must not be hidden.
            _check(status, "cuptiFinalize")

    with contextlib.ExitStack() as attachment:
        attachment.push(finalise)
        _call("cuptiActivityRegisterCallbacks", _give_buffer, _take_buffer)
        return attachment.pop_all()


def path() -> str:
    """Of the newest CUPTI that the driver can run: from NVIDIA's wheel, as PyTorch's is, or the system's."""
    name = "libcupti.so.12" if 0 < driver.cuda_version() < 13000 else "libcupti.so.13"
    wheels = (Path(root, "nvidia", folder, "lib", name) for root in sys.path for folder in _WHEEL_FOLDERS)
    return str(next(filter(Path.is_file, wheels), name))


@functools.cache
def library() -> ctypes.CDLL:
    """A process cannot use two, so one that PyTorch has loaded comes first."""
    try:
        found = _loaded() or ctypes.CDLL(path())
    except OSError as error:
        raise NoTrace(f"CUPTI cannot be loaded ({error}). Install asv-cuda again.") from None
    version = ctypes.c_uint32()
    if not found.cuptiGetVersion(ctypes.byref(version)) and version.value < _OLDEST_VERSION:
        raise NoTrace(f"{found._name} is older than CUDA 12.6's. {nvrtc.INSTALL}")
    return found


def _loaded() -> ctypes.CDLL | None:
    """JAX loads every version that is installed, so the one that fits the driver is tried first."""
    for name in (Path(path()).name, "libcupti.so.12"):
        with contextlib.suppress(OSError):
            return ctypes.CDLL(name, os.RTLD_NOLOAD)
    return None


def _call(function: str, *args: object) -> None:
    _check(getattr(library(), function)(*args), function)


def _check(status: int, what: str, kind: type[Problem] = Problem) -> None:
    if status:
        name = ctypes.c_char_p()
        library().cuptiGetResultString(status, ctypes.byref(name))
        cause = name.value.decode() if name.value else status
        raise kind(f"{what} gave {cause}. {FIT}")


@ctypes.CFUNCTYPE(None, _pointer, ctypes.c_int, ctypes.c_int, _pointer)
def _ignore(*event: object) -> None:
    """No callback is enabled. Subscribing is how CUPTI's clients learn of one another."""


@ctypes.CFUNCTYPE(None, ctypes.POINTER(_pointer), ctypes.POINTER(_size), ctypes.POINTER(_size))
def _give_buffer(address: Any, size: Any, most: Any) -> None:
    buffer = ctypes.create_string_buffer(_BUFFER)
    _buffers[ctypes.addressof(buffer)] = buffer
    address[0], size[0], most[0] = ctypes.addressof(buffer), _BUFFER, 0


@ctypes.CFUNCTYPE(None, _pointer, ctypes.c_uint32, _pointer, _size, _size)
def _take_buffer(context: int, stream: int, address: int, size: int, valid: int) -> None:
    _filled.append((address, valid))
