"""The GitHub workflows that a repository is given, and the action that installs asv-cuda for them."""

import importlib.metadata
import json
import os
from pathlib import Path

from .contents import texts
from .plan import settings
from .project import Project

ACTION = Path(".github/actions/asv-cuda")
_WORKFLOWS = Path(".github/workflows")
_PREFIX = "asv-cuda-"
_PINNED = (
    "cupy-cuda12x",
    "cupy-cuda13x",
    "nvidia-cuda-cccl",
    "nvidia-cuda-nvrtc",
    "nvidia-cuda-nvrtc-cu12",
    "nvidia-cuda-runtime",
    "nvidia-cuda-runtime-cu12",
)


def files_for(
    project: Project, folder: Path, results: str, *, needs_toolkit: bool = False
) -> dict[Path, str]:
    """`folder` holds asv.conf.json. With `needs_toolkit`, GitHub's own runners are given nothing to build."""
    workflows = texts("workflows")
    changes = {
        "branches: [main]": f"branches: [{json.dumps(project.branch)}]",
        "working-directory: .\n": f"working-directory: {json.dumps(os.fspath(folder))}\n",
        "RESULTS: results\n": f"RESULTS: {json.dumps(results)}\n",
        **{
            start + name: start + _PREFIX + name
            for name in workflows
            for start in ("workflows/", "workflow run ")
        },
    }
    files = {Path(settings.FILE): _settings(needs_toolkit)}
    files |= {ACTION / name: text for name, text in texts("action").items()}
    files |= {ACTION / "plan" / name: text for name, text in texts("../plan").items()}
    files[ACTION / "requirements.txt"] = "\n".join(_requirements(project, needs_toolkit)) + "\n"
    for name, text in workflows.items():
        for old, new in changes.items():
            text = text.replace(old, new)
        files[_WORKFLOWS / f"{_PREFIX}{name}"] = text
    return files


def problems(root: Path) -> list[str]:
    """What is wrong with the gate of the repository at `root`, each as a cause and its cure."""
    try:
        if (root / settings.FILE).exists() or (root / ACTION / "plan").exists():
            chosen = root / settings.FILE
            settings.runners(chosen.read_bytes() if chosen.exists() else None)
    except settings.Unusable as error:
        return [str(error)]
    except OSError as error:
        return [f"{error.filename} cannot be read ({error.strerror}). Make it a readable file."]
    return []


def origin() -> str:
    """Where this copy of asv-cuda was installed from, as the end of a requirement."""
    package = importlib.metadata.distribution("asv-cuda")
    if not (recorded := package.read_text("direct_url.json")):
        return f"=={package.version}"
    source = json.loads(recorded)
    if repository := source.get("vcs_info"):
        return f" @ {repository['vcs']}+{source['url']}@{repository['commit_id']}"
    return f" @ {source['url']}"


def _settings(needs_toolkit: bool) -> str:
    static = "false  # GitHub's runners have no CUDA toolkit." if needs_toolkit else f'"{settings.HOSTED}"'
    return f"""\
# Where the gate runs. A pull request is judged by this file as its base branch has it.

# The label of a GPU runner, or false to pass with nothing timed. Until this is set, no pull request passes.
# gpu_runner = "gpu"

# The runner for the series that need no GPU, or false to leave them to the GPU runner.
static_runner = {static}
"""


def _requirements(project: Project, needs_toolkit: bool) -> list[str]:
    installed = {
        name: each.version for name in _PINNED for each in importlib.metadata.distributions(name=name)
    }
    lines = [
        f"asv-cuda[{'cu12' if 'cupy-cuda12x' in installed else 'cu13'}]{origin()}",
        "# Each of these shapes what is measured, so they move only by a commit.",
        *(f"{name}=={version}" for name, version in installed.items()),
    ]
    if project.build_requires is not None:
        lines += [
            "# Each commit's build borrows these, and the package's dependencies.",
            *project.build_requires,
            # Installing the package builds it, and the jobs that store and publish have no toolkit.
            *([] if needs_toolkit else ["."]),
        ]
    return lines
