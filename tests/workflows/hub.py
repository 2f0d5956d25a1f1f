"""Run a repository's real workflow files, by the rules that GitHub documents."""

import itertools
import json
import sys
from dataclasses import dataclass, field
from pathlib import Path

from asv_cuda.files import replacing
from projects import Project
from workflows.expressions import expanded, holds
from workflows.runner import Job, parsed, status

HOSTED = "ubuntu-latest"
_PENDING = {"result": "pending", "outputs": {}}


@dataclass
class Run:
    id: int
    github: dict
    group: str | None = None
    """Its concurrency group."""
    jobs: dict = field(default_factory=dict)
    runners: dict = field(default_factory=dict)
    """For each job that checked the code out, where."""
    containers: dict = field(default_factory=dict)
    """For each job that asked for one, its image and options. The steps run without it."""
    queues: dict = field(default_factory=dict)
    """For each job that has a concurrency group, its name."""
    log: str = ""

    @property
    def results(self):
        return {name: job["result"] for name, job in self.jobs.items()}


def load(path):
    content = parsed(path.read_text())
    return content | {"on": content[True]}  # In YAML 1.1, `on` is true.


class Hub:
    """`remote` is the repository as GitHub has it. `runners` gives a label's environment, or None if down."""

    def __init__(self, remote, folder, variables=None):
        self.remote, self.folder, self.variables = remote, folder, variables or {}
        self.runners, self._ids = {}, itertools.count(1)
        self.installs = False
        """Whether the action runs pip. Otherwise the commands are those of this Python, or of `program`."""
        self.shortcuts = {}
        """For the script of a step, a function that does the same without starting Python."""
        self.program("gh", f'exec "{sys.executable}" -IS "{Path(__file__).with_name("gh.py")}" "$@"')

    def program(self, name, script):
        Project(self.folder).write(f"bin/{name}", f"#!/bin/bash\n{script}\n")
        (self.folder / "bin" / name).chmod(0o755)

    def calls(self):
        path = self.folder / "calls"
        return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []

    def trigger(self, workflow, name, event, ref="refs/heads/main"):
        """None if the event does not start the workflow."""
        content = self._workflow(f".github/workflows/{workflow}")
        if name not in content["on"]:
            return None
        if "types" in (wanted := content["on"][name] or {}) and event["action"] not in wanted["types"]:
            return None
        number, sha = next(self._ids), self.remote.git("rev-parse", ref)
        github = {"event_name": name, "event": event, "ref": ref, "sha": sha, "run_id": number}
        started = Run(number, github | {"repository": "us/ours"})
        # This is why a fork could pass untimed.
        is_fork = name == "pull_request" and event["pull_request"]["head"]["repo"] != event["repository"]
        context = {"github": started.github, "vars": {} if is_fork else self.variables}
        if concurrency := content.get("concurrency"):
            started.group = expanded(concurrency["group"], context)
        self.record(started, "in_progress")
        self._jobs(started, content, context, "")
        self.record(started, "completed")
        return started

    def record(self, started, status):
        """Keep what GitHub's API says of a run."""
        head = started.github["event"].get("pull_request", {}).get("head", started.github)
        jobs = [{"name": name, "conclusion": result} for name, result in started.results.items()]
        described = {"id": started.id, "workflow_id": 1, "head_sha": head["sha"], "status": status}
        described |= {"run_started_at": "2030-01-01T00:00:00Z", "html_url": f"run {started.id}"}
        with replacing(self.folder / f"runs/{started.id}.json") as scratch:
            scratch.write_text(json.dumps(described | {"jobs": jobs if status == "completed" else []}))

    def _workflow(self, path):
        return load(self.remote.path / path)

    def _jobs(self, started, workflow, outer, prefix):
        for name, job in workflow["jobs"].items():
            needs = job.get("needs", [])
            needs = {
                each: started.jobs[prefix + each] for each in ([needs] if isinstance(needs, str) else needs)
            }
            results = {each["result"] for each in needs.values()}
            context = outer | {"needs": needs} | status(results <= {"success"})
            if "pending" in results:
                started.jobs[prefix + name] = _PENDING
            elif not holds(job.get("if", "success()"), context):
                started.jobs[prefix + name] = {"result": "skipped", "outputs": {}}
            elif "strategy" in job:
                self._matrix(started, name, workflow, job, context)
            else:
                started.jobs[prefix + name] = self._job(started, prefix + name, workflow, job, context)

    def _matrix(self, started, name, workflow, job, outer):
        ((key, values),) = job["strategy"]["matrix"].items()
        for index, value in enumerate(expanded(values, outer)):
            context = outer | {"matrix": {key: value}, "strategy": {"job-index": index}}
            if "uses" in job:
                started.queues[value] = expanded(job["concurrency"]["group"], context)
                inputs = {name: expanded(text, context) for name, text in job["with"].items()}
                self._jobs(started, self._workflow(job["uses"]), outer | {"inputs": inputs}, f"{value} / ")
            else:
                started.jobs[f"{name} {index}"] = self._job(
                    started, f"{name} {index}", workflow, job, context
                )

    def _job(self, started, name, workflow, job, outer):
        label = expanded(job["runs-on"], outer)
        if (machine := self.runners.get(label, {})) is None:
            return _PENDING
        if container := expanded(job.get("container", ""), outer):
            started.containers[name] = container
        running = Job(self, started, workflow, job, label, machine)
        result = running.run(outer)
        if running.has_code:
            started.runners[name] = label
        return result
