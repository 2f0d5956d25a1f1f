"""Find NVIDIA's headers: the newest CCCL that is installed, and the runtime's."""

import functools
import hashlib
import os
import re
import sys
from pathlib import Path
from typing import NamedTuple

from ..errors import Problem
from . import nvrtc

# Relative to an import path: the wheels for CUDA 13 and 12, and cuda-cccl.
_CCCL_IN_PACKAGES = (
    "nvidia/cu13/include/cccl",
    "nvidia/cuda_cccl/include",
    "cuda/cccl/headers/include",
)


class Cccl(NamedTuple):
    release: tuple[int, int, int]
    folder: Path

    @property
    def version(self) -> str:
        return ".".join(map(str, self.release))


@functools.cache
def cccl() -> Cccl:
    folders = [Path(root, place) for root in sys.path for place in _CCCL_IN_PACKAGES]
    folders += [_runtime() / "cccl", _runtime()]
    found = []
    for folder in folders:
        if (header := folder / "cub/version.cuh").is_file():
            number = int(re.findall(rb"#define CUB_VERSION (\d+)", header.read_bytes())[0])
            found.append(Cccl((number // 100_000, number // 100 % 1000, number % 100), folder))
    if not found:
        raise Problem(f"The CCCL headers are missing. {nvrtc.INSTALL}")
    return max(found, key=lambda candidate: candidate.release)


def folders() -> tuple[Path, Path]:
    return cccl().folder, _runtime()


@functools.cache
def fingerprint() -> str:
    """A digest that changes when any of these thousands of files does, without reading them."""
    digest = hashlib.sha256()
    pending = [str(folder) for folder in folders()]
    seen = set(pending)
    while pending:
        for item in sorted(os.scandir(pending.pop()), key=lambda item: item.name):
            if item.is_file():
                status = item.stat()
                digest.update(f"{item.path} {status.st_size} {status.st_mtime_ns}\n".encode())
            elif item.is_dir() and item.path not in seen:
                pending.append(item.path)
    return digest.hexdigest()


@functools.cache
def _runtime() -> Path:
    nvrtc.version()  # With no NVRTC, its message says what to install.
    from cuda.pathfinder import find_nvidia_header_directory

    folder = find_nvidia_header_directory("cudart")
    if folder is None:
        raise Problem(f"The CUDA runtime headers are missing. {nvrtc.INSTALL}")
    return Path(folder)
