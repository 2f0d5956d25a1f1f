"""Checkouts, and the cache of builds and its trimming, none of which needs a GPU."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from asv_cuda.errors import Problem
from asv_cuda.subjects.recipe import Recipe
from asv_cuda.subjects.subject import Subject
from asv_cuda.toolchain import cache, trimming
from asv_cuda.workspace import builds, python
from projects import REPORT, Project

VALUES = "--run", "cp built.json out.json", "--values", "out.json"


def build(repository, command, commit="HEAD"):
    return builds.built(
        Subject("", "", repository.path, repository.git("rev-parse", commit), Recipe(command))
    )


def test_each_commit_is_built_once_with_its_own_submodule_and_no_network(repository, tmp_path):
    library = Project.empty(tmp_path / "library")
    library.write("time.json", REPORT % 10)
    library.commit()
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", "../library", "lib")
    repository.commit()
    library.path.rename(tmp_path / "gone")
    options = "--build", f"cp lib/time.json built.json; echo >> {tmp_path}/builds", *VALUES
    repository.branch().write("README", "")
    repository.commit()
    repository.gate(*options)
    Project(repository.path / "lib").write("time.json", REPORT % 11)
    Project(repository.path / "lib").commit()
    repository.commit()
    assert repository.gate(*options, status=1)["blamed"] == ["run.cp.track_time('a')"]
    repository.gate(*options, "--limit", 0.2)
    assert (tmp_path / "builds").read_text() == "\n" * 3


def test_a_commit_that_no_branch_of_a_shallow_clone_reaches_is_checked_out(repository, tmp_path):
    repository.commit()
    repository.commit()
    repository.git("clone", "--depth=1", f"file://{repository.path}", tmp_path / "shallow")
    (shallow := Project(tmp_path / "shallow")).write("new", "")
    commit = shallow.commit()
    shallow.git("reset", "--hard", "HEAD^")
    with build(shallow, "true", commit) as place:
        assert (place.root / "new").exists()


def test_a_report_that_was_not_written_again_is_refused(repository):
    repository.write("out.json", REPORT % 10)
    repository.commit()
    repository.branch().commit()
    assert "did not write out.json" in repository.gate("--run", "true", *VALUES[2:], status=2)["output"]


def test_what_a_build_installs_stays_out_of_the_users_python(repository, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    python.host.cache_clear()
    repository.write(
        "pyproject.toml",
        '[build-system]\nrequires = []\nbuild-backend = "hatchling.build"\n'
        '[project]\nname = "mine"\nversion = "1"',
    )
    repository.write("mine.py", "")
    repository.commit()
    with build(repository, f"{sys.executable} -m pip install --no-index --no-build-isolation .") as place:
        for interpreter in ("python", sys.executable):
            place.run(
                f"cd /; {interpreter} -c 'import mine, numpy; assert \"the-cache\" in mine.__file__'", 60
            )
    assert subprocess.run([sys.executable, "-c", "import mine"], capture_output=True, check=False).returncode


def test_trimming_takes_the_oldest_and_nothing_in_use_or_not_ours(repository, monkeypatch):
    repository.commit()
    commands = [f"head -c 1000000 /dev/zero > {name}; mkdir d; touch d/f; chmod 500 d" for name in "abc"]
    roots = []
    for command in commands:
        with build(repository, command) as place:
            roots.append(place.root)
    with cache.writing(entry := cache.entry(".cubin", "anything")) as scratch:
        scratch.write_bytes(b"x")
    (theirs := cache.folder() / "notes.txt").write_text("mine")
    os.utime(theirs, (0, 0))
    monkeypatch.setenv(trimming.LIMIT, "0.0025")
    trimming.trim()
    assert [each.exists() for each in roots] == [False, True, True]
    with build(repository, commands[1]), build(repository, commands[1]) as second:
        assert second.root != roots[1]
        repository.cli("--version", env={trimming.LIMIT: "0"})
        assert [each.exists() for each in (roots[1], second.root, roots[2], entry)] == [
            True,
            True,
            False,
            True,
        ]
    cache.release()
    repository.cli("--version", env={trimming.LIMIT: "0"})
    assert [each.exists() for each in (roots[1], entry, theirs)] == [False, False, True]
    assert "number of gigabytes" in repository.cli("gate", "a", "b", env={trimming.LIMIT: "5GB"}, status=2)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        ("make", "must be an object"),
        ({"runs": ["a"]}, "Its keys are"),
        ({"run": [["a"]]}, "list of texts"),
        ({"run": "a", "limit": "2%"}, "no quotes"),
        ({"run": "a", "limit": 2}, "0.02 for 2%"),
        ({"build": "make"}, "nothing to measure"),
        ({"run": ["a", "b", "c"], "values": ["x", "y"]}, "one for each"),
        ({"binaries": "../a"}, "repository's root"),
        ({"build": "make", "values": "a"}, "To gate compile time"),
        ({"run": "a", "values": "a:bigger"}, "Write a:higher or a:lower"),
        ({"run": "a", "values": "a:higher,loss=lower"}, "or name each value"),
        ({"run": "a\0"}, "has a NUL"),
        ({"run": "\ud83d"}, "Type it again"),
        ({"run": "a 'b"}, "Check its quotes"),
    ],
)
def test_a_recipe_that_cannot_be_meant_is_refused_with_the_cure(saved, cause):
    with pytest.raises(Problem, match=cause):
        assert Recipe.saved_in({"program": saved}).commands


def test_an_emoji_that_json_writes_as_two_surrogates_is_read():
    recipe = Recipe.saved_in({"program": {"build": "echo \ud83d\ude80", "run": ["a \ud83d\ude80"]}})
    assert (recipe.build, recipe.run) == ("echo \U0001f680", ("a \U0001f680",))


def test_a_command_is_named_after_its_program():
    commands = (
        "./train -n 2",
        "cd out && N=1 python3 -u tools/train.py",
        "python -m pytest -q",
        "$X",
        "./train_2",
    )
    labels = [command.label for command in Recipe(run=commands).commands]
    assert labels == ["train", "train_2", "pytest", "X", "train_2_2"]
