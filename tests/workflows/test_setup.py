"""The files that the workflows lean on: the settings, and the action that installs asv-cuda."""

import itertools
import os
import sys
import zipfile
from pathlib import Path

import pip
import pytest
import yaml

from asv_cuda.explain import investigation
from asv_cuda.judge.inference import MOST_ROUNDS, RETAKES
from asv_cuda.starter import workflows
from asv_cuda.starter.plan import earlier
from asv_cuda.starter.plan.builders import builders
from asv_cuda.starter.plan.settings import FILE, HOSTED, Settings
from asv_cuda.subjects.recipe import TIMEOUT
from asv_cuda.workspace import builds
from projects import ROOT, Project, expect, run
from workflows.expressions import holds
from workflows.hub import Hub, load
from workflows.pulls import GPU, files, set_up


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (None, "`asv-cuda init` writes it"),
        (b"", "names no GPU runner"),
        (b"gpu_runner = h100", "is not TOML"),
        (GPU.encode("utf-16"), "in UTF-8"),
        (b'gpu-runner = "h100"', "the key 'gpu-runner'"),
        (b"gpu_runner = true", "one runner label in quotes"),
        (b'gpu_runner = ""', "one runner label in quotes"),
        (b'gpu_runner = "a\\ngpu-off=true"', "one runner label in quotes"),
        (b"gpu_runner = false\nstatic_runner = false", "nothing would be compared"),
        (b'setup = ["pip install ."]', "shell commands"),
        (b'container = {image = "a"}', "one line in quotes"),
        *((b"skip_paths = " + bad, "a list of paths") for bad in (b'"docs"', b'[""]', b'["./"]', b'["!a"]')),
    ],
)
def test_unusable_settings_are_named_with_the_cure(content, said, tmp_path):
    set_up(Project.empty(tmp_path))
    (tmp_path / FILE).unlink() if content is None else (tmp_path / FILE).write_bytes(content)
    (problem,) = workflows.problems(tmp_path)
    assert said in problem


def test_there_is_no_problem_without_workflows_or_once_a_runner_is_named(tmp_path):
    assert workflows.problems(tmp_path) == []
    set_up(Project.empty(tmp_path))
    (tmp_path / FILE).write_text(GPU, encoding="utf-8-sig", newline="\r\n")
    assert workflows.problems(tmp_path) == workflows.problems(ROOT) == []


def test_workflows_that_carry_their_own_plan_are_said_to_know_only_runners(tmp_path):
    project = Project(tmp_path)
    project.write(workflows.ACTION.with_name("plan") / "__main__.py", "")
    project.write(FILE, GPU)
    assert workflows.problems(tmp_path) == []
    project.write(FILE, f'{GPU}setup = "true"')
    assert "run `asv-cuda init`" in workflows.problems(tmp_path)[0]


def test_only_what_is_needed_is_written(tmp_path):
    def names(**options):
        return {path.name.removeprefix("asv-cuda-") for path in files(tmp_path, **options)}

    gate = {"asv-cuda.toml", "action.yml", "gate.yml", "gate-comment.yml"}
    assert names() == names(has_benchmarks=True) == gate
    assert names(needs_toolkit=True) == names(has_benchmarks=True, build_requires=[]) == gate | {"builds.yml"}
    assert names(history=True) == gate | {"history.yml", "history-runner.yml", "nightly.yml", "pages.yml"}
    for history, said in ((False, "init --history"), (True, "GPU_RUNNERS")):
        assert said in workflows.next_steps(files(tmp_path, history=history))[1]


def test_only_benchmarks_get_an_extra_and_their_packages_dependencies(tmp_path):
    def given(**options):
        written = files(tmp_path, ["setuptools>=61"], **options)
        inputs = yaml.safe_load(written[workflows.ACTION])["inputs"]
        assert "nvidia-cuda-runtime" in inputs["pins"]["default"]
        return inputs["requirement"]["default"], Settings.parse(written[Path(FILE)].encode()).setup

    assert given() == (f"asv-cuda{workflows.origin()}", "")
    requirement, setup = given(has_benchmarks=True)
    assert requirement.startswith("asv-cuda[cu1")
    assert setup.endswith("pip install --quiet 'setuptools>=61' .\n")


@pytest.mark.parametrize(
    ("configuration", "runners"),
    [
        ({"program": {"run": "./a"}}, []),
        ({"program": {"build": "make", "run": "./a"}}, ["h100"]),
        ({"program": {"build": "make", "binaries": "a"}}, [HOSTED, "h100"]),
        ({"build_command": ["pip wheel ."]}, [HOSTED, "h100"]),
    ],
)
def test_the_main_branch_is_built_only_where_a_gate_would_build_it(configuration, runners):
    found = builders(Settings("h100"), {"build_command": []} | configuration)
    assert [builder["runner"] for builder in found] == runners


