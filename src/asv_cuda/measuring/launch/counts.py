"""Exact counts of what one call does."""

import ctypes
import tracemalloc
from collections.abc import Callable

import cupy

from ...machine import driver
from . import queued

_KERNEL_NODE = 0


def kernels(call: Callable[[], object]) -> int:
    graph = queued.captured(call)
    handle, count = ctypes.c_void_p(graph.graph), ctypes.c_size_t()
    driver.call("cuGraphGetNodes", handle, None, ctypes.byref(count))
    if not count.value:
        return 0
    nodes, kind = (ctypes.c_void_p * count.value)(), ctypes.c_int()
    driver.call("cuGraphGetNodes", handle, nodes, ctypes.byref(count))
    found = 0
    for node in nodes:
        driver.call("cuGraphNodeGetType", ctypes.c_void_p(node), ctypes.byref(kind))
        found += kind.value == _KERNEL_NODE
    return found


class _Requests(cupy.cuda.MemoryHook):
    name = "asv-cuda"
    count = 0

    def malloc_preprocess(self, **request: int) -> None:
        self.count += 1


def device_allocations(call: Callable[[], object]) -> int:
    """Requests to CuPy's pool, whether or not it has to ask the driver."""
    requests = _Requests()
    with requests:
        call()
    return requests.count


def host_bytes(call: Callable[[], object]) -> int:
    """The most that Python's allocators hold for the call at once. The least of a few omits caches."""
    peaks = []
    tracemalloc.start()
    try:
        for _ in range(16):
            tracemalloc.clear_traces()
            call()
            peaks.append(tracemalloc.get_traced_memory()[1])
    finally:
        tracemalloc.stop()
    return min(peaks)
