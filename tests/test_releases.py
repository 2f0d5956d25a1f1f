"""What was set up, written or stored with a release works unchanged. The files come from git's history."""

import json
import os
import re
import shutil

import pytest

from projects import ASV, ASV_CUDA, ROOT, Project, expect, run

pytestmark = pytest.mark.needs("history")

RELEASES = ["ef21c4ca658ceaaaaeca168946f5777b24737756", "d79096e73d8d4badb39452ea49f91e6e55edf7ff"]


@pytest.fixture(params=RELEASES, ids=lambda commit: commit[:7])
def released(request, tmp_path):
    """A clone at that release."""
    Project(tmp_path).git("clone", "--shared", "--no-checkout", ROOT, "released")
    project = Project(tmp_path / "released")
    project.git("checkout", "-B", "main", request.param)
    return project


@pytest.fixture
def old(released):
    """The environment in which the commands are that release's."""
    return {"PYTHONPATH": f"{released.path / 'src'}:{os.getenv('PYTHONPATH', '')}"}


@pytest.fixture
def project(old, tmp_path):
    """A repository that the release set up."""
    project = Project.empty(tmp_path / "mine")
    expect(run([*ASV_CUDA, "init"], project.path, old), 0)
    return project


def test_a_repository_that_it_set_up_and_measured_goes_on_working(project, old, tmp_path):
    first = project.commit()
    project.branch().edit(
        "kernels/scale.cu", "for (", "float t[999] = {}; t[count] = 1; factor = t[threads]; for ("
    )
    second = project.commit()
    expect(run([*ASV, "run", f"{first}^!", "-b", "codegen"], project.path, old), 0)
    gate = "gate", "main", "pr-branch", "--static-only", "--json"
    expect(run([*ASV_CUDA, *gate, tmp_path / "then.json"], project.path, old), 1)
    stored = project.result_files(first)[0].read_bytes()

    project.cli(*gate, tmp_path / "now.json", status=1)
    then, now = (json.loads((tmp_path / f"{name}.json").read_text()) for name in ("then", "now"))
    assert then.keys() <= now.keys()
    assert then["seconds"].keys() <= now["seconds"].keys()
    assert {line.split(":")[0] for line in then["kernels"]} == {line.split(":")[0] for line in now["kernels"]}
    cases = {case["case"]: case for case in now["cases"]}
    for case in then["cases"]:
        assert {key: cases[case["case"]][key] for key in case} == case | {
            "change": pytest.approx(case["change"])
        }

    project.asv("run", "HEAD~2..HEAD", "-b", "codegen", "--skip-existing")
    assert project.result_files(first)[0].read_bytes() == stored
    project.asv("publish")
    assert re.search(
        rf"got worse.*At <a[^>]*>{second[:8]}", (project.path / "html/index.html").read_text(), re.S
    )


@pytest.mark.parametrize("released", RELEASES[1:], ids=lambda commit: commit[:7], indirect=True)
def test_its_saved_program_its_results_and_its_site_go_on(timed, old):
    expect(
        run([*ASV_CUDA, "init", "--run", "sh report.sh cat time", "--values", "out.json"], timed.path, old), 0
    )
    first = timed.commit()
    for command in (["run", "HEAD^!"], ["publish"]):
        expect(run([*ASV, *command], timed.path, old), 0)
    stored, name = timed.stored(), "run.report.track_time"
    timed.branch().write("time", "20")
    second = timed.commit()

    timed.asv("run", "HEAD~2..HEAD", "--skip-existing")
    assert stored.items() <= timed.stored().items()
    assert [timed.result(commit, name) for commit in (first, second)] == [
        pytest.approx([t]) for t in (1e-5, 2e-5)
    ]
    timed.asv("publish")
    assert name in (timed.path / "html/regressions.json").read_text()
    assert timed.gate(status=1)["blamed"] == [f"{name}('a')"]


def test_its_suite_loads_and_its_results_are_published_whole(released):
    shutil.rmtree(released.path / "src")
    released.cli("measure", "--suite", "benchmarks", "-b", r"registers\('min_F32', 'sm_90")
    released.asv("publish")
    published = sum(
        value is not None
        for path in released.path.glob("html/graphs/**/*.json")
        for _, values in json.loads(path.read_text())
        for value in (values if isinstance(values, list) else [values])
    )
    stored = sum(
        value is not None and value == value
        for path in released.result_files()
        for row in json.loads(path.read_text())["results"].values()
        for value in row[0] or ()
    )
    assert published == stored > 10_000
