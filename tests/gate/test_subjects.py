"""The working tree, two bare commands, and bisection. Their times are made up."""

import shutil

import pytest

from projects import REPORTER, Project

VALUES = "--run", "sh report.sh cat time", "--values", "out.json"
REPORT_LOSS = """printf '[{"name": "loss", "unit": "nats", "value": %s}]' $(cat time) > out.json"""
LOSS = "--run", REPORT_LOSS, "--values", "out.json:lower"


def state(project):
    return project.git("status", "--porcelain=v2", "--branch", "--ignored"), project.git("for-each-ref")


def test_the_working_tree_is_gated_as_it_is(timed, tmp_path):
    assert "has no change" in timed.gate(*VALUES, sides=["main"], status=2)["output"]
    timed.write("time", "20")
    assert "`asv-cuda gate main` measures" in timed.gate(*VALUES, status=2)["output"]
    timed.write("time", "10")
    library = Project.empty(tmp_path / "library")
    library.write("digit", "1")
    library.commit()
    timed.git("-c", "protocol.file.allow=always", "submodule", "add", "../library", "lib")
    timed.write("deleted", "")
    timed.commit()
    timed.branch().commit()

    for name, digit in {"time": "2", "lib/digit": "3", "new/untracked": "4", "intended": "5"}.items():
        timed.write(name, digit)
    timed.git("add", "-N", "intended")
    (timed.path / "deleted").unlink()
    timed.write("build/stale", "6")
    shutil.copy(shutil.which("true"), timed.path / "build")
    digits = "cat time lib/digit new/untracked intended build/stale 2> /dev/null; test -e deleted || echo 7"
    options, before = ("--run", f"sh report.sh sh -c '{digits}'", *VALUES[2:]), state(timed)
    report = timed.gate(*options, sides=["main"], status=1)
    assert [round(report["cases"][0][side] * 1e6) for side in ("before", "after")] == [101, 23457]
    assert (state(timed), "Head: the working tree" in report["output"]) == (before, True)
    assert "uncommitted edits were not measured" in timed.gate(*options)["output"]


def test_new_code_is_the_working_trees_alone_and_new_data_serves_the_base_too(timed):
    timed.write("data", "1")
    timed.write("extra.sh", "echo 0")
    script = 'cd "$PROJECT"; cat data; if test -e extra.sh; then sh extra.sh; fi'
    options = "--run", f"sh report.sh sh -c '{script}'", *VALUES[2:]
    (case,) = timed.gate(*options, sides=["main"], status=1, env={"PROJECT": str(timed.path)})["cases"]
    assert case["change"] == pytest.approx(9)


def test_uncommitted_edits_reach_the_benchmarks(toy):
    toy.edit("kernels/asv_cuda_kernels/__init__.py", "'count': 0", "'count': 3")
    toy.edit("benchmarks/toy.py", "exact=True", "exact=True, needs_gpu=False")
    assert toy.gate("--static-only", sides=["main"], status=1)["blamed"] == ["toy.track_count"]


@pytest.mark.parametrize(
    ("second", "status"), [("sh report.sh echo 10", 0), ("bash ./report.sh echo 12", 1), ("false", 1)]
)
def test_two_commands_need_no_repository(tmp_path, second, status):
    (folder := Project(tmp_path / "plain")).write("source", REPORTER)
    options = "--build", "cp source report.sh; echo >> builds", "--values", "out.json", "--markdown", "out.md"
    report = folder.gate(*options, command="compare", sides=("sh report.sh echo 10", second), status=status)
    assert report["head"] == {"name": second, "commit": None, "subject": ""}
    assert second in (folder.path / "out.md").read_text()
    assert (folder.path / "builds").read_text() == "\n"


@pytest.mark.needs("nvcc")
def test_two_commands_may_each_have_a_binary(tmp_path):
    (folder := Project(tmp_path / "plain")).write("k.cu", "__global__ void k(float* x) { *x *= FACTOR; }")
    build = "nvcc -cubin k.cu -DFACTOR=0.1f -o a.cubin; nvcc -cubin k.cu -DFACTOR=0.1 -o b.cubin"
    options = "--build", build, "--binaries", "a.cubin", "--binaries", "b.cubin", "--static-only"
    (blamed,) = folder.gate(*options, command="compare", sides=("./a", "./b"), status=1)["blamed"]
    assert blamed.startswith("binaries.a.track_uses_fp64")


def history(project, times):
    commits = []
    for time in times:
        project.write("time", str(time))
        commits.append(project.commit(f"Take {time}\n\nAccept-Slowdown: * -- bisect ignores this"))
    return commits


def bisect(project, good, status, values=VALUES):
    return project.gate(
        "--build", "grep -v broken time", *values, command="bisect", sides=[good], status=status
    )


@pytest.mark.parametrize(
    ("times", "values", "steps", "said"),
    [
        ([10, "broken", "broken", 10, 20, 20], VALUES, [[4]], "The first slow commit is"),
        ([10, "broken", 20], VALUES, [[1, 2]], "which could not be measured"),
        ([12, 12, 15, 15], LOSS, [[0], [2]], "The regression came in 2 steps"),
        ([10.3, 10.6], VALUES, [[0, 1]], "The slowdown built up in several steps"),
    ],
)
def test_bisect_names_each_step(timed, times, values, steps, said):
    good, commits = timed.git("rev-parse", "HEAD"), history(timed, times)
    timed.write("time", "an edit of the user's")
    before, report = state(timed), bisect(timed, good, 1, values)
    assert [
        [commits.index(commit) for commit in step["commits"]] for step in report["bisect"]["steps"]
    ] == steps
    assert (report["head"]["commit"], said in report["output"]) == (commits[steps[0][-1]], True)
    assert state(timed) == before


def test_bisect_follows_a_merge_into_its_branch(timed):
    timed.git("tag", "v1")
    _, culprit, _ = history(timed.branch(), [10, 20, 20])
    timed.git("checkout", "main")
    timed.commit()
    assert "Nothing is slower" in bisect(timed, "v1", 0)["output"]
    timed.git("merge", "--no-edit", "pr-branch")
    assert bisect(timed, "v1", 1)["head"]["commit"] == culprit
    history(timed, ["broken"])
    assert "fails on the head" in bisect(timed, "v1", 2)["output"]


def test_bisect_takes_the_benchmarks_of_the_configuration(toy, pretend_driver):
    _, culprit = toy.commit(), toy.set_values(count=1)
    env = pretend_driver | {"PRETEND_GPU": "X1", "PRETEND_DRIVER": "580.1"}
    report = toy.gate("-b", "count", command="bisect", sides=["HEAD~2", "HEAD"], status=1, env=env)
    assert (report["head"]["commit"], report["blamed"]) == (culprit, ["toy.track_count"])
