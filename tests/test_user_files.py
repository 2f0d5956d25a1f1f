"""Nothing of the user's is deleted, overwritten or moved."""

import shlex

import pytest

from projects import ASV, ASV_CUDA, Project, run

REPORT = '{"context": {}, "benchmarks": [{"name": "a", "real_time": %s, "time_unit": "us"}]}'
VALUES = "--run", "cp time.json out.json", "--values", "out.json"


@pytest.mark.parametrize(
    ("hook", "command"),
    [
        ("pre-push", [*ASV_CUDA, "gate", "main", "HEAD", *VALUES, "--build", "git reset --hard HEAD"]),
        ("pre-commit", [*ASV, "continuous", "main", "HEAD", "-b", "count"]),
    ],
)
def test_a_git_hook_leaves_the_branch_and_the_index_alone(toy, tmp_path, hook, command):
    toy.write("time.json", REPORT % 1)
    toy.commit()
    toy.git("worktree", "add", "-b", "pr", tmp_path / "linked")
    (linked := Project(tmp_path / "linked")).write("time.json", REPORT % 2)
    linked.set_values(count=1)
    linked.write("staged", "precious")
    linked.git("add", "staged")
    toy.write(f".git/hooks/{hook}", f"#!/bin/sh\n{shlex.join(command)}\necho status $?\nexit 1\n")
    (toy.path / ".git/hooks" / hook).chmod(0o755)

    before = linked.git("status", "--porcelain=v2", "--branch")
    trigger = ["push", toy.path, "pr:pushed"] if hook == "pre-push" else ["commit", "-m", "More"]
    assert "status 1" in run(["git", *trigger], linked.path).stdout
    assert linked.git("status", "--porcelain=v2", "--branch") == before
