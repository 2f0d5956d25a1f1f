"""However a build or a program reaches a file of the repository, it gets its own or there is no verdict."""

import shutil
import sys

import pytest

from projects import Project, expect, run

FOREIGN = "the same for every commit"
CAT = """#include <stdio.h>
int main(int n, char** a) { fscanf(fopen(a[1], "r"), "%d", &n); printf("%d", n); }
"""


def timing(command):
    return "--run", f"sh report.sh {command}", "--values", "out.json"


def slow_down(project):
    project.branch().write("time", "20")
    project.commit()


def changes(report):
    return [(round(case["before"] * 1e6), round(case["after"] * 1e6)) for case in report["cases"]]


@pytest.mark.needs("cc")
@pytest.mark.parametrize(
    "route",
    [
        "cat ~/theirs/time",
        "cat ~/link",
        "env -i ~/static-cat ~/theirs/time",
        "git -C ~/theirs show HEAD:time",
    ],
)
def test_a_path_into_the_working_tree(timed, is_mounted, tmp_path, route):
    (tmp_path / "link").symlink_to(timed.path / "time")
    if "static" in route:
        (tmp_path / "cat.c").write_text(CAT)
        expect(run(["cc", "-w", "-static", "cat.c", "-o", "static-cat"], tmp_path), 0)
    slow_down(timed)
    report = timed.gate(
        *timing(route),
        status=1 if is_mounted else 2,
        env=dict.fromkeys(["HOME", "ASV_CUDA_CACHE"], str(tmp_path)),
    )
    assert changes(report) == [(10, 20)] if is_mounted else f"used {timed.path}/" in report["output"]


def test_a_variable_leads_to_the_commits_files_and_to_untracked_data(timed, is_mounted):
    timed.write("data/README", "")
    slow_down(timed)
    timed.write("time", "0")
    timed.git("stash")
    timed.write("data/ending", "5")
    script = 'cd "$PROJECT"; cat time data/ending > built; git describe --always; git gc --prune=now'
    build = "--build", script
    report = timed.gate(*build, *timing("cat built"), status=1, env={"PROJECT": str(timed.path)})
    assert changes(report) == [(105, 205)]
    assert timed.git("status", "--porcelain", "--ignored") == "?? data/ending"
    assert timed.git("show", "stash:time") == "0"


def test_a_file_that_only_the_commit_has_is_not_missed_unseen(timed, is_mounted):
    timed.branch().write("slow", "")
    timed.commit()
    timed.git("checkout", "main")
    command = timing(f"sh -c 'test -e {timed.path}/slow && echo 20 || echo 10'")
    timed.gate(*command, sides=("main", "pr-branch"), status=1 if is_mounted else 2)


@pytest.mark.parametrize(
    "how", ["ln time ../other", "git worktree add -q ../linked", "install -D time ../lib/time"]
)
def test_another_copy_of_a_file_is_refused(timed, tmp_path, how):
    slow_down(timed)
    expect(run(["sh", "-c", how], timed.path), 0)
    (copy,) = (*tmp_path.glob("other"), *tmp_path.glob("li*/time"))
    assert FOREIGN in timed.gate(*timing(f"cat {copy}"), status=2)["output"]


def test_an_environment_in_the_tree_is_used_and_a_program_that_was_built_there_is_refused(timed, is_mounted):
    slow_down(timed)
    expect(run([sys.executable, "-m", "venv", "--copies", "--without-pip", ".venv"], timed.path), 0)
    python = f"{timed.path}/.venv/bin/python -c 'print(open(\"time\").read())'"
    assert changes(timed.gate(*timing(python), status=1)) == [(10, 20)]
    shutil.copy(shutil.which("cat"), timed.path / "built")
    assert FOREIGN in timed.gate(*timing(f"{timed.path}/built time"), status=2)["output"]


def test_a_new_file_among_tracked_ones_of_its_kind_is_the_working_trees_alone(timed, is_mounted):
    timed.write("tuned/a100.json", "")
    timed.commit()
    timed.write("tuned/h100.json", "0")
    timed.write("tuned/input.txt", "1")

    def gate(files, status):
        options = timing(f"""sh -c 'cd "$PROJECT"/tuned; cat {files}'""")
        return timed.gate(*options, sides=["main"], status=status, env={"PROJECT": str(timed.path)})

    assert changes(gate("input.txt *.json", 1)) == [(1, 10)]
    assert "have git ignore it" in gate("input.txt h100.json", 2)["output"]


