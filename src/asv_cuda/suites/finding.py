"""Find the suite to run where asv does not say."""

import importlib.util
import os
import uuid
from collections.abc import Sequence
from pathlib import Path

from ..asv_bridge.interpreter import Interpreter
from ..errors import Problem
from ..model import Case, select
from ..workspace import python
from ..workspace.workspace import Workspace


def interpreter(folder: Path | None) -> Interpreter:
    """For a folder of the user's, or else for the suite that was installed with the instrument."""
    if folder and not (folder / "__init__.py").is_file():
        raise Problem(f"{folder} has no __init__.py. Name the folder that holds the benchmarks.")
    # The process has a working directory of its own, and `committed` must find this one.
    environ = {**os.environ, "ASV_CONF_DIR": str(Path.cwd())}
    if folder:
        start = folder.resolve().parent
        root = next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), Path.cwd())
        environ = python.importing(environ, python.packages_in(root), root, cupy_key=uuid.uuid4().hex)
    return Interpreter(
        folder.resolve() if folder else installed(), Workspace(Path.cwd(), Path.cwd()), environ=environ
    )


def cases(of: Interpreter, patterns: Sequence[str] | None, *, stock: bool = False) -> list[Case]:
    """Those that match. Only with `stock` are asv's own kinds of benchmark among them."""
    return select(
        (case for series in of.series() if stock or not series.origin.is_asvs for case in series.cases),
        patterns,
    )


def installed() -> Path:
    """The checkout's folder if this is an editable install, whose own copy of the suite is stale."""
    checkout = Path(__file__).resolve().parents[3]
    if (checkout / "src/asv_cuda").is_dir() and (checkout / "benchmarks").is_dir():
        return checkout / "benchmarks"
    spec = importlib.util.find_spec("asv_cuda_suite")
    if spec is None or spec.origin is None:
        raise Problem("The benchmark suite is missing. Install asv-cuda again.")
    return Path(spec.origin).parent
