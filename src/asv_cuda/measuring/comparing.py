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
    if got.size and (got != got).all() and (expected != expected).all():
        raise WrongResult("The check is vacuous: every value is NaN, in the result and in what is expected.")
    wrong = np.argwhere(~(_is_close(got, expected, rtol, atol) | ((got != got) & (expected != expected))))
    if len(wrong):
        first = tuple(wrong[0].tolist())
        raise WrongResult(
            f"The result is wrong in {len(wrong)} of {got.size} places: at {list(first)} it is {got[first]}, "
            f"and NumPy gives {expected[first]}." + (ROUNDING if got.dtype.kind in "fc" else "")
        )


def passes_zeros(expected: NDArray[Any], rtol: float, atol: float) -> bool:
    """Whether a kernel that wrote nothing into a cleared buffer would be found right."""
    return bool(np.all(_is_close(np.zeros((), expected.dtype), expected, rtol, atol)))


def _is_close(got: NDArray[Any], expected: NDArray[Any], rtol: float, atol: float) -> Any:
    # isclose works in floats, which cannot tell large integers apart.
    return np.isclose(got, expected, rtol, atol) if rtol or atol else got == expected
