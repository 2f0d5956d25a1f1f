"""Put the tracing library into every process of a command."""

import os
from collections.abc import Mapping
from pathlib import Path

from ...errors import MachineFault, Skip
from ...measuring.trace import cupti
from ...toolchain import host_c

_PLUGIN = "_asv_cuda_sections"
TICKS = "ASV_CUDA_TICKS"
"""A run with this variable records call stacks too."""


def variables(folder: Path, more: Mapping[str, str] | None = None) -> dict[str, str]:
    """Those under which every process that uses CUDA writes its trace in `folder`.

    The library hands them, and `more`, to any child that is started with an environment of its own.
    """
    link = _library("inject", folder)
    libraries = [link, _library("stacks", folder)] if TICKS in (more or {}) else [link]
    ours = {
        "CUDA_INJECTION64_PATH": link,
        "NVTX_INJECTION64_PATH": link,
        "ASV_CUDA_TRACE": str(folder),
        "ASV_CUDA_CUPTI": cupti.path(),
        **(more or {}),
    }
    lists = {"LD_PRELOAD": ":".join(libraries), "PYTHONPATH": str(_install_plugin(folder / "python"))}
    inherited = [f"{name}={value}\n" for name, value in ours.items()]
    inherited += [f"{name}+={entry}\n" for name, entry in lists.items()]
    joined = {name: ":".join(filter(None, [os.getenv(name), entry])) for name, entry in lists.items()}
    return {**ours, **joined, "ASV_CUDA_INHERITED": "".join(inherited)}


def _library(name: str, folder: Path) -> str:
    """A link to it, since LD_PRELOAD has no way to quote a space or a colon in the cache's path."""
    try:
        (link := folder / f"asv_cuda_{name}.so").symlink_to(
            host_c.library(Path(__file__).with_name(name))._name
        )
    except Skip as reason:
        raise MachineFault(f"A program cannot be traced, since {reason}.") from None
    return str(link)


def _install_plugin(folder: Path) -> Path:
    """By an entry point, so that a pytest which ignores PYTHONPATH runs without it, and does not fail."""
    (metadata := folder / f"{_PLUGIN[1:]}-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {_PLUGIN[1:]}\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[pytest11]\n{_PLUGIN[1:]} = {_PLUGIN}\n")
    (folder / f"{_PLUGIN}.py").symlink_to(Path(__file__).with_name("pytest_plugin.py"))
    return folder
