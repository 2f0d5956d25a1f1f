"""The few driver calls that the launcher needs. ctypes reaches them faster than cuda-bindings does."""

import ctypes
import functools

_INVALID_VALUE = 1
_COOPERATIVE = 2


class LaunchError(RuntimeError):
    """The driver refused a launch, or reported a fault of an earlier kernel."""


class LaunchAttribute(ctypes.Structure):
    _fields_ = [("id", ctypes.c_int), ("value", ctypes.c_uint64 * 8)]


class LaunchConfig(ctypes.Structure):
    _fields_ = [
        ("grid", ctypes.c_uint * 3),
        ("block", ctypes.c_uint * 3),
        ("shared_mem", ctypes.c_uint),
        ("stream", ctypes.c_void_p),
        ("attributes", ctypes.POINTER(LaunchAttribute)),
        ("attribute_count", ctypes.c_uint),
    ]

    def make_cooperative(self) -> None:
        self.attributes = ctypes.pointer(LaunchAttribute(_COOPERATIVE, (1,)))
        self.attribute_count = 1


@functools.cache
def library() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def error(status: int, kernel: str) -> LaunchError:
    name, text = ctypes.c_char_p(), ctypes.c_char_p()
    library().cuGetErrorName(status, ctypes.byref(name))
    library().cuGetErrorString(status, ctypes.byref(text))
    return LaunchError(
        f"{kernel}: {(name.value or b'error').decode()} ({(text.value or b'unknown').decode()})"
    )


def parameter_sizes(function: int, kernel: str) -> list[int]:
    if not hasattr(library(), "cuFuncGetParamInfo"):
        raise LaunchError("BoundKernel checks arguments through a call that needs driver 550 or newer.")
    sizes: list[int] = []
    offset, size = ctypes.c_size_t(), ctypes.c_size_t()
    while True:
        status = library().cuFuncGetParamInfo(
            ctypes.c_void_p(function), ctypes.c_size_t(len(sizes)), ctypes.byref(offset), ctypes.byref(size)
        )
        if status == _INVALID_VALUE:  # past the last one
            return sizes
        if status:
            raise error(status, kernel)
        sizes.append(size.value)
