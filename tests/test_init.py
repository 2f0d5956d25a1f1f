"""`asv-cuda init`, and asv in the repositories that it sets up."""

import json
import re
import sysconfig

import pytest

from asv_cuda.starter import project as starter
from projects import Project, without_driver

CPU_SUITE = """
def time_sum():
    sum(range(100))

time_sum.repeat = time_sum.rounds = 1

def track_answer():
    import mine
    return mine.ANSWER
"""
SPILL = "float kept[999] = {}; kept[count] = factor; factor = kept[threads];\n  for ("
# Like the finder of scikit-build-core's editable installs, it comes before the import path.
REDIRECT = """
import importlib.util, sys

class Redirect:
    def find_spec(self, name, path=None, target=None):
        return importlib.util.spec_from_file_location(name, {path!r}) if name == "mine" else None

sys.meta_path.insert(0, Redirect())
"""


def snapshot(project):
    paths = (path for path in project.path.rglob("*") if path.is_file() and ".git" not in path.parts)
    return {path: path.read_bytes() for path in paths}


@without_driver
def test_a_folder_of_cuda_files_is_measured_commit_by_commit(started):
    started.branch().edit("kernels/scale.cu", "for (", SPILL)
    started.commit()
    assert "Nothing was timed" in started.asv("run", "HEAD~2..HEAD")
    spills = [
        started.result(started.git("rev-parse", side), "codegen.Codegen.track_spills")
        for side in ("main", "HEAD")
    ]
    assert (any(spills[0]), any(spills[1][:2]), all(spills[1][2:])) == (False, False, True)
    assert "track_spills('scale'" in started.asv("continuous", "main", "pr-branch", "-b", "codegen", status=1)
    assert "track_spills(scale" in started.cli(
        "gate", "main", "pr-branch", "--static-only", status=1
    ).replace("'", "")
    started.asv("publish")
    page = (started.path / "html/index.html").read_text()
    assert ("got worse" in page, "warp_scan" in page, "Warp reduce" in page) == (True, True, False)
    assert set(started.git("status", "--porcelain", "-uall").splitlines()) == {"?? results/benchmarks.json"}


def test_a_python_package_is_built_for_each_commit_with_no_network(tmp_path):
    project = Project.empty(tmp_path / "package")
    build = '[build-system]\nrequires = ["hatchling"]\nbuild-backend = "hatchling.build"\n'
    project.write("pyproject.toml", f'{build}[project]\nname = "mine"\nversion = "1"\n')
    project.write("mine/__init__.py", "ANSWER = 1\n")
    project.cli("init", "--examples")
    project.write("benchmarks/cpu.py", CPU_SUITE)
    commit = project.commit()
    project.write("mine/__init__.py", "ANSWER = 2\n")
    host = Project(tmp_path / "host")
    host.write("redirect.py", REDIRECT.format(path=str(project.path / "mine/__init__.py")))
    host.write("redirect.pth", "import redirect\n")
    project.asv("run", "-b", "cpu", env={"PIP_NO_INDEX": "1", "PYTHONPATH": str(host.path)})
    (project.path / "asv-results").rename(project.path / "results")
    assert project.result(commit, "cpu.track_answer") == [1]
    assert project.result(commit, "cpu.time_sum")[0] > 0


@pytest.mark.parametrize(("installed", "lacking"), [("65.5.0", ["wheel"]), ("70.1.0", [])])
def test_an_old_setuptools_cannot_build_without_wheel(tmp_path, monkeypatch, installed, lacking):
    Project(tmp_path).write(f"setuptools-{installed}.dist-info/METADATA", f"Version: {installed}\n")
    monkeypatch.setattr("sys.path", [str(tmp_path)])
    assert starter.Project(tmp_path, "mine", ["setuptools>=61"]).lacking_for_build() == lacking


def test_an_isolated_build_keeps_the_standard_library_and_sees_nothing_borrowed(toy):
    toy.write(
        "pyproject.toml", '[build-system]\nrequires = []\nbuild-backend = "mine"\nbackend-path = ["."]\n'
    )
    toy.write(
        "mine.py",
        "import importlib.util\nraise SystemExit(f\"NumPy is {importlib.util.find_spec('numpy')}\")",
    )
    toy.configure(build_command=["python -m pip wheel --no-index --no-deps {build_dir}"])
    toy.commit()
    assert "NumPy is None" in toy.asv("run", status=1)


def test_nothing_is_overwritten_and_folders_in_use_are_left_alone(tmp_path):
    project = Project.empty(tmp_path, branch="trunk")
    for name in (
        "html/index.html",
        "benchmarks/train.py",
        "kernels/scale.cu",
        ".github/workflows/asv-cuda-gate.yml",
    ):
        project.write(name, "mine")
    before = snapshot(project)
    assert "kept   .github/workflows/asv-cuda-gate.yml" in Project(tmp_path / "html").cli(
        "init", "--examples", "--history"
    )
    after = snapshot(project)
    assert before.items() < after.items()
    settings = json.loads((tmp_path / "asv.conf.json").read_text())
    assert (settings["html_dir"], settings["benchmark_dir"]) == ("asv-html", "asv-benchmarks")
    assert 'branches: ["trunk"]' in (tmp_path / ".github/workflows/asv-cuda-history.yml").read_text()
    assert "wrote" not in project.cli("init")
    assert snapshot(project) == after
    commit = project.commit()
    project.asv("run", "-b", "registers")
    assert min(project.result(commit, "codegen.Codegen.track_registers")) > 0


def test_where_asv_is_set_up_it_says_what_to_add_and_that_is_enough(tmp_path):
    project = Project.empty(tmp_path)
    settings = {"version": 1, "project": "p", "repo": "..", "branches": ["main"], "pythons": ["2.7"]}
    project.write("perf/asv.conf.json", "// a comment\n" + json.dumps(settings))
    project.write("perf/benchmarks/__init__.py", "")
    before = snapshot(project)
    edits = re.findall(r'^  (?:add|change to) +(".*)', project.cli("init"), re.MULTILINE)
    assert snapshot(project) == before
    settings |= json.loads("{" + "".join(edits).rstrip(",") + "}")
    assert settings["pythons"] == [sysconfig.get_python_version()]
    project.write("perf/asv.conf.json", json.dumps(settings))
    project.cli("init")
    assert 'working-directory: "perf"' in (tmp_path / ".github/workflows/asv-cuda-gate.yml").read_text()
    commit, perf = project.commit(), Project(tmp_path / "perf")
    perf.asv("run", "-b", "registers")
    assert min(perf.result(commit, "codegen.Codegen.track_registers")) > 0


def test_outside_git_and_with_a_broken_file(tmp_path):
    assert "git init" in Project(tmp_path).cli("init", status=1)
    project = Project.empty(tmp_path)
    project.write("asv.conf.json", "{")
    assert "asv.conf.json cannot be read" in project.cli("init", status=1)
