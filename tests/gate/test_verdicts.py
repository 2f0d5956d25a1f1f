"""The gate from end to end, through the real asv and git. Timed values are made up."""

import pytest

from projects import Project, without_driver

A = "toy.Toy.track_time('a')"
THROTTLED_AT_FIRST = """
import os, sys, types
from asv_cuda import series

@series(unit="seconds", version="1", limit=0.01)
def track_time():
    with open(os.environ["TOY_LOG"], "a+") as log:
        log.write("watched ")
        hot = log.seek(0) or log.read().count("watched") <= 3
    seen = {"clock_hz": 1, "clock_faults": [], "throttling": ["thermal slowdown"] * hot, "other_processes": 0}
    session = types.SimpleNamespace(is_started=lambda: True, conditions=lambda: seen)
    sys.modules["asv_cuda.measuring.session"] = session
    return 9.0 if hot else 1.0
"""


def test_two_percent_is_blamed_after_a_second_look_and_nothing_else_is(toy, gate):
    toy.branch().set_values(a=1.02e-6, b=1.5e-6, raw=9e-6)
    report = gate(toy, status=1)
    assert report["blamed"] == [A]
    assert (report["cases"][A]["rounds"], report["cases"]["toy.Toy.track_time('peer')"]["rounds"]) == (8, 1)
    assert report["cases"]["toy.Toy.track_time('b')"]["status"] == "faster"
    for text in (report["output"], report["markdown"]):
        parts = f"{A} takes 1.02 µs", "Blamed", "+2.0% to", "Faster", "only shown"
        assert sorted(parts, key=text.index) == list(parts)
    assert not toy.stored()


def test_it_compares_with_the_merge_base_in_a_clone_as_actions_checkout_leaves_it(toy, gate, tmp_path):
    head = toy.branch().commit()
    toy.git("checkout", "main")
    toy.set_values(a=0.5e-6)  # Against this tip, the branch would look twice as slow.
    clone = Project(tmp_path / "clone")
    toy.git("init", clone.path)
    clone.git("fetch", "--no-tags", toy.path, "+refs/heads/*:refs/remotes/origin/*")
    clone.git("checkout", "--detach", "origin/main")
    clone.git("merge", "--no-ff", "--no-edit", head)
    report = gate(clone, status=0, sides=("main", head))
    assert report["base"]["subject"] == "Begin"
    assert report["cases"][A]["status"] == "unchanged"


def test_a_disturbed_round_is_taken_again_and_its_values_are_dropped(toy, gate, tmp_path, monkeypatch):
    monkeypatch.setenv("TOY_LOG", str(tmp_path / "log"))
    toy.write("benchmarks/watched.py", THROTTLED_AT_FIRST)
    toy.commit()
    toy.branch().set_values(count=1)
    report = gate(toy, "-b", "watched|count", status=1)
    assert "2 disturbed round(s) were taken again. The first: The GPU was throttled" in report["output"]
    watched = report["cases"]["watched.track_time"]
    assert (watched["status"], watched["rounds"], watched["interval"]) == ("unchanged", 3, [0, 0])


@pytest.mark.parametrize(
    ("before", "after", "status", "found"),
    [
        (0, 1, 1, "slower"),
        (0, None, 1, "lost"),
        ("1 / 0", 5, 0, "new"),
        (0, "1 / 0", 1, "lost"),
    ],
)
def test_counts_and_one_sided_cases(toy, gate, before, after, status, found):
    toy.set_values(count=before)
    toy.branch().set_values(count=after)
    assert gate(toy, "-b", "count|'a'", status=status)["cases"]["toy.track_count"]["status"] == found


@pytest.mark.parametrize(
    ("value", "trailer", "status", "text"),
    [
        (1, "toy.track_* -- buys accuracy", 0, "buys accuracy"),
        (1, "toy.Toy.* -- another case", 1, "Accept-Slowdown: toy.track_count -- REASON"),
        (1, "toy.track_count", 1, "accepts nothing"),
        ("1 / 0", "* -- wrong is never fine", 1, "ZeroDivisionError"),
    ],
)
def test_trailers(toy, gate, value, trailer, status, text):
    toy.commit("Long ago\n\nAccept-Slowdown: * -- not this branch's")
    toy.branch().set_values(f"Slow down\n\nAccept-Slowdown: {trailer}", count=value)
    toy.commit()
    assert text in gate(toy, "-b", "count", status=status)["output"]


def test_loosening_the_suite_needs_the_trailer(toy, gate):
    toy.branch()
    for old, new in ("limit=0.01", "limit=0.5"), ('["peer"]})', '["peer", "b"]})'), ("track_raw", "unlisted"):
        toy.edit("benchmarks/toy.py", old, new)
    toy.commit()
    notes = {
        A: "its limit went from 1% to 50%",
        "toy.Toy.track_time('b')": "its limit went from 1% to none",
        "toy.track_raw": "removed from the suite",
    }
    refused = gate(toy, "-b", "count", status=1)
    assert {name: refused["cases"][name]["note"] for name in refused["blamed"]} == notes
    toy.commit("Say why\n\nAccept-Slowdown: toy.* -- it was noisy")
    cases = gate(toy, "-b", "count", status=0)["cases"]
    assert {cases[name]["accepted"] for name in notes} == {"it was noisy"}


def test_no_verdict_comes_with_its_cause(toy, gate, tmp_path):
    toy.set_values(count=None)
    toy.branch().commit()
    toy.git("clone", "--depth=1", "--no-single-branch", f"file://{toy.path}", tmp_path / "shallow")
    for cause, report in {
        "knows no commit 'nowhere'": gate(toy, status=2, sides=("main", "nowhere")),
        "The base comes first": gate(toy, status=2, sides=("pr-branch", "main")),
        "Nothing was compared": gate(toy, "-b", "count", status=2),
        "fetch-depth: 0": gate(Project(tmp_path / "shallow"), status=2),
        "no asv.conf.json here": gate(Project(tmp_path), status=2),
    }.items():
        assert cause in report["output"]
        assert cause in report["markdown"]


@without_driver
def test_with_no_gpu_there_is_no_verdict(toy):
    toy.branch().commit()
    assert "--static-only" in toy.cli("gate", "main", "pr-branch", status=2)


def test_the_static_gate_blames_a_real_spill_and_a_kernel_that_does_not_compile(real, gate):
    spill = "float a[999]; a[lane()] = value; a[lane() + 40] = 1; value = a[lane() % 64];"
    real.branch().plant("Min", "float", spill)
    real.plant("Max", "short", 'static_assert(sizeof(T) == 0, "planted");')
    real.commit()
    report = gate(real, "--static-only", "-b", "(min_F32|max_I16|sum_I64)', 'sm_90", status=1)
    assert "codegen.Codegen.track_spills('min_F32', 'sm_90')" in report["blamed"]
    assert {name.split("'")[1] for name in report["blamed"]} == {"min_F32", "max_I16"}
    assert "planted" in report["output"]
    (kernel,) = report["kernels"]
    assert kernel.startswith("min_F32 sm_90:")
    assert "registers" in kernel
    assert "local loads and stores 0 →" in kernel
