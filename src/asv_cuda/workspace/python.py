"""Give a checkout its own Python packages, apart from the other commit's and from the user's."""

import functools
import json
import os
import shutil
import sys
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import processes
from ..errors import MachineFault

_STARTUP = Path(__file__).with_name("startup")
_RECEIPTS = "uv-receipt.toml", "pipx_metadata.json"
_PACKAGE_FOLDERS = "lib", "python/src", "python", "src", "."
# NVIDIA's libraries are looked for through site.getsitepackages, not sys.path.
_BORROW = """\
import os, site, sys

# Without the standard library: an isolated build of pip's drops all that getsitepackages gives.
KNOWN = set(map(os.path.realpath, sys.path))
# Another Python that is shown this folder has packages of its own.
IS_OWN = os.path.realpath(__file__).startswith(os.path.realpath(sys.prefix) + "/")
BORROWED = [path for path in {paths!r} if IS_OWN and path not in KNOWN]
for path in BORROWED:
    site.addsitedir(path)
own = site.getsitepackages
site.getsitepackages = lambda prefixes=None: own(prefixes) + (BORROWED if prefixes is None else [])
"""


class Python(NamedTuple):
    executable: str
    paths: tuple[str, ...]
    """The folders that it imports from."""

    @property
    def prefix(self) -> Path:
        return Path(self.executable).parents[1].resolve()


def leave_tool() -> None:
    """Take asv-cuda's own environment off the PATH, if it is a tool's. `uvx` puts it before the project's."""
    if _is_tool():
        own, folders = Path(sys.prefix, "bin").resolve(), os.get_exec_path()
        os.environ["PATH"] = os.pathsep.join(folder for folder in folders if Path(folder).resolve() != own)


def _is_tool() -> bool:
    prefix = Path(sys.prefix)
    return prefix.parent.name.startswith("archive-v") or any((prefix / name).exists() for name in _RECEIPTS)


@functools.cache
def host() -> Python:
    """The one on the user's PATH. Where there is none, a tool's packages must not stand in."""
    own = os.path.realpath(sys.executable) if _is_tool() else sys.executable
    return described(shutil.which("python") or shutil.which("python3") or own)


def described(executable: str) -> Python:
    executable = os.path.abspath(executable)
    printed = _run([executable, "-c", "import json, sys; print(json.dumps(sys.path))"])
    return Python(executable, import_paths(json.loads(printed.splitlines()[-1])))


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


def create_environment(folder: Path, lender: Python) -> None:
    """What a build installs goes here. All else is borrowed."""
    _run([lender.executable, "-m", "venv", "--without-pip", str(folder)])
    borrow(folder, lender.paths)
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
