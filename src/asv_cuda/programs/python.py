"""Give a checkout its own Python packages, apart from the other commit's and from the user's."""

import functools
import json
import os
import shutil
import sys
from collections.abc import Collection, Mapping
from pathlib import Path

from .. import processes
from ..errors import MachineFault
from ..toolchain.borrowing import borrow

_STARTUP = Path(__file__).with_name("startup")
_PACKAGE_FOLDERS = "lib", "python/src", "python", "src", "."


def distributions_of_host() -> list[Path]:
    """The folder of each one's metadata."""
    patterns = "*.dist-info", "*.egg-info", "EGG-INFO"
    return [each for path in _host()[1] for pattern in patterns for each in Path(path).glob(pattern)]


def packages_in(root: Path, modules: Collection[str] = ()) -> dict[str, str]:
    """The folder to import each from: every package of a checkout, and any of `modules` that it has."""
    folders = [
        root / each for each in _PACKAGE_FOLDERS if each == "." or not (root / each / "__init__.py").exists()
    ]
    found = {
        name: str(folder)
        for folder in folders
        for name in filter(str.isidentifier, modules)
        if any(folder.glob(f"{name}.*so")) or (folder / f"{name}.py").exists()
    }
    found |= {init.parent.name: str(folder) for folder in folders for init in folder.glob("*/__init__.py")}
    return {name: found[name] for name in found.keys() - {*sys.stdlib_module_names, "test", "asv_cuda"}}


def create_environment(folder: Path) -> None:
    """What a build installs goes here. All else is borrowed from the Python on the user's PATH."""
    python, paths = _host()
    _run([python, "-m", "venv", "--without-pip", str(folder)])
    borrow(_site_packages(folder)[0], paths)
    # For a command that sets its own PYTHONPATH.
    hook = f"import runpy; runpy.run_path({str(_STARTUP / 'sitecustomize.py')!r})\n"
    (_site_packages(folder)[0] / "_asv_cuda_startup.pth").write_text(hook, encoding="utf-8")


def activated(folder: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Any pip then installs into that environment, whichever Python runs it."""
    path = os.pathsep.join([str(folder / "bin"), environ.get("PATH", os.defpath)])
    return {**environ, "PATH": path, "VIRTUAL_ENV": str(folder), "PIP_PYTHON": str(folder / "bin/python")}


def importing_from(
    root: Path,
    environ: Mapping[str, str],
    *,
    environment: Path | None = None,
    modules: Collection[str] = (),
    foreign: Collection[str] = (),
    notes: Path | None = None,
) -> dict[str, str]:
    """Variables under which the packages in `environment`, and then those in `root`, come first.

    So do `modules`. Any module whose path still starts with one of `foreign` is listed in the file `notes`.
    """
    plan = {
        "packages": packages_in(root, modules),
        "own": f"{os.path.commonpath([root, environment or root])}/",
        "installed": list(map(str, _site_packages(environment))) if environment else [],
        "foreign": list(foreign),
        "notes": notes and str(notes),
    }
    path = os.pathsep.join(filter(None, [str(_STARTUP), environ.get("PYTHONPATH")]))
    return {**environ, "PYTHONPATH": path, "ASV_CUDA_IMPORTS": json.dumps(plan)}


def _site_packages(environment: Path) -> list[Path]:
    return list(environment.glob("lib/python*/site-packages"))


@functools.cache
def _host() -> tuple[str, list[str]]:
    """The user's Python, and the folders of its packages."""
    python = shutil.which("python") or shutil.which("python3") or sys.executable
    paths = json.loads(_run([python, "-c", "import json, sys; print(json.dumps(sys.path))"]).splitlines()[-1])
    return python, [str(Path(each).resolve()) for each in paths if each and Path(each).is_dir()]


def _run(command: list[str]) -> str:
    done = processes.run(command, what=command[0], deadline=120, cwd=Path("/"))
    if done.returncode:
        raise MachineFault(f"{command[0]} cannot make an environment for the build:\n{done.stderr.strip()}")
    return done.stdout
