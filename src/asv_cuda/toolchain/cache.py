"""Where compiled code is kept, under a digest of everything that went into it."""

import contextlib
import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from ..errors import MachineFault
from ..files import replacing


def entry(suffix: str, *ingredients: object) -> Path:
    """The path for the product of `ingredients`, whose reprs must be the same in every process."""
    return _folder() / (hashlib.sha256(repr(ingredients).encode()).hexdigest()[:32] + suffix)


def holds(path: Path) -> bool:
    """Whether the entry is there and matches its checksum. A damaged one is built again."""
    try:
        return _checksum_path(path).read_bytes() == _checksum(path)
    except OSError:
        return False


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes the entry, with its checksum, if the block succeeds."""
    try:
        with replacing(path) as scratch:
            scratch.touch()  # So that a folder that cannot be written is not taken for a compiler's error.
            yield scratch
            with replacing(_checksum_path(path)) as checksum:
                checksum.write_bytes(_checksum(scratch))
    except OSError as error:
        raise MachineFault(
            f"The cache in {path.parent} cannot be written ({error.strerror}). "
            "Make room there, or set ASV_CUDA_CACHE to a folder that you can write."
        ) from None


def stamp(path: str | Path) -> tuple[str, int, int]:
    """Identify an installed file that is too large to read in every round."""
    status = Path(path).stat()
    return str(path), status.st_size, status.st_mtime_ns


def _checksum_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def _checksum(path: Path) -> bytes:
    return hashlib.sha256(path.read_bytes()).hexdigest().encode()


def _folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "asv-cuda"
    return Path(os.environ.get("ASV_CUDA_CACHE") or default).absolute()
