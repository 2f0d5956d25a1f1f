"""Calls of the C library that Python lacks."""

import ctypes
import os
from collections.abc import Callable

libc = ctypes.CDLL(None, use_errno=True)


def call(function: Callable[..., int], *arguments: object) -> None:
    """Raises `OSError` if it fails. Numbers are passed whole, as these functions expect."""
    if function(*(ctypes.c_long(value) if isinstance(value, int) else value for value in arguments)) == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