def test_the_time_limits_leave_room_for_all_that_the_manual_allows():
    manual = (ROOT / "docs/programs.md").read_text()
    assert (builds._DEADLINE, "two hours" in manual, f"({TIMEOUT:g} s)" in manual) == (7200, True, True)
    build, one_run = builds._DEADLINE / 60, TIMEOUT / 60
    # Both sides are built twice if the branch fails once. So too with the warm-up and the first round.
    command = 2 * (4 + MOST_ROUNDS + RETAKES) * one_run + investigation._RUNS * one_run + 1

    def jobs(name):
        return load(ROOT / f".github/workflows/{name}.yml")["jobs"]

    def room(job):
        """What its steps with limits of their own leave for the others."""
        return job["timeout-minutes"] - sum(step.get("timeout-minutes", 0) for step in job["steps"])

    gate, measure = jobs("gate"), jobs("history-runner")["measure"]
    for job in (gate["static"], gate["gpu"], jobs("builds")["keep"]):
        assert room(job) > 4 * build + 8 * command
    assert earlier.PATIENCE_MINUTES < gate["plan"]["timeout-minutes"] <= 360
    (measuring,) = (step for step in measure["steps"] if step.get("name") == "Measure")
    assert measuring["timeout-minutes"] > 2 * build + 8 * (2 + 3) * one_run  # One commit, so it gets on.
    assert room(measure) >= 30


def wheel(folder, name, version, source="", metadata="", commands=()):
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr(f"{name}.py", source)
        archive.writestr(
            f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}"
        )
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        scripts = "".join(f"{command} = {name}:main\n" for command in commands)
        archive.writestr(f"{info}/entry_points.txt", f"[console_scripts]\n{scripts}")
        archive.writestr(f"{info}/RECORD", "")


TOOL = """
import importlib.metadata, os, shutil
def main():
    print("library", importlib.metadata.version("library"), "with", shutil.which("python3"))
"""
# A new environment gets a link to pip, since installing it takes seconds.
PYTHON = """#!/bin/bash -e
[ "$3" = venv ] || exec "%(python)s" "$@"
"%(python)s" "$@" --without-pip
ln -s "%(pip)s" "${@: -1}"/lib/python*/site-packages
"""
USE = """
on: {push: null}
jobs:
  use:
    runs-on: h100
    steps:
      - uses: actions/checkout@v7
      - uses: ./.github/actions/asv-cuda
        with: {measures: true, requirement: "%s", pins: library==2, setup: source "$PROJECT/bin/activate"}
      - run: asv; asv-cuda; ls "${PATH%%%%:*}"
"""


@pytest.mark.parametrize(("extra", "version"), [("", 2), ("[cu13]", 1)], ids=["a program", "benchmarks"])
def test_pip_installs_two_commands_and_leaves_the_projects_environment_alone(tmp_path, extra, version):
    """The wheels are small stand-ins. Both the tool and the project need the library."""
    needs = "Requires-Dist: library\nProvides-Extra: cu13\n"
    wheel(tmp_path, "asv_cuda", 1, TOOL, needs, ["asv", "asv-cuda", "pip-like"])
    for release in (1, 2, 3):
        wheel(tmp_path, "library", release)
    expect(run([sys.executable, "-m", "venv", "--without-pip", environment := tmp_path / "env"], tmp_path), 0)
    with zipfile.ZipFile(tmp_path / "library-1-py3-none-any.whl") as archive:
        archive.extractall(next(environment.glob("lib/*/site-packages")))
    runners = tmp_path / "runner/python3"
    for path, python in (
        (environment / "bin/python3", environment / "bin/python"),
        (runners, sys.executable),
    ):
        path.unlink(missing_ok=True)
        Project(path.parent).write(path.name, PYTHON % {"python": python, "pip": Path(pip.__file__).parent})
        path.chmod(0o755)
    before = sorted(environment.rglob("*"))
    set_up(project := Project.empty(tmp_path / "ours"))
    project.write(".github/workflows/use.yml", USE % f"asv-cuda{extra}")
    project.commit()
    hub = Hub(project, tmp_path / "hub")
    hub.installs = True
    path = f"{runners.parent}:{os.environ['PATH']}"
    hub.runners["h100"] = {
        "PROJECT": str(environment),
        "PATH": path,
        "PIP_NO_INDEX": "1",
        "PIP_FIND_LINKS": str(tmp_path),
    }
    log = hub.trigger("use.yml", "push", {}).log
    assert log.endswith(2 * f"library {version} with {environment}/bin/python3\n" + "asv\nasv-cuda\n"), log
    assert sorted(environment.rglob("*")) == before


@pytest.mark.parametrize(
    "action", [workflows.ACTION.parent, "src/asv_cuda/starter/files/action"], ids=["ours", "given"]
)
@pytest.mark.parametrize("minor", [10, 11])
def test_python_is_set_up_where_the_runners_is_too_old(action, minor, tmp_path):
    steps = yaml.safe_load((ROOT / action / "action.yml").read_text())["runs"]["steps"]
    look, setup, *_ = itertools.dropwhile(lambda step: step.get("id") != "python", steps)
    pretend = f"import sys; sys.modules['ensurepip'] = sys; sys.version_info = (3, {minor}, 0)"
    (tmp_path / "python3").write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{pretend}; $2"\n')
    (tmp_path / "python3").chmod(0o755)
    (output := tmp_path / "output").touch()
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}", "GITHUB_OUTPUT": str(output)}
    expect(run(["bash", "-eo", "pipefail", "-c", look["run"]], tmp_path, env), 0)
    outputs = dict(line.split("=") for line in output.read_text().split())
    context = {"steps": {look["id"]: {"outputs": outputs}}, "success": lambda: True}
    assert holds(setup["if"], context) == (minor == 10)
