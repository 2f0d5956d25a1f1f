"""The checks that need no GPU."""

import importlib.metadata
import shutil
from collections.abc import Callable
from pathlib import Path

from ... import measuring
from ...errors import Problem, Skip
from ...machine import driver
from ...measuring.trace import cupti
from ...toolchain import cache, host_c, nvrtc, versions
from ...workspace import python


def cache_folder() -> str:
    with cache.writing(path := cache.entry(".probe")) as scratch:
        scratch.write_text("The cache can be written.\n")
    return str(path.parent)


def nvrtc_version() -> str:
    version = _of_extra(nvrtc.version)
    if (cuda := driver.cuda_version()) and versions.major(version) > cuda // 1000:
        raise Problem(f"NVRTC {version} is too new for a driver of CUDA {cuda // 1000}. {nvrtc.INSTALL}")
    return version


def cupy_version() -> str:
    version = _of_extra(versions.cupy)
    builds = sorted({each.name for each in importlib.metadata.distributions() if _is_cupy(each.name)})
    if len(builds) > 1:
        raise Problem(f"{' and '.join(builds)} overwrite each other's files. Uninstall both. {nvrtc.INSTALL}")
    return version


def runtime_headers() -> str:
    version = versions.included_headers()
    if versions.major(version) != versions.major(nvrtc.version()):
        raise Problem(
            f"The runtime's headers are CUDA {version}'s, and NVRTC is {nvrtc.version()}. "
            f"Keep one CUDA in this environment. {nvrtc.INSTALL}"
        )
    return f"CUDA {version}"


def cupti_library() -> str:
    return cupti.library()._name


def c_compiler() -> str:
    """Builds and loads a library, since a compiler may lack its headers, and a disk may forbid running."""
    host_c.library(Path(measuring.__file__).parent / "launch/native.c")
    return host_c.compiler()[0]


def git() -> str:
    if not (path := shutil.which("git")):
        raise Skip("asv needs git for history; install it with your package manager")
    return path


def programs_python() -> str:
    return python.host().executable


def _of_extra(version: Callable[[], str]) -> str:
    try:
        return version()
    except Problem as problem:
        raise Skip(f"Only benchmarks need it. {problem}") from None


def _is_cupy(name: str | None) -> bool:
    return (name or "").lower().replace("_", "-").startswith("cupy-cuda")
