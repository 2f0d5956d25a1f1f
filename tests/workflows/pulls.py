"""A repository on the hub, with a pull request and the events that it sends."""

import functools
import json
import sys
from pathlib import Path

from asv_cuda.cli import ci
from asv_cuda.starter import workflows
from asv_cuda.starter.plan.settings import FILE
from asv_cuda.starter.project import Project as Kind
from workflows.hub import Hub

OURS, FORK = {"id": 1}, {"id": 2}
GPU = 'gpu_runner = "h100"\n'


SHORTCUTS = {
    f"asv-cuda ci {step}": functools.partial(ci.ci, step) for step in (ci.Step.PLAN, ci.Step.SETTINGS)
}
REAL = Path(sys.executable).with_name("asv-cuda")


def files(root, build_requires=None, **options):
    options = {"has_benchmarks": False, "needs_toolkit": False, "history": False} | options
    return workflows.files_for(Kind(root, "mine", build_requires), Path(), "results", **options)


def set_up(project, **options):
    """Write the workflows, as `asv-cuda init` does."""
    for path, text in files(project.path, **options).items():
        project.write(path, text)


def hub_of(project, folder, variables=None):
    hub = Hub(project, folder, variables)
    hub.shortcuts = SHORTCUTS
    return hub


class Pull:
    def __init__(self, project, folder, settings=GPU, source=OURS):
        """`settings` are those of the base. None keeps what is there."""
        self.project, self.source, self.hub = project, source, hub_of(project, folder)
        if settings is not None:
            project.write(FILE, settings)
        self.base = project.commit()
        project.branch()

    def pretend(self, static=0, gpu=0, selected=1):
        """Replace the gate by one that exits with these statuses."""
        report = json.dumps({"selected": selected, "cases": [], "doubts": ["why"]})
        self.hub.program(
            "asv-cuda",
            f'[ "$1" != ci ] || exec "{REAL}" "$@"\n'
            f"""echo "gate $2..$3" | tee "${{@: -3:1}}"; echo '{report}' > "${{@: -1}}"\n"""
            f'[ "$4" = --static-only ] && exit {static}; exit {gpu}',
        )
        return self

    def push(self, action="synchronize"):
        self.project.commit()
        return self._send(action)

    def label(self, name):
        return self._send("labeled", label={"name": name})

    def enqueue(self):
        ref = "refs/heads/gh-readonly-queue/main/pr-7"
        group = {"base_ref": "refs/heads/main", "base_sha": self.base, "head_sha": self._merge(ref)}
        event = {"action": "checks_requested", "merge_group": group}
        return self.hub.trigger("asv-cuda-gate.yml", "merge_group", event, ref)

    def comment_on(self, ended):
        """The pull request's comment, once the workflow that keeps it has seen that run."""
        described = {"id": ended.id, "event": ended.github["event_name"], "conclusion": "success"}
        event = {"action": "completed", "workflow_run": described}
        assert (
            "failure"
            not in self.hub.trigger("asv-cuda-gate-comment.yml", "workflow_run", event).results.values()
        )
        return (self.hub.folder / "comment").read_text()

    def _merge(self, ref):
        merge = self.project.git("commit-tree", "-p", "main", "-p", "HEAD", "-m", "Merge", "HEAD^{tree}")
        self.project.git("update-ref", ref, merge)
        return merge

    def _send(self, action, **more):
        self._merge("refs/pull/7/merge")
        head = {"sha": self.project.git("rev-parse", "HEAD"), "repo": self.source}
        pull = {"number": 7, "head": head, "base": {"ref": "main", "sha": self.base}}
        event = {"action": action, "repository": OURS, "pull_request": pull, **more}
        return self.hub.trigger("asv-cuda-gate.yml", "pull_request", event, "refs/pull/7/merge")
