"""Build C code of the instrument with the host's compiler, and load it."""

import ctypes
import functools
import os
import shlex
import shutil
from pathlib import Path

from .. import processes
from ..errors import MachineFault, Skip
from . import cache

_OPTIONS = ("-O2", "-shared", "-fPIC", "-pthread")


def compiler() -> list[str]:
    name, *options = shlex.split(os.environ.get("CC") or "cc")
    path = shutil.which(name)
    if path is None:
        raise Skip(f"there is no C compiler ({name}); install gcc, or set CC")
    return [path, *options]


@functools.cache
def library(source: Path) -> ctypes.CDLL:
    """`source` is a file, or a folder of files and their headers."""
    command, files = [*compiler(), *_OPTIONS], sorted(source.glob("*.[ch]")) or [source]
    path = cache.entry(".so", *map(Path.read_bytes, files), command, cache.stamp(command[0]))
    if not cache.holds(path):
        with cache.writing(path) as scratch:
            sources = [file for file in files if file.suffix == ".c"]
            done = processes.run(
                [*command, *sources, "-ldl", "-lrt", "-o", scratch], what="The C compiler", deadline=60
            )
            if done.returncode:
                raise MachineFault(
                    f"{command[0]} cannot build {source.name}:\n{done.stderr.strip()}\n"
                    "Install the C library's headers, or set CC."
                )
    try:
        return ctypes.CDLL(str(path))
    except OSError as error:
        raise MachineFault(
            f"What was built cannot be loaded ({error}). "
            "Set ASV_CUDA_CACHE to a folder that is not mounted noexec."
        ) from None
