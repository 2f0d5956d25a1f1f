"""Find the process-wide settings that one case has changed, and that would change the next one's value."""

import contextlib
import os
import re
import sys
from collections.abc import Callable
from typing import Any

_VARIABLES = re.compile(rb"(NVIDIA|CUBLAS|CUBLASLT|CUDNN|CUPY|NCCL|PYTORCH|TORCH|TRITON)_(?!.*(DIR|PATH)$)")
_ENVIRON: dict[bytes, bytes] = vars(os.environ)["_data"]  # Decoding it all takes longer than many cases do.
_AT_START = dict(_ENVIRON)

# Each setting's value, and its default.
_SETTINGS: dict[str, list[tuple[Callable[[Any], object], object]]] = {
    "torch": [
        (lambda torch: torch.get_float32_matmul_precision(), "highest"),
        (lambda torch: torch.backends.fp32_precision, "none"),
        (lambda torch: torch.backends.cuda.matmul.allow_tf32, False),
        (lambda torch: torch.backends.cuda.matmul.allow_fp16_accumulation, False),
        (lambda torch: torch.backends.cuda.matmul.allow_fp16_reduced_precision_reduction, True),
        (lambda torch: torch.backends.cuda.matmul.allow_bf16_reduced_precision_reduction, True),
        (lambda torch: torch.backends.cuda.flash_sdp_enabled(), True),
        (lambda torch: torch.backends.cuda.mem_efficient_sdp_enabled(), True),
        (lambda torch: torch.backends.cuda.math_sdp_enabled(), True),
        (lambda torch: torch.backends.cudnn.allow_tf32, True),
        (lambda torch: torch.backends.cudnn.benchmark, False),
        (lambda torch: torch.backends.cudnn.deterministic, False),
        (lambda torch: torch.backends.cudnn.enabled, True),
        (lambda torch: torch.are_deterministic_algorithms_enabled(), False),
        (lambda torch: torch.is_grad_enabled(), True),
        (lambda torch: torch.is_autocast_enabled(), False),
        (lambda torch: str(torch.get_default_dtype()), "torch.float32"),
        (lambda torch: str(torch.get_default_device()), "cpu"),
        (lambda torch: torch.cuda.is_initialized() and torch.cuda.current_stream().cuda_stream, 0),
    ],
    "cupy": [
        (lambda cupy: bool(started_session()) and cupy.cuda.get_current_stream().ptr, 0),
        (lambda cupy: bool(started_session()) and cupy.cuda.runtime.getDevice(), 0),
        (lambda cupy: cupy.cuda.get_allocator() == cupy.get_default_memory_pool().malloc, True),
    ],
}


def changed() -> dict[object, object]:
    """The settings that are not at their defaults. They are only read: not all can be put back safely."""
    edits = () if _ENVIRON == _AT_START else _ENVIRON.items() ^ _AT_START.items()
    names = {name for name, _ in edits if _VARIABLES.match(name)}
    found: dict[object, object] = {name: _ENVIRON.get(name) for name in names}
    for library in _SETTINGS.keys() & sys.modules.keys():
        for read, default in _SETTINGS[library]:
            with contextlib.suppress(AttributeError):  # Another version of the library lacks it.
                try:
                    value = read(sys.modules[library])
                except RuntimeError as error:  # PyTorch's, once its newer switches for TF32 have been used
                    value = str(error)
                if value != default:
                    found[read] = value
    return found


def started_session() -> Any:
    """The module `session`, if this process has opened the GPU. Importing it would import CuPy."""
    session = sys.modules.get(f"{__package__}.session")
    return session if session and session.is_started() else None
