"""Compare a result with NumPy's, and say where it first differs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import WrongResult

ROUNDING = " If it is meant to round differently, allow for that with `rtol`."


def compare(got: NDArray[Any], expected: NDArray[Any], rtol: float, atol: float) -> None:
    if expected.ndim and got.shape != expected.shape:
        raise WrongResult(f"The result is wrong: its shape is {got.shape}, and NumPy's is {expected.shape}.")
    expected = np.broadcast_to(expected, got.shape)
    # isclose works in floats, which cannot tell large integers apart.
    right = np.isclose(got, expected, rtol, atol) if rtol or atol else got == expected
    wrong = np.argwhere(~(right | ((got != got) & (expected != expected))))
    if len(wrong):
        first = tuple(wrong[0].tolist())
        raise WrongResult(
            f"The result is wrong in {len(wrong)} of {got.size} places: at {list(first)} it is {got[first]}, "
            f"and NumPy gives {expected[first]}." + (ROUNDING if got.dtype.kind in "fc" else "")
        )
