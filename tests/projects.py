"""Scratch git repositories, driven through the real asv and the real command line."""

import contextlib
import functools
import json
import os
import shutil
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

from asv_cuda.machine import driver

ROOT = Path(__file__).parents[1]
PACKAGE = "kernels/asv_cuda_kernels"
ASV = [sys.executable, "-P", "-m", "asv"]
ASV_CUDA = [sys.executable, "-P", "-c", "from asv_cuda.cli import main; main()"]
IDENTITY = {f"GIT_{role}_{key}": "test" for role in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")}

without_driver = pytest.mark.skipif(driver.is_expected(), reason="about a machine with no NVIDIA driver")

# Google Benchmark's JSON, and a script that writes it with the time that its arguments print.
REPORT = '{"context": {}, "benchmarks": [{"name": "a", "real_time": %s, "time_unit": "us"}]}'
REPORTER = f"""set -e; time=$("$@"); printf '{REPORT}' "$time" > out.json"""

# Made-up values, which each commit's VALUES decides. A string there is code to run in the case.
TOY_SUITE = """
import os, random, signal, time
from asv_cuda import Skip, series

def value(name, noise=0.0):
    import asv_cuda_kernels
    found = getattr(asv_cuda_kernels, "VALUES", {}).get(name)
    if found is None:
        raise Skip(f"this commit has no {name}")
    if log := os.environ.get("TOY_LOG"):
        with open(log, "a") as file:
            print(name, os.getpid(), file=file)
    return (eval(found) if isinstance(found, str) else found) * (1 + noise * random.uniform(-1, 1))

class Toy:
    params = [["a", "b", "peer"]]
    param_names = ["case"]
    timeout = 20

    @series(unit="seconds", version="1", limit=0.01, control={"case": ["peer"]})
    def track_time(self, case):
        return value(case, 1e-4)

@series(unit="seconds", version="1", limit=None)
def track_raw():
    return value("raw", 1e-4)

@series(unit="things", version="1", limit=0, exact=True)
def track_count():
    return value("count")
"""
TOY_VALUES = {"a": 1e-6, "b": 2e-6, "peer": 3e-6, "raw": 4e-6, "count": 0}


def _options(cwd, env):
    environ = {**os.environ, **IDENTITY, "COLUMNS": "200", "VIRTUALENV_SYMLINK_APP_DATA": "1", **(env or {})}
    environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [environ.get("PYTHONPATH"), str(ROOT / "tests/lean")])
    )
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return {"cwd": cwd, "env": environ, "text": True, **pipes}


def run(command, cwd, env=None):
    return subprocess.run(list(map(str, command)), timeout=500, **_options(cwd, env))


def until(condition):
    give_up = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


def expect(done, status):
    """The output of a command that ended with `status`, and without a traceback of ours or asv's."""
    assert done.returncode == status, done.stdout
    assert not any(
        f"{name}.py" in done.stdout for name in ("asv/main", "cli/__init__", "comparing/commands")
    ), done.stdout
    return done.stdout


class Project:
    def __init__(self, path):
        self.path = path
        self.wrapper = []
        """What asv and asv-cuda are started through."""

    @classmethod
    def empty(cls, path, branch="main"):
        path.mkdir(exist_ok=True)
        cls(path).git("init", f"--initial-branch={branch}")
        return cls(path)

    @classmethod
    def create(cls, path, *copied):
        project = cls.empty(path)
        for name in ("asv.conf.json", ".gitignore", *copied):
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, path / name, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                (path / name).parent.mkdir(exist_ok=True)
                shutil.copy(ROOT / name, path / name)
        return project

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text))

    def edit(self, name, old, new):
        text = (self.path / name).read_text()
        assert old in text
        (self.path / name).write_text(text.replace(old, new, 1))

    def configure(self, **settings):
        self.write("asv.conf.json", json.dumps(json.loads((ROOT / "asv.conf.json").read_text()) | settings))

    def plant(self, op, cpp_type, code):
        """Put `code` at the start of one full-warp reduction."""
        entry = "  using namespace detail;\n"
        guard = f"if constexpr (same<Op, {op}> && same<T, {cpp_type}> && Width == 32)"
        self.edit(f"{PACKAGE}/warp_reduce.cuh", entry, f"{entry}  {guard} {{ {code} }}\n")

    def set_values(self, message="Change the values", **changes):
        self.write(f"{PACKAGE}/__init__.py", f"VALUES = {TOY_VALUES | changes!r}\n")
        return self.commit(message)

    def git(self, *args):
        return expect(run(["git", *args], self.path), 0).strip()

    def commit(self, message="Change something"):
        self.git("add", "--all", "--", ".", ":!results")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def branch(self):
        self.git("checkout", "-b", "pr-branch")
        return self

    def asv(self, *args, status=0, env=None):
        return expect(run([*self.wrapper, *ASV, *args], self.path, env), status)

    def cli(self, *args, status=0, env=None):
        return expect(run([*self.wrapper, *ASV_CUDA, *args], self.path, env), status)

    def gate(self, *options, sides=("main", "HEAD"), status=0, env=None, command="gate"):
        """The gate's JSON, with what was printed and the names of the blamed cases."""
        path = self.path.with_name("report.json")
        printed = self.cli(command, *sides, "--json", path, *options, status=status, env=env)
        report = json.loads(path.read_text())
        return report | {
            "output": printed,
            "blamed": [each["case"] for each in report["cases"] if each["blamed"]],
        }

    def running(self, *args, env=None):
        return self.started([*ASV_CUDA, *args], env)

    @contextlib.contextmanager
    def started(self, command, env=None):
        # A shell that runs the tests in the background has SIGINT ignored.
        restore = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        with subprocess.Popen(command, preexec_fn=restore, **_options(self.path, env)) as process:
            try:
                yield process
            finally:
                process.kill()

    def result_files(self, commit=""):
        return sorted(self.path.glob(f"results/*/{commit[:8]}*-cuda-*.json"))

    def result(self, commit, name, column="result"):
        (path,) = self.result_files(commit)
        content = json.loads(path.read_text())
        return dict(zip(content["result_columns"], content["results"][name], strict=False)).get(column)

    def provenance(self, commit):
        (path,) = self.result_files(commit)
        return json.loads(path.with_suffix(".provenance").read_text())["runs"]

    def stored(self):
        return {path: path.read_bytes() for path in self.path.glob("results/**/*") if path.is_file()}
