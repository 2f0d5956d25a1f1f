"""Give a checkout its own Python packages, apart from the other commit's and from the user's."""

import functools
import json
import os
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from .. import processes
from ..errors import MachineFault

_STARTUP = Path(__file__).with_name("startup")
_PACKAGE_FOLDERS = "lib", "python/src", "python", "src", "."
# NVIDIA's libraries are looked for through site.getsitepackages, not sys.path.
_BORROW = """\
import os, site, sys

# Without the standard library: an isolated build of pip's drops all that getsitepackages gives.
KNOWN = set(map(os.path.realpath, sys.path))
BORROWED = [path for path in {paths!r} if path not in KNOWN]
for path in BORROWED:
    site.addsitedir(path)
own = site.getsitepackages
site.getsitepackages = lambda prefixes=None: own(prefixes) + (BORROWED if prefixes is None else [])
"""


@functools.cache
def host() -> tuple[str, tuple[str, ...]]:
    """The Python on the user's PATH, and the folders of its packages."""
    python = shutil.which("python") or shutil.which("python3") or sys.executable
    paths = json.loads(_run([python, "-c", "import json, sys; print(json.dumps(sys.path))"]).splitlines()[-1])
    return python, import_paths(paths)


def import_paths(paths: Sequence[str]) -> tuple[str, ...]:
    return tuple(str(Path(path).resolve()) for path in paths if path and Path(path).is_dir())


def packages_in(root: Path, modules: Collection[str] = ()) -> dict[str, str]:
    """The folder to import each from: every package of a checkout, and any of `modules` that it has."""
    folders = [
        root / name for name in _PACKAGE_FOLDERS if name == "." or not (root / name / "__init__.py").exists()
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
    python, paths = host()
    _run([python, "-m", "venv", "--without-pip", str(folder)])
    borrow(folder, paths)
    add_startup(folder)


def borrow(environment: Path, paths: Sequence[str]) -> None:
    """Let it import from those folders after its own, so that it needs no network."""
    packages = site_packages(environment)[0]
    (packages / "_asv_cuda_host.py").write_text(_BORROW.format(paths=list(paths)), encoding="utf-8")
    (packages / "_asv_cuda_host.pth").write_text("import _asv_cuda_host\n")


def add_startup(environment: Path) -> None:
    """For a command that sets its own PYTHONPATH. The file's name sorts after that of the borrowed paths.

    Environments outlive an upgrade, so the name must stay: it replaces the hook that they have.
    """
    start = f"sys.path.append({str(_STARTUP)!a}), __import__('_asv_cuda_startup')"
    line = f"import os, sys; 'ASV_CUDA_STARTUP' in os.environ and ({start})\n"
    for packages in site_packages(environment):
        (packages / "_asv_cuda_redirect.pth").write_text(line)


def activated(folder: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Any pip then installs into that environment, whichever Python runs it."""
    path = os.pathsep.join([str(folder / "bin"), environ.get("PATH", os.defpath)])
    return {**environ, "PATH": path, "VIRTUAL_ENV": str(folder), "PIP_PYTHON": str(folder / "bin/python")}


def importing(
    environ: Mapping[str, str],
    packages: Mapping[str, str],
    root: Path,
    *,
    tree: Path | None = None,
    environment: Path | None = None,
    adds_environment: bool = False,
    cupy_key: str | None = None,
) -> dict[str, str]:
    """Variables under which any Python takes `packages` from `environment`, or else from the checkout `root`.

    Import paths into `tree` lead into `root`. With `adds_environment`, any Python can import what is there.
    CuPy's cache keeps the kernels that include the user's headers under `cupy_key`.
    """
    plan = {
        "packages": dict(packages),
        "root": str(root),
        "tree": tree and str(tree),
        "installed": list(map(str, site_packages(environment))) if environment else [],
        "adds_installed": adds_environment,
        "cupy_key": cupy_key,
    }
    path = os.pathsep.join(filter(None, [str(_STARTUP), environ.get("PYTHONPATH")]))
    return {**environ, "PYTHONPATH": path, "ASV_CUDA_STARTUP": ascii(plan)}


def site_packages(environment: Path) -> list[Path]:
    return list(environment.glob("lib/python*/site-packages"))


def _run(command: list[str]) -> str:
    done = processes.run(command, what=command[0], deadline=120, cwd=Path("/"))
    if done.returncode:
        raise MachineFault(f"{command[0]} cannot make an environment for the build:\n{done.stderr.strip()}")
    return done.stdout
