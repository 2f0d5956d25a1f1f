"""The versions of the libraries that shape a measurement. Run as a module, it prints them as JSON."""

import importlib.util
import json
import runpy
import sys
from pathlib import Path

from ..errors import Problem
from . import headers, nvrtc


def cupy() -> str:
    """The version that `import cupy` would give, without the half second that it takes."""
    spec = importlib.util.find_spec("cupy")
    if spec is None or spec.origin is None:
        raise Problem(f"CuPy is missing. {nvrtc.INSTALL}")
    return runpy.run_path(str(Path(spec.origin).with_name("_version.py")))["__version__"]


def libraries() -> dict[str, str]:
    return {"cupy": cupy(), "nvrtc": nvrtc.version(), "cccl": headers.cccl().version}


if __name__ == "__main__":
    try:
        print(json.dumps(libraries()))
    except Problem as problem:
        sys.exit(str(problem))
