"""Every command in the README and docs/ is run, as it is written there, and every link leads somewhere."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest

import recipes
from projects import ROOT, Project, expect, run, without_driver

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
ENV = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
# With no GPU these get as far as asking for one, or for the recording that one would have made.
STOPPED = {
    "asv-cuda gate": (2, "no NVIDIA driver"),
    "asv-cuda compare": (2, "no NVIDIA driver"),
    "asv-cuda bisect": (2, "no NVIDIA driver"),
    "asv-cuda latency": (1, "no NVIDIA driver"),
    "asv-cuda calibrate --json": (1, "no NVIDIA driver"),
}
# One is what is running now, and test_cli.py installs from such an address.
ELSEWHERE = "make test", "pip install", "pipx install", "uv tool install"


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    return [line.partition("  #")[0].strip() for block in blocks for line in block.splitlines()]


def checkout(path):
    """A small stand-in for this repository, with a pull request, and a branch of results on its remote."""
    project = Project.empty(path)
    project.cli("init")
    project.write(
        "benchmarks/warp_reduce.py",
        (path / "benchmarks/warp_scan.py").read_text().replace("WarpScan", "Glue"),
    )
    (path / "benchmarks/scale.py").unlink()  # It imports CuPy, in every round.
    project.write("Makefile", (ROOT / "Makefile").read_text())
    project.write("rounds.json", (ROOT / "tests/gate/more_loaded_rounds.json").read_text())
    project.commit()
    project.git("tag", "v1.4")
    project.branch().commit()
    project.git("fetch", ROOT, "HEAD")
    stored = project.git("commit-tree", "-m", "Results", "FETCH_HEAD:results")
    project.git("update-ref", "refs/remotes/origin/asv-results", stored)
    return project


@without_driver
@pytest.mark.needs("bash", "history")
@pytest.mark.parametrize("is_new", [True, False], ids=["in a new repository", "in a checkout"])
def test_the_commands(is_new, tmp_path):
    project = Project.empty(tmp_path / "mine") if is_new else checkout(tmp_path / "checkout")
    pages = [page for page in PAGES if (page.name == "your-kernels.md") == is_new]
    for command in dict.fromkeys(each for page in pages for each in commands(page)):
        if command.startswith(ELSEWHERE) or command in commands(ROOT / "docs/programs.md"):
            continue
        if command == "asv-cuda serve":
            with project.running(*shlex.split(command)[1:], "--port", "0") as server:
                assert server.stdout.readline().startswith("http://127.0.0.1:")
            continue
        if command.startswith("make"):  # With what is installed already.
            command += f" --old-file=install BIN={shlex.quote(str(Path(sys.executable).parent))}"
        if command.startswith("asv-cuda submit"):  # Never to a Slurm that this machine may belong to.
            command += " --local"
        status, said = next((each for start, each in STOPPED.items() if command.startswith(start)), (0, ""))
        assert said in expect(run(["bash", "-c", command], project.path, ENV), status)


@pytest.mark.needs("nvcc", "make", "cmake")
@pytest.mark.parametrize("heading", ["Make", "CMake"])
def test_the_recipes_that_can_run_with_no_gpu(heading, tmp_path):
    """tests/gpu runs them as they are written."""
    report = recipes.edited(heading, tmp_path / "p").gate(
        *recipes.options(heading), "--static-only", status=1
    )
    assert any(each.endswith("track_uses_fp64('step', 'sm_80')") for each in report["blamed"])


@pytest.mark.needs("index")  # asv installs its runner from there.
def test_the_recipe_for_a_suite_that_knows_nothing_of_us(tmp_path):
    project = Project.empty(tmp_path / "p")
    settings = {
        "version": 1,
        "project": "p",
        "repo": ".",
        "environment_type": "virtualenv",
        "build_command": [],
    }
    install = "/bin/sh -c 'cp {build_dir}/mine.py {env_dir}/lib/python*/site-packages'"
    project.write(
        "asv.conf.json", json.dumps(settings | {"install_command": [install], "uninstall_command": []})
    )
    project.write("benchmarks/__init__.py", "def track_cost():\n    import mine\n    return mine.COST\n")
    project.write("mine.py", "COST = 10")
    project.commit()
    project.branch().write("mine.py", "COST = 120")
    project.commit()
    assert project.gate(*recipes.options("An existing asv suite"), status=1)["blamed"] == ["track_cost"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)  # A C++ lambda looks like a link.
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
