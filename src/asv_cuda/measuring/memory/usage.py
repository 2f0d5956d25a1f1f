"""Follow a call's device memory through the pools of CuPy and PyTorch, and through the driver."""

import sys
from collections.abc import Callable
from typing import Any

import cupy

from .. import device
from ..trace import cupti

_SPARE = 256 << 20


class _Peak:
    """Memory that was allocated before this began to watch does not count, nor does freeing it."""

    def __init__(self) -> None:
        self.most = self._held = 0
        self._sizes: dict[int, int] = {}

    def change(self, address: int, size: int) -> None:
        self._held += size - self._sizes.get(address, 0)
        self._sizes[address], self.most = size, max(self.most, self._held)


class _CupyPool(cupy.cuda.MemoryHook):
    name = "asv-cuda-peak"

    def __init__(self) -> None:
        self.peak = _Peak()

    def malloc_postprocess(self, *, mem_ptr: int, mem_size: int, **_: int) -> None:
        self.peak.change(mem_ptr, mem_size)

    def free_postprocess(self, *, mem_ptr: int, **_: int) -> None:
        self.peak.change(mem_ptr, 0)


def peak(call: Callable[[], object]) -> int:
    """Where a call uses several allocators, their peaks are added."""
    call()  # It may compile, tune, and make workspaces that stay.
    device.drain()
    torch, pool, direct = _torch_cuda(), _CupyPool(), _Peak()
    if torch:
        torch.reset_peak_memory_stats()
    in_torch, reserved = torch.memory_allocated() if torch else 0, _reserved()
    with cupti.tracing(cupti.ALLOCATIONS) as trace, pool:
        try:
            call()
        finally:
            device.drain()
        trace.drain()
    for each in sorted(trace.allocations):
        direct.change(each.address, each.size)
    # The driver also sees a pool grow, and what that hands out is counted already.
    beside_pools = max(0, direct.most - max(0, _reserved() - reserved))
    is_native = torch and torch.get_allocator_backend() == "native"  # Any other goes to the driver each time.
    return pool.peak.most + beside_pools + (torch.max_memory_allocated() - in_torch if is_native else 0)


def release_spare() -> None:
    """Give back large blocks that the pools only keep, so that another case or process can have them."""
    if cupy.get_default_memory_pool().free_bytes() > _SPARE:
        cupy.get_default_memory_pool().free_all_blocks()
    if (torch := _torch_cuda()) and torch.memory_reserved() - torch.memory_allocated() > _SPARE:
        torch.empty_cache()


def _torch_cuda() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch and torch.cuda.is_initialized() else None


def _reserved() -> int:
    torch = _torch_cuda()
    return cupy.get_default_memory_pool().total_bytes() + (torch.memory_reserved() if torch else 0)
