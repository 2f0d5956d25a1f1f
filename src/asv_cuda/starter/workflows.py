"""The GitHub workflows that a repository is given, and the action that installs asv-cuda for them."""

import importlib.metadata
import json
import os
import shlex
from collections.abc import Collection
from pathlib import Path

from . import configuration
from .contents import texts
from .plan.settings import FILE, HOSTED, Settings, Unusable
from .project import Project

ACTION = Path(".github/actions/asv-cuda/action.yml")
_WORKFLOWS = Path(".github/workflows")
_PREFIX = "asv-cuda-"
_GATE = "gate.yml", "gate-comment.yml"
_BUILDS = "builds.yml"
_HISTORY = "history.yml", "history-runner.yml", "nightly.yml", "pages.yml"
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
    project: Project, folder: Path, results: str, *, has_benchmarks: bool, needs_toolkit: bool, history: bool
) -> dict[Path, str]:
    """`folder` holds asv.conf.json. With `needs_toolkit`, GitHub's own runners are given nothing to build."""
    builds_package = has_benchmarks and project.build_requires is not None
    names = list(_GATE)
    if needs_toolkit or builds_package:
        names.append(_BUILDS)
    if history:
        names += _HISTORY
    changes = {
        "branches: [main]": f"branches: [{json.dumps(project.branch)}]",
        "working-directory: .\n": f"working-directory: {json.dumps(os.fspath(folder))}\n",
        "RESULTS: results\n": f"RESULTS: {json.dumps(results)}\n",
        " .asv/env\n": f" {os.path.normpath(folder / _env_dir(project))}\n",
        **{
            start + name: start + _PREFIX + name
            for name in names
            for start in ("workflows/", "workflow run ")
        },
    }
    files = {Path(FILE): _settings(project, needs_toolkit, builds_package), ACTION: _action(has_benchmarks)}
    for name, text in texts("workflows").items():
        if name in names:
            for old, new in changes.items():
                text = text.replace(old, new)
            files[_WORKFLOWS / f"{_PREFIX}{name}"] = text
    return files


def next_steps(files: Collection[Path]) -> list[str]:
    """What is left to do before those files, from `files_for`, can work."""
    steps = [f"For pull requests, set gpu_runner in {FILE}, and say there how your environment is made."]
    if _WORKFLOWS / f"{_PREFIX}history.yml" in files:
        steps.append(
            "For the history, set the repository's variable GPU_RUNNERS to a list of labels, such as "
            '["gpu"]. To publish it, set PUBLISH_PAGES to true.'
        )
    else:
        steps.append("`asv-cuda init --history` adds the workflows that record the history and publish it.")
    if "file:" in origin():
        steps.append(
            f"{ACTION} names asv-cuda by its path on this machine. "
            "For the workflows, put the address of its git repository there."
        )
    return steps


def problems(root: Path) -> list[str]:
    """What is wrong with the gate of the repository at `root`, each as a cause and its cure."""
    if not ((root / FILE).exists() or (root / ACTION).exists()):
        return []
    try:
        (chosen := Settings.of_checkout(root)).runners()
    except Unusable as error:
        return [str(error)]
    except OSError as error:
        return [f"{error.filename} cannot be read ({error.strerror}). Make it a readable file."]
    if (root / ACTION.with_name("plan")).exists() and chosen != Settings(
        chosen.gpu_runner, chosen.static_runner
    ):
        return [
            f"These workflows read only the runners from {FILE}. For its other keys, delete {ACTION.parent} "
            f"and {_WORKFLOWS}/{_PREFIX}*.yml, and run `asv-cuda init`."
        ]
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


def _env_dir(project: Project) -> str:
    """Where asv keeps the wheels that it builds."""
    existing = project.asv_configuration()
    return configuration.read(existing).get("env_dir", "env") if existing else ".asv/env"


def _settings(project: Project, needs_toolkit: bool, builds_package: bool) -> str:
    static = "false  # GitHub's runners have no CUDA toolkit." if needs_toolkit else f'"{HOSTED}"'
    setup = '# setup = "source /opt/venv/bin/activate"'
    if builds_package:
        setup = f"""\
setup = '''
python3 -m venv "$RUNNER_TEMP/project"
source "$RUNNER_TEMP/project/bin/activate"
pip install --quiet {shlex.join([*(project.build_requires or ()), "."])}
'''"""
    return f"""\
# Where your code is measured, and in what. A pull request is judged by this file as its base branch has it.

# The label of a GPU runner, or false to pass with nothing timed. Until this is set, no pull request passes.
# gpu_runner = "gpu"

# The runner for the series that need no GPU, or false to leave them to the GPU runner.
static_runner = {static}

# Your project's environment: an image, bash that makes or activates it, or both. Otherwise, the runner's.
# container = "ghcr.io/you/your-image"
{setup}

# A pull request that changes only these passes, and waits for no GPU.
# skip_paths = ["docs", "**/*.md"]
"""


def _action(has_benchmarks: bool) -> str:
    installed = {
        name: found.version for name in _PINNED for found in importlib.metadata.distributions(name=name)
    }
    extra = "[cu12]" if "cupy-cuda12x" in installed else "[cu13]"
    requirement = f"asv-cuda{extra if has_benchmarks else ''}{origin()}"
    pins = " ".join(f"{name}=={version}" for name, version in installed.items())
    text = texts("action")[ACTION.name].replace(
        "default: asv-cuda\n", f"default: {json.dumps(requirement)}\n"
    )
    return text.replace("default: pins\n", f"default: {json.dumps(pins)}\n")
