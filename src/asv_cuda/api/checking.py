"""Refuse to time a computation that is wrong."""

import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import WrongResult
from ..measuring import notes
from ..measuring.comparing import compare, passes_zeros

_GLANCE = 1024


def check(result: Any, expected: Any, *, rtol: float = 0.0, atol: float = 0.0) -> None:
    """Wait for the GPU, and fail the case unless `result` is `expected`, as `numpy.isclose` reads tolerances.

    Each may be NumPy's array, a PyTorch tensor on any device, or any GPU array that CuPy can view.
    """
    wanted = _on_host(expected)
    compare(_on_host(result), wanted, rtol, atol)
    if type(result).__module__.startswith(("cupy", "torch")):
        start = np.broadcast_to(wanted, result.shape).flat[:_GLANCE]
        notes.checks[id(result)] = _glance(weakref.ref(result), start, rtol, atol)
    if passes_zeros(wanted, rtol, atol):
        notes.warn(
            "A check is vacuous: a result of all zeros would pass it too. "
            "Lower `atol`, or choose inputs whose results are further from zero."
        )


def _glance(array: Callable[[], Any], start: NDArray[Any], rtol: float, atol: float) -> Callable[[], bool]:
    def holds() -> bool:
        try:
            if (result := array()) is not None and not np.isnan(start).all():
                compare(_on_host(result.reshape(-1)[:_GLANCE]), start, rtol, atol)
        except WrongResult:
            return False
        return True

    return holds


def _on_host(array: Any) -> NDArray[Any]:
    is_tensor = hasattr(array, "detach") and hasattr(array, "is_cuda")
    if not (array.is_cuda if is_tensor else hasattr(array, "__cuda_array_interface__")):
        return _from_tensor(array) if is_tensor else np.asarray(array)
    import cupy

    from ..measuring import device

    device.wait()
    device.drain()  # Any stream may have written it.
    return _from_tensor(array) if is_tensor else cupy.asarray(array).get()


def _from_tensor(tensor: Any) -> NDArray[Any]:
    tensor = tensor.detach().to_dense().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:  # NumPy has no bfloat16, and no float8.
        tensor = tensor.float()
    return tensor.numpy(force=True)
