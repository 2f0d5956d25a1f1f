"""Find the suite that was installed with the instrument."""

import importlib.util
from pathlib import Path

from ..errors import Problem


def installed() -> Path:
    """The checkout's folder if this is an editable install, whose own copy of the suite is stale."""
    checkout = Path(__file__).resolve().parents[3]
    if (checkout / "src/asv_cuda").is_dir() and (checkout / "benchmarks").is_dir():
        return checkout / "benchmarks"
    spec = importlib.util.find_spec("asv_cuda_suite")
    if spec is None or spec.origin is None:
        raise Problem("The benchmark suite is missing. Install asv-cuda again.")
    return Path(spec.origin).parent
