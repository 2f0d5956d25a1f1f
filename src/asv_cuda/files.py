"""Writes that a kill cannot leave half done, and that two processes cannot make at once."""

import contextlib
import fcntl
import os
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from .errors import Problem


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that becomes `path`, in one step, if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Not *.json, which asv would read as a result.
    scratch = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(folder: Path, patience: float) -> Iterator[None]:
    """Lock the folder itself, which leaves no file behind and ends with the process."""
    folder.mkdir(parents=True, exist_ok=True)
    descriptor, give_up = os.open(folder, os.O_RDONLY), time.monotonic() + patience
    try:
        while True:
            with contextlib.suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if time.monotonic() > give_up:
                raise Problem(f"Another asv-cuda is at work in {folder}. Wait for it, or stop it.")
            time.sleep(0.05)
        yield
    finally:
        os.close(descriptor)
