"""Where compiled code is kept, under a digest of everything that went into it."""

import atexit
import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from ..errors import MachineFault
from ..files import replacing, take_lock

LOCK = ".lock"
"""Every process that uses the entries shares a lock on this file, so that none is trimmed under it."""
_PATIENCE = 300
_CHECKSUM = ".sha256"
_held: dict[Path, IO[bytes]] = {}


def folder() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "asv-cuda"
    return Path(os.environ.get("ASV_CUDA_CACHE") or default).absolute()


def our_paths() -> re.Pattern[str]:
    """Matches the real paths of what we keep in the folder, which may hold the user's own files too."""
    names = r"/([0-9a-f]{32}\.[^/]+$|\.lock$|launcher/|builds/)"
    return re.compile(re.escape(str(folder().resolve())) + names)


def key(*ingredients: object) -> str:
    """Their reprs must be the same in every process."""
    return hashlib.sha256(repr(ingredients).encode()).hexdigest()[:32]


def entry(suffix: str, *ingredients: object) -> Path:
    """The path for the product of `ingredients`."""
    if (root := folder()) not in _held:
        with contextlib.suppress(OSError):  # `writing` reports a cache that cannot be written.
            _held[root] = _share(root)
    return root / (key(*ingredients) + suffix)


@atexit.register
def release() -> None:
    """Say that this process needs none of the entries that it has asked for."""
    while _held:
        _held.popitem()[1].close()


def holds(path: Path) -> bool:
    """Whether the entry is there and matches its checksum. A damaged one is built again."""
    try:
        is_whole = _checksum_path(path).read_bytes() == _checksum(path, path)
    except OSError:
        return False
    with contextlib.suppress(OSError):
        os.utime(path)  # What was used longest ago is trimmed first.
    return is_whole


@contextlib.contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes the entry, with its checksum, if the block succeeds."""
    try:
        with replacing(path) as scratch:
            scratch.touch()  # So that a folder that cannot be written is not taken for a compiler's error.
            yield scratch
            with replacing(_checksum_path(path)) as checksum:
                checksum.write_bytes(_checksum(path, scratch))
    except OSError as error:
        raise unwritable(error) from None


def entries() -> Iterator[list[Path]]:
    """Each entry with its checksum file, which shows that we wrote it. The folder may hold other things."""
    for checksum in folder().glob(f"*{_CHECKSUM}"):
        path = checksum.with_suffix("")
        with contextlib.suppress(OSError):
            is_small = checksum.is_file() and checksum.stat().st_size < 1000
            if is_small and checksum.read_bytes().startswith(_signature(path)):
                yield [path, checksum]


def unwritable(error: OSError) -> MachineFault:
    return MachineFault(
        f"The cache in {folder()} cannot be written ({error.strerror}). "
        "Make room there, or set ASV_CUDA_CACHE to a folder that you can write."
    )


def stamp(path: str | Path) -> tuple[str, int, int]:
    """Identify an installed file that is too large to read in every round."""
    status = Path(path).stat()
    return str(path), status.st_size, status.st_mtime_ns


def _checksum_path(path: Path) -> Path:
    return path.with_name(path.name + _CHECKSUM)


def _signature(path: Path) -> bytes:
    return os.fsencode(f"asv-cuda wrote {path.name} with ")


def _checksum(path: Path, content: Path) -> bytes:
    return _signature(path) + hashlib.sha256(content.read_bytes()).hexdigest().encode()


def _share(root: Path) -> IO[bytes]:
    root.mkdir(parents=True, exist_ok=True)
    if take_lock(lock := (root / LOCK).open("a+b"), _PATIENCE, shared=True):
        return lock
    raise MachineFault(f"Another asv-cuda has been trimming {root} for {_PATIENCE} s. Stop it.")
