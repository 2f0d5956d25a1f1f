"""Hold the cache to its size, by removing what was used longest ago and is not in use."""

import contextlib
import math
import os
import shutil
from pathlib import Path
from typing import NamedTuple

from filelock import BaseFileLock, FileLock, Timeout

from ..errors import Problem
from ..files import take_lock
from . import cache

LIMIT = "ASV_CUDA_CACHE_GB"
BUILDS, BUILT = "builds", "built"
"""The folder of the builds, and the file that says that one is finished."""
_DEFAULT_GB = 5
_MARKER = "made-by-asv-cuda"
"""The file that shows a build's folder to be ours. The cache may be in a folder that holds other things."""


class _Entry(NamedTuple):
    used: float
    size: int
    paths: list[Path]


def limit() -> float:
    """In bytes."""
    text = os.environ.get(LIMIT) or str(_DEFAULT_GB)
    with contextlib.suppress(ValueError):
        if 0 <= float(text) <= math.inf:
            return float(text) * 1e9
    raise Problem(f"{LIMIT} is {text!r}. Give a number of gigabytes, such as 20 or 0.5.")


def lock_of(build: Path) -> BaseFileLock:
    return FileLock(build.with_name(f"{build.name}.lock"))


def is_free(build: Path) -> bool:
    """Whether a build may use that folder: it is ours, or does not exist."""
    return _is_ours(build) or not os.path.lexists(build)


def empty(build: Path) -> None:
    """Make a folder that `is_free` an empty one of ours."""
    if _is_ours(build):
        _remove_build(build)
    build.mkdir()
    (build / _MARKER).touch()


def note_use(build: Path) -> None:
    """Record a build's size, which takes too long to find for every build after every command."""
    with contextlib.suppress(OSError):
        (build / "size").write_text(str(_size(build)))


def trim() -> None:
    """A build goes only if no command holds it, and compiled code only if no process at all is using any."""
    most, root = limit(), cache.folder()
    with contextlib.suppress(OSError), contextlib.ExitStack() as stack:  # The next command tries again.
        builds = _builds(root / BUILDS)
        if sum(each.size for each in builds) + _size_of_all_files(root) <= most:
            return
        entries = sorted([*_files(), *builds])
        excess = sum(each.size for each in entries) - most
        may_take_files = excess > 0 and take_lock(stack.enter_context((root / cache.LOCK).open("a+b")), 0)
        for entry in entries:
            if excess <= 0:
                break
            if _remove_unless_used(entry, may_take_files):
                excess -= entry.size


def _remove_unless_used(entry: _Entry, may_take_files: bool) -> bool:
    if entry.paths[0].is_dir():
        with contextlib.suppress(Timeout), lock_of(entry.paths[0]).acquire(timeout=0):
            _remove_build(entry.paths[0])
            return True
        return False
    for path in entry.paths if may_take_files else ():
        path.unlink(missing_ok=True)
    return may_take_files


def at_end() -> None:
    """Of a command, whose own outcome stands whatever happens here."""
    cache.release()
    with contextlib.suppress(Problem):
        trim()


def _is_ours(build: Path) -> bool:
    return (build / _MARKER).is_file() and not build.is_symlink()


def _remove_build(build: Path) -> None:
    (build / BUILT).unlink(missing_ok=True)  # First, so that half a build is never taken for one.
    for parent, folders, _ in os.walk(build):  # Some build tools make their folders read-only.
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o700)
    for path in build.iterdir():  # The marker goes last, so that what a kill leaves is still ours.
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
    shutil.rmtree(build)


def _size_of_all_files(root: Path) -> int:
    """At least that of `_files`, which takes ten times as long to tell which of them are ours."""
    total = 0
    for item in os.scandir(root):
        with contextlib.suppress(OSError):
            total += item.stat().st_size if item.is_file() else 0
    return total


def _files() -> list[_Entry]:
    found = []
    for paths in cache.entries():
        statuses = [path.stat() for path in paths if path.exists()]
        found.append(_Entry(statuses[0].st_mtime, sum(status.st_size for status in statuses), paths))
    return found


def _builds(root: Path) -> list[_Entry]:
    found = []
    for build in filter(_is_ours, root.glob("*")):
        try:
            found.append(_Entry((build / "size").stat().st_mtime, int((build / "size").read_text()), [build]))
        except (OSError, ValueError):  # It is being built, or its command was killed.
            found.append(_Entry(0, _size(build), [build]))
    return found


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                total += Path(parent, name).lstat().st_size
    return total
