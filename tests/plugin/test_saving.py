"""No value is lost, or stored under another commit, case or unit."""

import json
import math
import shutil

import pytest

from projects import ASV, PACKAGE, Project, until

COUNT, TIME = "toy.track_count", "toy.Toy.track_time"
# Waits for the test's word, and only then looks at the installed commit.
WAITING = """
import os, time
from asv_cuda import committed, series

@series(unit="things", version="1", limit=0, exact=True)
def track_late():
    if word := os.environ.get("WORD"):
        open(word, "w").close()
        while os.path.exists(word):
            time.sleep(0.02)
    return int(committed("late").read_text())
"""


def test_two_commands_at_once_store_their_own_values_and_keep_each_others(toy, tmp_path):
    toy.write("benchmarks/waiting.py", WAITING)
    commits = [(toy.write("late", late), toy.commit())[1] for late in "12"]
    word = tmp_path / "word"
    with toy.started([*ASV, "run", "HEAD~1^!", "-b", "late"], env={"WORD": str(word)}) as first:
        until(word.exists)
        toy.asv("run", "HEAD~1^!", "-b", "count")
        toy.asv("run", "HEAD^!", "-b", "late")
        word.unlink()
        assert first.wait(90) == 0
    assert [toy.result(commit, "waiting.track_late") for commit in commits] == [[1], [2]]
    assert toy.result(commits[0], COUNT) == [0]
    assert [list(run["measured"]) for run in toy.provenance(commits[0])] == [[COUNT], ["waiting.track_late"]]


def test_a_checkout_that_was_left_at_another_commit_is_not_trusted(toy):
    toy.write("benchmarks/waiting.py", WAITING)
    commits = [(toy.write("late", late), toy.commit())[1] for late in "12"]
    toy.asv("run", "-b", "late", "--dry-run")
    (checkout,) = toy.path.glob(".asv/env/*/project")
    Project(checkout).git("checkout", commits[0])
    toy.asv("run", "-b", "late")
    assert toy.result(commits[1], "waiting.track_late") == [2]


@pytest.mark.parametrize(
    ("fault", "flags", "status"),
    [
        ("1 / 0", [], 2),
        ("1 / (len(open(log).readlines()) < 3)", ["--interleave-rounds"], 2),
        ("(_ for _ in ()).throw(Skip('no library'))", [], 0),
        ("open('/dev/full', 'wb', 0).write(b'x')", [], 2),
    ],
)
def test_a_rerun_that_gives_no_value_keeps_the_stored_one(toy, tmp_path, fault, flags, status):
    commit = toy.set_values(a=f"({fault}) if 'TOY_LOG' in os.environ else 1e-6")
    toy.asv("run", "-b", "time")
    before = [toy.result(commit, TIME, column)[0] for column in ("result", "stats_q_75")]
    toy.asv("run", "-b", "time", *flags, status=status, env={"TOY_LOG": str(tmp_path / "log")})
    assert [toy.result(commit, TIME, column)[0] for column in ("result", "stats_q_75")] == before
    assert 0 in toy.provenance(commit)[0]["measured"][TIME]


def test_a_build_that_fails_keeps_the_stored_values(toy):
    older = toy.set_values(count=4)
    toy.asv("run", "-b", "count")
    toy.write("new", "")
    toy.commit()
    toy.configure(build_command=["python -c \"open('new')\""])
    toy.asv("run", "HEAD~2..HEAD", "-b", "count", status=2)
    assert toy.result(older, COUNT) == [4]


def test_a_fault_of_the_machine_stores_nothing_and_gives_2(started, tmp_path):
    (tmp_path / "file").touch()
    unwritable = {"ASV_CUDA_CACHE": str(tmp_path / "file/cache")}
    started.branch().commit()
    for output in (
        started.asv("run", "-b", "codegen", status=2, env=unwritable),
        started.cli("gate", "main", "pr-branch", "--static-only", status=2, env=unwritable),
    ):
        assert ("set ASV_CUDA_CACHE" in output, "Traceback" in output) == (True, False)
    assert not started.result_files()


def test_parameters_that_come_from_the_commit_are_matched_by_value(toy):
    toy.write(
        "benchmarks/listed.py",
        """
        from asv_cuda import series
        from asv_cuda_kernels import LISTED

        class Listed:
            params = [sorted(LISTED)]
            def track_stock(self, name): return LISTED[name]
            @series(unit="things", version="1", limit=0, exact=True)
            def track_ours(self, name): return LISTED[name]
        """,
    )
    toy.write(f"{PACKAGE}/__init__.py", "LISTED = dict(b=2)")
    older = toy.commit()
    toy.write(f"{PACKAGE}/__init__.py", "LISTED = dict(a=1, b=2)")
    toy.commit()
    toy.asv("run", "HEAD~2..HEAD", "-b", "listed")
    for name in ("stock", "ours"):
        absent, b = toy.result(older, f"listed.Listed.track_{name}")
        assert (math.isnan(absent), b) == (True, 2)


@pytest.mark.parametrize("names_units", [True, False], ids=["stored now", "stored by the first release"])
def test_a_changed_unit_starts_a_new_line(toy, tmp_path, names_units):
    older = toy.set_values(count=1)
    toy.asv("run", "-b", "count")
    if not names_units:
        (path,) = toy.result_files()
        path.write_text(json.dumps({k: v for k, v in json.loads(path.read_text()).items() if k != "units"}))
    provenance = json.loads(toy.result_files()[0].with_suffix(".provenance").read_text())
    shutil.copytree(toy.path / "results", tmp_path / "old")
    toy.edit("benchmarks/toy.py", '"things"', '"millithings"')
    toy.edit("benchmarks/toy.py", 'value("count")', '1000 * value("count")')
    toy.commit()
    toy.asv("run", "-b", "count")

    def published():
        toy.asv("publish")
        assert not json.loads((toy.path / "html/regressions.json").read_text())["regressions"]
        return [
            value for _, value in json.loads(next(toy.path.glob(f"html/graphs/**/{COUNT}.json")).read_text())
        ]

    assert (published(), toy.result(older, COUNT)) == ([1000], [1])
    toy.cli("merge", "results", "--into", tmp_path / "old")
    shutil.rmtree(toy.path / "results")
    toy.cli("merge", tmp_path / "old")
    assert published() == [1000]
    toy.asv("run", "HEAD~2..HEAD", "-b", "count", "--skip-existing")
    assert published() == [1000, 1000]
    (former,) = toy.path.glob(f"html/graphs/**/{COUNT} ?in things?.json")
    assert [value for _, value in json.loads(former.read_text())] == [1]
    (path,) = toy.path.glob(f"results/*/{older[:8]}-*.json")
    assert [row["runs"] for row in json.loads(path.read_text())["superseded"]] == [provenance["runs"]]
