"""Refuse to time a computation that is wrong."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..measuring.comparing import compare


def check(result: Any, expected: ArrayLike, *, rtol: float = 0.0, atol: float = 0.0) -> None:
    """Wait for the GPU, and fail the case unless `result` is `expected`, as `numpy.isclose` reads tolerances.

    `result` is an array on the GPU: CuPy's, or any that CuPy can view, such as a PyTorch tensor.
    """
    import cupy

    from ..measuring import device

    compare(device.fetch(cupy.asarray(result)), np.asarray(expected), rtol, atol)
