"""Nothing of the user's is deleted, overwritten or moved."""

import hashlib
import shlex
import sys

import pytest

from projects import ASV, ASV_CUDA, REPORT, Project, run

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


def test_trimming_leaves_files_and_folders_that_only_look_like_ours(toy, tmp_path):
    toy.write("time.json", REPORT % 1)
    toy.commit()
    toy.branch().commit()
    cache, name = Project(tmp_path / "cache"), "0123456789abcdef" * 2
    theirs = {f"{name}.cubin": "x", f"{name}.cubin.sha256": hashlib.sha256(b"x").hexdigest()}
    theirs |= {f"builds/{name}-0/{file}": "1" for file in ("built", "size")}
    for path, text in theirs.items():
        cache.write(path, text)
    toy.gate(*VALUES, env={"ASV_CUDA_CACHE": str(cache.path), "ASV_CUDA_CACHE_GB": "0"})
    left = (path for path in cache.path.rglob("*") if path.is_file() and path.stat().st_size)
    assert {str(path.relative_to(cache.path)): path.read_text() for path in left} == theirs


def test_the_install_command_replaces_nothing_outside_asvs_environments(tmp_path):
    done = run([sys.executable, "-m", "asv_cuda.plugin.install", tmp_path / "no_such_package"], tmp_path)
    assert (done.returncode, "one of asv's environments" in done.stdout) == (1, True)
