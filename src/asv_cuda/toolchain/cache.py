"""Where compiled code is kept, under a digest of everything that went into it."""

import hashlib
import os
from pathlib import Path


def entry(suffix: str, *ingredients: object) -> Path:
    """The path for the product of `ingredients`, whose reprs must be the same in every process."""
    return _folder() / (hashlib.sha256(repr(ingredients).encode()).hexdigest()[:32] + suffix)


def stamp(path: str | Path) -> tuple[str, int, int]:
    """Identify an installed file that is too large to read in every round."""
    status = Path(path).stat()
    return str(path), status.st_size, status.st_mtime_ns


def _folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "asv-cuda"
    return Path(os.environ.get("ASV_CUDA_CACHE") or default).absolute()
