"""Run the steps of one job, as GitHub's runner does."""

import functools
import json
import multiprocessing
import os
import re
import shutil
import sys
from pathlib import Path

import yaml

from projects import Project, run
from workflows.expressions import expanded, holds

PAGES = "https://us.github.io/ours"
_OUTPUT = re.compile(r"^([\w-]+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$", re.MULTILINE | re.DOTALL)
_INSTALLING = "python", "newer", "install"


@functools.cache
def parsed(text):
    return yaml.safe_load(text)


def status(is_sound):
    return {"always": lambda: True, "cancelled": lambda: False, "success": lambda: is_sound}


class Job:
    """Every job on a runner has the same folders, and finds them empty."""

    def __init__(self, hub, started, workflow, job, label, machine):
        self.hub, self.started, self.workflow, self.job = hub, started, workflow, job
        self.has_code = False
        self.home = home = hub.folder / "runners" / label
        shutil.rmtree(home, ignore_errors=True)
        self.work, self.temp = home / "work", home / "temp"
        self.work.mkdir(parents=True)
        self.temp.mkdir()
        (home / "event").write_text(json.dumps(started.github["event"]))
        env = {f"GITHUB_{key.upper()}": str(started.github[key]) for key in ("repository", "run_id", "sha")}
        env |= {f"GITHUB_{key.upper()}": str(home / key) for key in ("output", "path", "step_summary")}
        env |= {
            "GITHUB_EVENT_PATH": str(home / "event"),
            "RUNNER_TEMP": str(self.temp),
            "HUB": str(hub.folder),
        }
        env |= {"PATH": f"{hub.folder}/bin:{Path(sys.executable).parent}:{os.environ['PATH']}"}
        self.env = env | {"SYSTEMD_EXEC_PID": str(started.id)} | machine

    def run(self, outer):
        context = outer | {"runner": {"temp": str(self.temp)}, "job": {}, "steps": {}}
        for scope in (self.workflow, self.job):
            self.env |= {key: expanded(text, context) for key, text in scope.get("env", {}).items()}
        is_sound = self._steps(self.job["steps"], context, self.workflow.get("defaults", {}).get("run", {}))
        outputs = {key: expanded(text, context) for key, text in self.job.get("outputs", {}).items()}
        return {"result": "success" if is_sound else "failure", "outputs": outputs}

    def _steps(self, steps, context, defaults):
        is_sound = True
        for step in steps:
            if not holds(step.get("if", "success()"), context | status(is_sound)):
                continue
            (self.home / "output").write_text("")
            if "uses" in step:
                given = {key: expanded(text, context) for key, text in step.get("with", {}).items()}
                is_sound &= self._action(step["uses"].partition("@")[0], given, context)
            else:
                is_sound &= self._script(defaults | step, context)
            found = _OUTPUT.findall((self.home / "output").read_text())
            context["steps"][step.get("id")] = {
                "outputs": {key: line or lines for key, line, _, lines in found}
            }
        return is_sound

    def _script(self, step, context):
        assert "${{" not in step["run"], "An event's text would become code."
        env = self.env | {key: expanded(text, context) for key, text in step.get("env", {}).items()}
        folder = self.work / step.get("working-directory", "")
        if shortcut := self.hub.shortcuts.get(step["run"]):
            child = multiprocessing.get_context("fork").Process(target=_call, args=(shortcut, folder, env))
            child.start()
            child.join(120)
            return child.exitcode == 0
        (self.home / "path").write_text("")
        shell = ["bash", "-eo", "pipefail"] if step.get("shell") == "bash" else ["bash", "-e"]
        done = run([*shell, "-c", step["run"]], folder, env)
        self.started.log += done.stdout
        for added in (self.home / "path").read_text().splitlines():
            self.env["PATH"] = f"{added}:{self.env['PATH']}"
        return done.returncode == 0

    def _action(self, action, given, context):
        """Returns whether it succeeded."""
        artifact = self.hub.folder / f"artifacts/{self.started.id}" / given.get("name", "pages")
        if action.startswith("./"):
            return self._composite(parsed((self.work / action / "action.yml").read_text()), given, context)
        if action == "actions/checkout":
            self._check_out(is_whole=given.get("fetch-depth") == "0")
        elif action in ("actions/upload-artifact", "actions/upload-pages-artifact"):
            for path in Path(given["path"]).parent.glob(Path(given["path"]).name):
                artifact.mkdir(parents=True, exist_ok=True)
                if path.is_dir():
                    shutil.copytree(path, artifact, dirs_exist_ok=True)
                else:
                    shutil.copy(path, artifact)
        elif action == "actions/download-artifact":
            return artifact.exists() and bool(shutil.copytree(artifact, given["path"]))
        elif action in ("actions/cache/save", "actions/cache/restore"):
            return self._cache(given, saves=action.endswith("save"))
        elif action == "actions/configure-pages":
            assert self.job["permissions"]["pages"] in ("read", "write")
            (self.home / "output").write_text(f"base_url={PAGES}\n")
        else:
            assert action == "actions/deploy-pages", action
        return True

    def _composite(self, action, given, outer):
        assert given.keys() <= action.get("inputs", {}).keys()
        if not (self.hub.installs or given.get("setup")):  # The commands are on the PATH already.
            return True
        inputs = {name: described.get("default", "") for name, described in action.get("inputs", {}).items()}
        steps = [
            step for step in action["runs"]["steps"] if self.hub.installs or step.get("id") not in _INSTALLING
        ]
        return self._steps(steps, outer | {"inputs": inputs | given, "steps": {}}, {})

    def _check_out(self, *, is_whole):
        work, remote = Project(self.work), self.hub.remote.path
        source = ("--shared", remote) if is_whole else ("--depth=1", remote.as_uri())
        work.git("clone", "--template=", "--no-checkout", *source, ".")
        work.git("checkout", "--detach", self.started.github["sha"])
        self.has_code = True

    def _cache(self, given, *, saves):
        """An entry is found by its key and its paths, in the run's own ref or else in the main branch."""
        paths = given["path"].splitlines()
        name = re.sub(r"\W", "_", given["key"] + "".join(paths).replace(str(self.home), ""))
        own, main = (
            self.hub.folder / "caches" / ref / name for ref in (self.started.github["ref"], "refs/heads/main")
        )
        if saves:
            own.parent.mkdir(parents=True, exist_ok=True)
            return not run(
                ["tar", "--posix", "--ignore-failed-read", "-Pcf", own, *paths], self.work
            ).returncode
        found = next((entry for entry in (own, main) if entry.exists()), None)
        return not found or not run(["tar", "-Pxf", found], self.work).returncode


def _call(function, folder, env):
    os.chdir(folder)
    os.environ.update(env)
    function()
    os._exit(0)  # Otherwise Python would wait for the threads of the process that it was forked from.
