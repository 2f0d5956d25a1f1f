"""The real gate on a program, from the workflows and from the manual's recipes for other systems."""

import json
import os
import re
import sys

import pytest
import yaml

from projects import REPORTER, ROOT, Project, expect, run
from workflows.pulls import GPU, REAL, Pull, set_up

# As on a new machine, each job makes the environment anew, with a module and a file too large for a digest.
SETUP = f"""
setup = '''
"{sys.executable}" -m venv --without-pip "$RUNNER_TEMP/project"
source "$RUNNER_TEMP/project/bin/activate"
unset ASV_CUDA_REQUIRE_GPU
cd "$VIRTUAL_ENV"/lib/*/site-packages
truncate --size 5M weights
echo 'import os; open(os.path.dirname(__file__) + "/weights").close(); FACTOR = 2' > only_ours.py
'''
"""
BUILD = """
import os, only_ours
time = int(open("time").read()) * only_ours.FACTOR
print(time, file=open("built", "w"))
print("built at", os.urandom(8).hex(), file=open("stamp", "w"))
"""


def with_program(path, **program):
    project = Project.empty(path)
    project.configure(program=program | {"values": ["out.json"]}, install_command=[])
    project.write(".gitignore", ".asv/\nout.json\ngate.*\n")
    project.write("report.sh", REPORTER)
    project.write("time", "10")
    return project


def test_it_runs_in_the_projects_environment_and_takes_the_bases_build_from_main(tmp_path):
    project = with_program(tmp_path / "ours", build="python build.py", run=["bash report.sh cat built"])
    project.write("build.py", BUILD)
    set_up(project, needs_toolkit=True)
    pull = Pull(project, tmp_path / "hub", GPU + SETUP)
    pull.hub.runners = {"h100": {"PYTHONDONTWRITEBYTECODE": ""}}

    def stamps():
        return {path.read_text() for path in tmp_path.glob("hub/runners/h100/temp/*/builds/*/source/*/stamp")}

    kept = pull.hub.trigger("asv-cuda-builds.yml", "push", {})
    assert kept.results == {"settings": "success", "keep 0": "success"}, kept.log
    (of_base,), saved = stamps(), sorted(tmp_path.glob("hub/caches/**/*"))

    project.write("time", "20")
    pushed = pull.push()
    assert [pushed.results[job] for job in ("static", "gpu", "verdict")] == ["success", "failure", "failure"]
    assert "no static series in common" in pushed.log
    (case,) = json.loads((tmp_path / f"hub/artifacts/{pushed.id}/report-gpu/gpu.json").read_text())["cases"]
    assert (case["before"], case["after"], case["blamed"]) == (pytest.approx(2e-5), pytest.approx(4e-5), True)
    assert (of_base in stamps(), len(stamps())) == (True, 2)
    assert sorted(tmp_path.glob("hub/caches/**/*")) == saved


def recipe(heading):
    page = (ROOT / "docs/ci-and-fleets.md").read_text()
    return re.search(rf"# {heading}\n.*?```\w+\n(.*?)```", page, re.DOTALL)[1]


@pytest.fixture(scope="module")
def slowed(tmp_path_factory):
    """A branch that doubles the program's time, in a clone that has only that branch."""
    folder = tmp_path_factory.mktemp("recipes")
    origin = with_program(folder / "origin", run=["bash report.sh cat time"])
    base = origin.commit()
    origin.branch().write("time", "20")
    origin.commit()
    origin.git("clone", ".", folder / "clone")
    return folder, base


def follow(slowed, script, **variables):
    """With stand-ins for uv, which installs nothing, and for Docker, which runs what follows the image."""
    folder, _ = slowed
    tools = Project(folder / "bin")
    tools.write(
        "uv", f'#!/bin/sh\ncase "$*" in "tool install "*) ;; "tool dir --bin") echo "{REAL.parent}";; esac'
    )
    tools.write("docker", '#!/bin/sh\nuntil [ "$1" = "$IMAGE" ]; do shift; done; shift; exec "$@"')
    for path in tools.path.iterdir():
        path.chmod(0o755)
    env = {"PATH": f"{tools.path}:{os.environ['PATH']}", "ASV_CUDA_CACHE": str(folder / "cache"), **variables}
    expect(run(["bash", "-ec", script], folder / "clone", env), 1)
    markdown, described = (folder / "clone/gate.md"), (folder / "clone/gate.json")
    assert (json.loads(described.read_text())["verdict"], "track_time" in markdown.read_text()) == (
        "fail",
        True,
    )
    markdown.unlink()
    described.unlink()


def test_the_recipe_for_gitlab(slowed):
    job = yaml.safe_load(recipe("GitLab CI"))["gate"]
    assert (job["variables"]["GIT_DEPTH"], job["artifacts"]["paths"]) == ("0", ["gate.md", "gate.json"])
    variables = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": slowed[1], "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA": ""}
    follow(slowed, "\n".join(job["script"]), **variables)


def test_the_recipe_for_a_container_which_runs_the_one_for_any_ci(slowed):
    in_container = recipe("In a container")
    assert in_container.endswith(recipe("Any other CI"))
    follow(slowed, f'PATH="$PATH:{REAL.parent}"\n{in_container}', IMAGE="ours:1")


def test_a_mistyped_folder_of_benchmarks_is_refused_and_not_taken_for_having_none(tmp_path):
    project = with_program(tmp_path, run=["bash report.sh cat time"])
    project.configure(benchmark_dir="benchmraks")
    project.commit()
    project.write("time", "9")
    assert 'Check "benchmark_dir"' in project.cli("gate", "main", status=2)
