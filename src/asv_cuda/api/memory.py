"""The device memory that a call needs."""

from collections.abc import Callable


def peak_memory(call: Callable[[], object]) -> int:
    """The most bytes of device memory that one `call` holds at once, beyond what was in use before it.

    It counts what CuPy's and PyTorch's pools hand out, and what the call takes from the driver itself.
    """
    from ..measuring.memory import usage

    return usage.peak(call)
