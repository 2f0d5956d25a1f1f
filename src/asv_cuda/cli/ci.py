"""`asv-cuda ci`"""

import enum
import json
import os
import sys
import uuid
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from .. import git
from ..errors import Problem
from ..starter.plan import jobs
from ..starter.plan.settings import Settings


class Step(enum.StrEnum):
    PLAN = "plan"
    """Where the gate's jobs run."""
    SETTINGS = "settings"
    """The checkout's own settings, for the workflows of the main branch."""
    BUILD = "build"
    """Build HEAD as the gate builds a base."""
    IS_EMPTY = "is-empty"
    """Exit 0 if the JSON report on standard input lacks a verdict only for want of a case to compare."""


def ci(step: Annotated[Step, typer.Argument(metavar="STEP", help=", ".join(Step))]) -> None:
    """Take a step of the workflows that `init` writes."""
    if step is Step.PLAN:
        _write_outputs(jobs.plan(git.root(), json.loads(_given_by_github("GITHUB_EVENT_PATH").read_bytes())))
    elif step is Step.SETTINGS:
        _write_outputs(_settings())
    elif step is Step.BUILD:
        _build()
    else:
        raise typer.Exit(0 if _is_empty(sys.stdin.read()) else 1)


def _settings() -> dict[str, str]:
    from ..asv_bridge import configuration
    from ..starter.plan.builders import builders

    chosen = Settings.of_checkout(git.root())
    with configuration.as_problems("asv.conf.json cannot be used"):
        found = builders(chosen, configuration.read())
    container = json.dumps(chosen.container_for("gpu"))
    return {"setup": chosen.setup, "gpu-container": container, "builders": json.dumps(found)}


def _build() -> None:
    from ..asv_bridge import configuration
    from ..asv_bridge.checkouts import Project
    from ..subjects.subject import Subject
    from ..toolchain import trimming
    from ..workspace import builds, portable

    project = Project(configuration.load(None))
    commit = git.do(project.repository, "rev-parse", "HEAD")
    if (project.suite / "__init__.py").is_file():
        portable.by_content(project.install(commit, lane=0).workspace.state / "inputs" / commit)
    if recipe := project.recipe():
        with builds.built(replace(Subject.at(project.repository, commit), recipe=recipe)) as workspace:
            portable.by_content(workspace.state / trimming.BUILT)


def _is_empty(text: str) -> bool:
    try:
        report = json.loads(text)
        found = {(case["status"], bool(case["failed"])) for case in report["cases"]}
    except (ValueError, LookupError, TypeError):
        raise Problem("Standard input has no report. Give it what `asv-cuda gate --json` wrote.") from None
    is_unmatched = (
        bool(found) and found <= {("new", False), ("skipped", False)} and len(report["doubts"]) == 1
    )
    return report.get("selected") == 0 or is_unmatched


def _write_outputs(outputs: Mapping[str, str]) -> None:
    end = uuid.uuid4().hex
    with _given_by_github("GITHUB_OUTPUT").open("a", encoding="utf-8") as file:
        file.writelines(f"{key}<<{end}\n{value}\n{end}\n" for key, value in outputs.items())


def _given_by_github(name: str) -> Path:
    if name not in os.environ:
        raise Problem(f"{name} is not set. This step is for GitHub Actions: elsewhere, run `asv-cuda gate`.")
    return Path(os.environ[name])
