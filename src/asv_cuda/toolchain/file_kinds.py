"""Tell what a compiler made, and what a package manager installed, from sources and data."""

import functools
import mmap
import os
from pathlib import Path

SOURCES = tuple(".py .pyx .sh .cu .cuh .c .cc .cpp .cxx .h .hpp .inl .cmake .mk".split())  # noqa: SIM905
_ELF, _ARCHIVE = b"\x7fELF", b"!<arch>\n"
_GPU_SUFFIXES = ".ptx", ".cubin", ".fatbin"
_SIGNS_OF_DEPENDENCIES = "pyvenv.cfg", "conda-meta", "bin/nvcc", ".git/HEAD", "*.dist-info"


def is_built(path: Path) -> bool:
    return path.suffix in (*_GPU_SUFFIXES, ".whl") or first_bytes(path, 8).startswith((_ELF, _ARCHIVE))


def is_installed(path: str) -> bool:
    """Whether it belongs to a Python, or to one of its packages."""
    return "/lib/python" in path or "/site-packages/" in path


def has_gpu_code(path: Path) -> bool:
    if path.suffix in _GPU_SUFFIXES or first_bytes(path, 4) != _ELF:
        return path.suffix in _GPU_SUFFIXES
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.rfind(b".nv_fatbin\0") >= 0


def first_bytes(path: Path, count: int) -> bytes:
    """Empty unless it is a plain file that can be read."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        return b""
    with path.open("rb") as file:
        return file.read(count)


@functools.cache
def holds_dependencies(folder: Path) -> bool:
    """Whether it is a virtual or conda environment, a CUDA toolkit, a clone, or a folder of packages."""
    return folder.is_dir() and any(any(folder.glob(sign)) for sign in _SIGNS_OF_DEPENDENCIES)