def test_untracked_data_that_is_named_from_the_root_gets_its_path(timed):
    slow_down(timed)
    timed.write("input", "7")
    assert f"name it as {timed.path}/input" in timed.gate(*timing("cat input"), status=2)["output"]


@pytest.mark.parametrize(
    ("build", "said"),
    [
        ("mkdir -p ~/out; cp time ~/out/it.py", "overwritten after this side built it"),
        ("mkdir new; cp time new/it.py; rm -rf ~/out; mv new ~/out", "overwritten after this side built it"),
        ("mkdir -p ~/out; cp time ~/$$; ln -f ~/$$ ~/out/it.py", "overwritten after this side built it"),
        ("mkdir ~/out || exit 0; echo $(cat time) > ~/out/it.py", "the other side made"),
        ("mkdir ~/out || exit 0; cp time ~/out/it.txt", "the other side made"),
    ],
)
def test_what_a_build_leaves_outside_its_checkout_cannot_serve_both_sides(timed, tmp_path, build, said):
    slow_down(timed)
    report = timed.gate("--build", build, *timing("cat ~/out/*"), status=2, env={"HOME": str(tmp_path)})
    assert said in report["output"]


def test_data_that_one_side_has_fetched_serves_the_other(timed, tmp_path):
    timed.branch().commit()
    build = f"test -e {tmp_path}/data || echo 7 > {tmp_path}/data"
    assert changes(timed.gate("--build", build, *timing(f"cat {tmp_path}/data"))) == [(7, 7)]


def test_a_hard_link_that_the_build_makes_is_no_way_round(timed, is_mounted):
    slow_down(timed)
    build = f"ln {timed.path}/time linked || cp {timed.path}/time linked"
    timed.gate("--build", build, *timing("cat linked"), status=1 if is_mounted else 2)


def test_a_compile_cache_that_we_do_not_know_cannot_serve_both_sides(timed, tmp_path):
    timed.write(
        "jit.sh",
        f"test -e {tmp_path}/cached || cp {shutil.which('cat')} {tmp_path}/cached\n{tmp_path}/cached time",
    )
    timed.commit()
    slow_down(timed)
    for _ in range(2):  # The second time, neither side compiles.
        assert "the other side made" in timed.gate(*timing("sh jit.sh"), status=2)["output"]


def test_gpu_code_from_a_cache_that_is_named_like_the_project_is_refused(timed, tmp_path):
    timed.write("my_lib/__init__.py", "")
    timed.commit()
    timed.branch().commit()
    for name, status in (("other", 0), ("my-lib", 2)):
        Project(tmp_path).write(f".cache/{name}/1.0/k.ptx", "10")
        timed.gate(*timing(f"cat ~/.cache/{name}/1.0/k.ptx"), status=status, env={"HOME": str(tmp_path)})


@pytest.mark.needs("strace")
def test_where_no_file_can_be_recorded_there_is_no_verdict(timed):
    slow_down(timed)
    # The delay has a supervisor give up before its child is tied to it. strace waits for any orphan.
    delay = "--trace=prctl", "--inject=prctl:delay_enter=200ms"
    timed.wrapper = "strace", "--follow-forks", *delay, "--output=/dev/null"
    assert "That needs ptrace" in timed.gate(*timing("cat time"), status=2)["output"]


def test_the_users_sitecustomize_runs_too(timed, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import builtins\nbuiltins.TIME = 7")
    timed.write("show.py", "print(TIME)")
    timed.commit()
    timed.branch().commit()
    assert changes(timed.gate(*timing("python show.py"), env={"PYTHONPATH": str(tmp_path)})) == [(7, 7)]


@pytest.mark.needs("git-lfs")
def test_files_in_git_lfs_are_whole_and_a_pointer_is_refused(timed):
    timed.git("lfs", "install", "--local")
    timed.git("lfs", "track", "*.bin")
    for size in (1000, 3000):
        timed.write("input.bin", "x" * size)
        timed.commit()
        timed.git("checkout", "-B", "pr-branch")
    command = timing("sh -c 'wc -c < input.bin'")
    assert changes(timed.gate(*command, status=1)) == [(1000, 3000)]
    timed.git("lfs", "install", "--local", "--force", "--skip-smudge")
    assert changes(timed.gate("--build", "true", *command, status=1)) == [(1000, 3000)]
    (timed.path / ".git/lfs/objects").rename(timed.path / ".git/aside")
    assert "only a pointer" in timed.gate("--build", ":", *command, status=2)["output"]
    shutil.copytree(timed.path / ".git/aside", timed.path / ".git/lfs/objects", dirs_exist_ok=True)
    timed.gate("--build", ":", *command, status=1)
