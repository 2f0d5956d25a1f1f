"""When a build is reused, when its failure is the branch's, and when a changed pin leaves no verdict."""

import os
import re
import sys
from pathlib import Path

import pytest

from asv_cuda.errors import Problem
from asv_cuda.subjects.recipe import Recipe
from asv_cuda.subjects.subject import Subject
from asv_cuda.workspace import builds, pins
from projects import Project

VALUES = "--run", "sh report.sh cat time", "--values", "out.json"
BUILD = """cat $OUTSIDE/header $OUTSIDE/link $OUTSIDE/parts/* > built; echo $CI_FLAVOUR
if test -e $OUTSIDE/optional; then echo; fi; cat "$TREE/untracked"; echo >> $OUTSIDE.builds"""


@pytest.mark.parametrize(
    ("change", "is_reused"),
    [
        ("echo 2 > header", False),
        ("cp -p header old; echo 2 > header; touch -r old header", False),
        ("ln -sf other link", False),
        ("echo > parts/new", False),
        ("echo > optional", False),
        ("echo 2 > $TREE/untracked", False),
        ("ANY_VARIABLE=1", False),
        ("CI_FLAVOUR=debug", False),
        ("touch header; echo 3 > other; echo > unread", True),
        ("GITHUB_RUN_ID=2", True),
    ],
)
def test_a_build_is_reused_only_while_what_it_read_is_the_same(
    timed, tmp_path, monkeypatch, change, is_reused
):
    outside = Project(tmp_path / "outside")
    for name, text in {"header": "1\n", "target": "1\n", "other": "2\n", "parts/a": ""}.items():
        outside.write(name, text)
    (outside.path / "link").symlink_to("target")
    timed.write("build.sh", BUILD)
    subject = Subject("", "", timed.path, timed.commit(), Recipe("sh build.sh"))
    timed.write("untracked", "1\n")
    monkeypatch.setenv("OUTSIDE", str(outside.path))
    monkeypatch.setenv("TREE", str(timed.path))
    with builds.built(subject):
        if "=" in change:
            monkeypatch.setenv(*change.split("="))
        else:
            assert not os.system(f"cd {outside.path}; {change}")
    with builds.built(subject):
        assert len((tmp_path / "outside.builds").read_text()) == (1 if is_reused else 2)


@pytest.mark.needs("cc", "ccache", "sccache")
@pytest.mark.parametrize(("tool", "hit"), [("ccache", r"Hits: +1 /"), ("sccache", r"Cache hits +1")])
def test_a_compiler_cache_hits_across_the_sides(timed, is_mounted, tmp_path, tool, hit):
    timed.write("include/a.h", "#define A 1\n")
    timed.write("a.c", "#include <a.h>\nint a = A;\n")
    timed.commit()
    timed.branch().commit()
    build = f"{tool} cc -g -I$PWD/include -c $PWD/a.c -o a.o; {tool} --show-stats > {tmp_path}/stats"
    timed.gate("--build", build, *VALUES, env={f"{tool.upper()}_DIR": str(tmp_path / "objects")})
    assert re.search(hit, (tmp_path / "stats").read_text())


@pytest.mark.needs("mounts")
def test_both_sides_build_at_one_path_for_sccache_and_still_get_their_own_files(timed, tmp_path):
    timed.branch().write("time", "20")
    timed.commit()
    build = f"pwd -P >> {tmp_path}/paths; cp time built; ln -s $PWD/built link  # sccache"
    timed.gate("--build", build, "--run", "sh report.sh cat link", *VALUES[2:], status=1)
    assert len(set((tmp_path / "paths").read_text().splitlines())) == 1


@pytest.mark.parametrize("stage", ["--build", "--run"])
@pytest.mark.parametrize(
    ("failing", "status", "said"),
    [
        ("test -e new", 1, "Fail"),
        ("test -e new && mkdir $TMP/once", 0, "failed once on the branch"),
        (
            "{ test -e new && touch $TMP/broken; test -e $TMP/broken; }",
            2,
            "on the base too now|on both sides",
        ),
        ("test -e new && echo 'No space left on device'", 2, "A disk is full"),
    ],
)
def test_a_failure_is_the_branchs_only_if_it_repeats_and_the_base_works(
    timed, tmp_path, stage, failing, status, said
):
    timed.branch().write("new", "")
    timed.commit()
    command = f"if {failing}; then exit 1; fi; {VALUES[1]}"
    options = ("--build", command, *VALUES) if stage == "--build" else ("--run", command, *VALUES[2:])
    assert re.search(said, timed.gate(*options, status=status, env={"TMP": str(tmp_path)})["output"])


def installed(folder, version):
    packages = Project(folder)
    packages.write("dep.py", "")
    packages.write(f"my_dep-{version}.dist-info/RECORD", "dep.py,,\n")
    return {str(packages.path / "dep.py")}


@pytest.mark.parametrize(
    ("file", "text", "cure"),
    [
        (
            "requirements.txt",
            "\ufeffMy.Dep[extra] == {} ; python_version > '3'  # why\r\n",
            "pip install -r requirements.txt",
        ),
        ("requirements/gpu.in", "my-dep>={0},<{0}.5", "pip install -r requirements/gpu.in"),
        ("requirements.txt", "my-dep @ git+https://example.org/dep@v{}", "pip install -r"),
        ("pyproject.toml", '[project]\ndependencies = ["other", "my_dep~={}.0"]', "pip install ./"),
        ("pyproject.toml", '[tool.poetry.dependencies]\nmy-dep = {{ version = "{}" }}', "pip install ./"),
        ("python/setup.py", "setup(install_requires=['my-dep=={}'])", "pip install ./python/"),
        ("uv.lock", '[[package]]\nname = "my-dep"\nversion = "{}"\n', "uv sync"),
        ("environment.yml", "dependencies:\n  - conda-forge::my-dep={}\n", "conda env create"),
    ],
)
def test_a_pin_that_changes_must_be_installed_if_it_is_imported(repository, tmp_path, file, text, cure):
    commits = []
    for version in ("1.0", "2.0"):
        repository.write(file, text.format(version))
        commits.append(repository.commit())
    changes = pins.changed(repository.path, *commits)
    old, new = installed(tmp_path / "old", "1.0"), installed(tmp_path / "new", "2.0")
    pins.require_installed(changes, old, new, is_suite=False)
    pins.require_installed(changes, set(), set(), is_suite=False)
    with pytest.raises(Problem, match=f"--build '{cure}"):
        pins.require_installed(changes, old, old, is_suite=False)
    with pytest.raises(Problem, match="one copy"):
        pins.require_installed(changes, *[{"/clone/my_dep/__init__.py"}] * 2, is_suite=True)


def test_a_bound_that_the_installed_version_meets_is_no_obstacle_and_a_new_pin_is(timed):
    timed.write("requirements.txt", "packaging>=20\n")
    timed.commit()
    command = "--run", f"python -c 'import packaging'; {VALUES[1]}", *VALUES[2:]
    env = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    timed.branch()
    for pin, status in ((">=21", 0), ("==21.0", 2)):
        timed.write("requirements.txt", f"packaging{pin}\n")
        timed.commit()
        output = timed.gate(*command, status=status, env=env)["output"]
    assert "pin of packaging in requirements.txt from >=20 to ==21.0" in output
