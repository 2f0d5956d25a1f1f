"""The files that a repository is given, by their path in it."""

import importlib.metadata
import json
import os
from pathlib import Path
from typing import Any

from .project import Project

ACTION = Path(".github/actions/asv-cuda")
_FILES = Path(__file__).with_name("files")
_PINNED = ("cupy-cuda12x", "cupy-cuda13x", "nvidia-cuda-cccl", "nvidia-cuda-nvrtc", "nvidia-cuda-nvrtc-cu12")
_ALL_BUT_ITSELF = "*\n!.gitignore\n"


def _texts(folder: str) -> dict[str, str]:
    paths = sorted(path for path in (_FILES / folder).iterdir() if path.is_file())
    return {path.name: path.read_text(encoding="utf-8") for path in paths}


def example(benchmarks: Path, kernels: str) -> dict[Path, str]:
    files = {Path(kernels, name): text for name, text in _texts("kernels").items()}
    for name, text in _texts("benchmarks").items():
        files[benchmarks / name] = text.replace('"kernels/', f'"{kernels}/')
    return files


def ignores(settings: dict[str, Any]) -> dict[Path, str]:
    """Each in its own folder, so that the repository's .gitignore need not be edited."""
    return {
        Path(".asv/.gitignore"): _ALL_BUT_ITSELF,
        Path(settings["html_dir"], ".gitignore"): _ALL_BUT_ITSELF,
        Path(settings["results_dir"], ".gitignore"): "/no-gpu/\n/*-no-gpu/\n*.partial\n",
        Path(settings["benchmark_dir"], ".gitignore"): "__pycache__/\n",
    }


def workflows(project: Project, folder: Path, results: str) -> dict[Path, str]:
    """`folder` holds asv.conf.json."""
    changes = {
        "branches: [main]": f"branches: [{json.dumps(project.branch)}]",
        "working-directory: .\n": f"working-directory: {json.dumps(os.fspath(folder))}\n",
        "RESULTS: results\n": f"RESULTS: {json.dumps(results)}\n",
    }
    files = {ACTION / name: text for name, text in _texts("action").items()}
    files[ACTION / "requirements.txt"] = "\n".join(_requirements(project)) + "\n"
    for name, text in _texts("workflows").items():
        for old, new in changes.items():
            text = text.replace(old, new)
        files[Path(".github/workflows", f"asv-cuda-{name}")] = text
    return files


def origin() -> str:
    """Where this copy of asv-cuda was installed from, as the end of a requirement."""
    package = importlib.metadata.distribution("asv-cuda")
    if not (recorded := package.read_text("direct_url.json")):
        return f"=={package.version}"
    source = json.loads(recorded)
    if repository := source.get("vcs_info"):
        return f" @ {repository['vcs']}+{source['url']}@{repository['commit_id']}"
    return f" @ {source['url']}"


def _requirements(project: Project) -> list[str]:
    installed = {
        name: each.version for name in _PINNED for each in importlib.metadata.distributions(name=name)
    }
    lines = [
        f"asv-cuda[{'cu12' if 'cupy-cuda12x' in installed else 'cu13'}]{origin()}",
        "# A new version of any of these starts a new line in the history.",
        *(f"{name}=={version}" for name, version in installed.items()),
    ]
    if project.build_requires is not None:
        lines += [
            "# Each commit's build borrows these, and the package's dependencies.",
            *project.build_requires,
            ".",
        ]
    return lines
