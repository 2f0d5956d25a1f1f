import json
import os
import sys

import pytest

from projects import PACKAGE, Project, expect, run, without_driver

ONE_CASE = ("-b", r"track_registers\('min_F32', 'sm_90'\)")


@pytest.fixture
def cli(tmp_path):
    return Project(tmp_path).cli


def test_measure_needs_no_repository_and_writes_json(cli, tmp_path):
    assert "min_F32" in cli("measure", *ONE_CASE, "--json", "out.json")
    ((case,),) = [each["cases"] for each in json.loads((tmp_path / "out.json").read_text())["runs"]]
    assert case["params"] == {"kernel": "min_F32", "arch": "sm_90"}
    assert case["samples"] == [case["value"]]


@pytest.mark.parametrize(
    ("args", "status", "message"),
    [
        (["-b", "("], 1, "not a regular expression"),
        (["-b", "[bold]{9}"], 1, "No case matches '[bold]{9}'"),
        (["--json", "nowhere/out.json"], 2, "not a writable folder"),
        (["--json", "."], 2, "not a plain file"),
        (["--rounds", "0"], 2, "--rounds"),
    ],
)
def test_bad_input_gets_one_message(cli, args, status, message):
    assert message in cli("measure", *args, status=status)


def test_an_empty_suite_is_named_as_the_cause(cli, tmp_path):
    (tmp_path / "__init__.py").touch()
    assert "The suite has no benchmark" in cli("measure", "--suite", tmp_path, status=1)


@without_driver
def test_with_no_driver_each_command_says_so(cli):
    report = cli("doctor")
    assert "Can measure a benchmark's machine code." in report
    assert "Cannot measure device functions (needs GPU)." in report
    assert cli("measure", "-b", "launch").count("Nothing was timed") == 1
    for command in ("latency", "calibrate"):
        assert "no NVIDIA driver" in cli(command, status=1)


@pytest.mark.xdist_group("installed")  # Both compile the same units.
@pytest.mark.parametrize("how", ["wheel", "git"])
def test_an_installed_copy_measures_its_own_kernels_with_its_own_suite(tmp_path, how):
    files = ("src", "kernels", "benchmarks", "pyproject.toml", "README.md", "LICENSE")
    project = Project.create(tmp_path / "source", *files)
    project.edit(f"{PACKAGE}/__init__.py", "(1, 2, 4, 8, 16, 32)", "(32,)")
    project.edit("benchmarks/_reductions.py", "does not list", "has been told not to list")
    project.commit()
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation"]
    if how == "wheel":
        expect(run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], project.path), 0)
    source = next(project.path.glob("dist/*.whl"), f"asv-cuda[cu13] @ git+file://localhost{project.path}")
    expect(run([*pip, "--target", "site", source], tmp_path), 0)
    installed = {"PYTHONPATH": f"{tmp_path / 'site'}:{os.getenv('PYTHONPATH', '')}"}
    output = expect(run(["site/bin/asv-cuda", "measure", "-b", "spills.*F32.*sm_90"], tmp_path, installed), 0)
    assert "Skipped 6 cases: this commit has been told not to list that reduction." in output
    assert "min_F32" in output
    assert "Can measure a benchmark's machine code." in expect(
        run(["site/bin/asv-cuda", "doctor"], tmp_path, installed), 0
    )
    shipped = {path.name for path in (tmp_path / "site").rglob("*")}
    assert {path.name for path in project.path.glob("[sbk]*/**/*.c*")} <= shipped
