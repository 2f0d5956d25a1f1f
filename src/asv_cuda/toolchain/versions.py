"""The versions of the libraries that shape a measurement. Run as a module, it prints them as JSON."""

import contextlib
import importlib.util
import json
import re
import runpy
from collections.abc import Callable, Mapping
from pathlib import Path

from ..errors import Problem
from . import headers, nvrtc


def cupy() -> str:
    """The version that `import cupy` would give, without the half second that it takes."""
    spec = importlib.util.find_spec("cupy")
    if spec is None or spec.origin is None:
        raise Problem(f"CuPy is missing. {nvrtc.INSTALL}")
    return runpy.run_path(str(Path(spec.origin).with_name("_version.py")))["__version__"]


def with_cure(failure: str) -> str:
    """A benchmark's traceback, and what to install if it lacks CuPy."""
    return f"{failure}\n{nvrtc.INSTALL}" if "No module named 'cupy'" in failure else failure


def major(version: str) -> int:
    return int(version.partition(".")[0])


def included_headers() -> str:
    """The release of the runtime's headers that this process compiles with, such as 13.0."""
    header = headers.folders()[1] / "cuda_runtime_api.h"
    number = int(re.findall(rb"#define CUDART_VERSION +(\d+)", header.read_bytes())[0])
    return f"{number // 1000}.{number // 10 % 100}"


def runtime_headers(environment: Mapping[str, str]) -> str | None:
    """Their version in an environment with these libraries and requirements, or None if it has no NVRTC."""
    if "nvrtc" not in environment:
        return None
    import importlib.metadata  # Here, since every command of asv's waits for this module to run.

    wheel = "nvidia-cuda-runtime" + "-cu12" * (major(environment["nvrtc"]) == 12)
    try:
        return environment.get(wheel) or environment.get(f"pip+{wheel}") or importlib.metadata.version(wheel)
    except importlib.metadata.PackageNotFoundError:  # They come from a toolkit.
        with contextlib.suppress(Problem):
            return included_headers()
    return None


def libraries() -> dict[str, str]:
    """Those that name an environment. One more would cut every stored line of history."""
    return {name: version() for name, version in _LIBRARIES.items()}


def installed_libraries() -> dict[str, str]:
    """Those of them that are there. A program, or a benchmark of asv's own kinds, needs none."""
    found = {}
    for name, version in _LIBRARIES.items():
        with contextlib.suppress(Problem):
            found[name] = version()
    return found


_LIBRARIES: dict[str, Callable[[], str]] = {
    "cupy": cupy,
    "nvrtc": nvrtc.version,
    "cccl": lambda: headers.cccl().version,
}

if __name__ == "__main__":
    print(json.dumps(installed_libraries()))
