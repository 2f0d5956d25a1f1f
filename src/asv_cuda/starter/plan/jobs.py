"""Decide where each job of the gate runs, as the outputs of its first job.

`JOB-runner` is a runner's label, and `JOB-off` says that the job is not wanted. A job with neither fails,
with `reason`: it cannot be skipped, since GitHub would count that as passed.
"""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ... import git, processes
from ...errors import Problem
from . import earlier
from .settings import FILE, Settings, Unusable, is_disposable

LABEL = "run-on-gpu"
_NEVER_SKIPPED = ".github", "**/asv.conf.json", "**/asv.conf.jsonc", ".gitmodules", "**/.gitattributes"


def plan(root: Path, event: dict[str, Any]) -> dict[str, str]:
    try:
        return _repeated(event) or _planned(root, event)
    except Problem as problem:
        return {"reason": " ".join(str(problem).splitlines())}


def _label(event: dict[str, Any]) -> str | None:
    return event["label"]["name"].lower() if event.get("action") == "labeled" else None


def _repeated(event: dict[str, Any]) -> dict[str, str] | None:
    """Any other label than ours starts a run too, which repeats the last verdict."""
    if _label(event) in (None, LABEL) or not (jobs := earlier.conclusions(os.environ["GITHUB_RUN_ID"])):
        return None
    passed = [job for job in ("static", "gpu") if jobs.get(job) in ("success", "skipped")]
    reason = "A label changes nothing, and the earlier run on this commit did not pass. See that run."
    return {"repeated": jobs["verdict"], "reason": reason} | {f"{job}-off": "true" for job in passed}


def _planned(root: Path, event: dict[str, Any]) -> dict[str, str]:
    if pull := event.get("pull_request"):
        # A fork that has been deleted has no repository.
        is_fork = (pull["head"]["repo"] or {}).get("id") != event["repository"]["id"]
        branch, base, head = pull["base"]["ref"], pull["base"]["sha"], pull["head"]["sha"]
    else:
        group, is_fork = event["merge_group"], False
        branch, base, head = (
            group["base_ref"].removeprefix("refs/heads/"),
            group["base_sha"],
            group["head_sha"],
        )
    chosen, merge_base = _settings(root, branch, is_fork), git.do(root, "merge-base", base, head)
    if _changes_only(root, merge_base, head, chosen.skip_paths):
        why = f"Nothing was measured, since every changed file is in skip_paths of {FILE}."
        return {"unaffected": why, "static-off": "true", "gpu-off": "true"}

    outputs = {"merge-base": merge_base, "setup": chosen.setup}
    for job, runner in chosen.runners().items():
        if not runner:
            outputs[f"{job}-off"] = "true"
        # The label counts only at the moment that it is added, so that it never covers a later push.
        elif not is_fork or _label(event) == LABEL or (job == "static" and is_disposable(runner)):
            outputs |= {f"{job}-runner": runner, f"{job}-container": json.dumps(chosen.container_for(job))}
        else:
            outputs["reason"] = (
                f"A maintainer must read this fork's code, and then add the label {LABEL}. "
                "If it is there already, remove it and add it again."
            )
    return outputs


def _settings(root: Path, branch: str, is_fork: bool) -> Settings:
    """As the base branch has them now. A branch that adds or mends them there may use its own."""
    try:
        return _committed(root, f"refs/remotes/origin/{branch}")
    except Unusable as error:
        if is_fork:
            raise Unusable(f"On the base branch, {error}") from None
    return _committed(root, "HEAD")


def _committed(root: Path, revision: str) -> Settings:
    command = ["git", "-C", str(root), "show", f"{revision}:{FILE}"]
    done = processes.run(command, what="git", deadline=60, errors="surrogateescape")
    chosen = Settings.parse(None if done.returncode else os.fsencode(done.stdout))
    chosen.runners()  # It refuses settings that name none.
    return chosen


def _changes_only(root: Path, base: str, head: str, patterns: Sequence[str]) -> bool:
    """A renamed file counts under both of its names."""

    def changed(*globs: str) -> str:
        options = "--name-only", "--no-renames", "--ignore-submodules=none", "-r"
        pathspecs = (f":(glob){glob}" for glob in globs)
        return git.do(root, "-c", "core.quotePath=true", "diff-tree", *options, base, head, "--", *pathspecs)

    return bool(patterns) and changed(*patterns) == changed() and not changed(*_NEVER_SKIPPED)
