"""A traced program's history, whose times on the host drift. The series are the product's own."""

import json
import math

import numpy as np
import pytest

import made_up
from asv_cuda.asv_bridge.benchmarks import entry_of
from asv_cuda.programs.traced_series import Measure
from asv_cuda.programs.traces.profile import Count
from asv_cuda.site import commands, program_panels, summary, wording
from made_up import Folder
from projects import ROOT
from traced import SERIES, short

COMMITS = 40
PLACES = np.arange(COMMITS)
RECORDED = json.loads((ROOT / "tests/gate/program_pairs.json").read_text())["loads"]
TESTS = "test_old", "test_new"


def step(at, size, until=COMMITS):
    return size * ((at <= PLACES) & (until > PLACES))


def drift(random):
    """The scatter of recorded runs, idle or under load, on a host that wanders, and jumps by up to 30%."""
    samples = np.array(RECORDED[random.choice(list(RECORDED))]["cases"][0]["samples"])
    scatter = np.median(random.choice(samples / np.median(samples), (3, COMMITS)), axis=0)
    spells = random.uniform(1, 1.3, COMMITS)[np.cumsum(random.random(COMMITS) < 0.06)]
    return scatter * spells * np.exp(np.cumsum(random.normal(0, 0.02, COMMITS)))


def history(folder, *, host=1.0, kernels=0.0, copies=0.0, idle=0.0, new_test=None, tests=None, **counts):
    """All but `host` are added to a program of 50 ms in kernels, 10 in copies and 140 idle."""
    parts = [0.05 + kernels, (0.01 + copies) * host, (0.14 + idle) * host]
    named, added = {}, 0 if new_test is None else new_test
    values = {Measure.ELAPSED: sum(parts) + added, Measure.TOTAL: parts[0] + added, Measure.STARTUP: 4 * host}
    values |= {Measure.IN_KERNELS: parts[0] + added, Measure.IN_COPIES: parts[1], Measure.IDLE: parts[2]}
    values |= {Measure.MEMORY: 2e8 + 1e9 * added + counts.get("memory", 0)}
    usual = {Count.KERNEL_LAUNCHES: 5000, Count.COPIED_BYTES: 10**6, Count.COPIES: 100}
    values |= {count: usual.get(count, 2) + counts.get(count, 0) for count in Count}
    named[Measure.KERNEL] = {"gemm": (parts[0] + added) / 5000}
    if new_test is not None:
        values[Measure.TESTS] = tests or 1 + (new_test > 0)
        named[Measure.SECTION_TOTAL] = dict(
            zip(TESTS, [parts[0], np.where(new_test, new_test, math.nan)], strict=True)
        )
    named |= {measure: {None: value} for measure, value in values.items()}
    suite = [
        entry_of(SERIES.series(measure, dict.fromkeys(cases, ())), 3) for measure, cases in named.items()
    ]
    results = Folder(folder, *suite)
    for place, commit in enumerate(made_up.hashes(COMMITS)):
        own = {
            SERIES.name(measure): [float(np.broadcast_to(value, COMMITS)[place]) for value in cases.values()]
            for measure, cases in named.items()
        }
        absent = {name: np.flatnonzero(np.isnan(row)).tolist() for name, row in own.items()}
        results.add(commit, own, skipped={"this commit has no such case": absent})
    return made_up.report(results, COMMITS)


def still_open(report):
    return {(short(change.case), change.bad.depth) for event in report.events for change in event.open}


@pytest.mark.parametrize("seed", range(6))
def test_the_hosts_drift_is_no_event_even_where_a_commit_adds_a_few_calls(tmp_path, seed):
    random = np.random.default_rng(seed)
    launches = np.cumsum(random.integers(0, 30, COMMITS))
    assert not history(tmp_path, host=drift(random), kernel_launches=launches, waits=PLACES // 10).events


def test_calls_that_grow_as_slowly_as_the_host_drifts_are_no_evidence(tmp_path):
    assert not history(tmp_path, host=1.005**PLACES, kernel_launches=15 * PLACES).events


def test_a_long_drift_is_not_laid_to_a_commit_within_it_that_adds_waits(tmp_path):
    assert not history(tmp_path, host=1.005**PLACES, waits=step(20, 100)).events


@pytest.mark.parametrize(
    ("change", "cases", "moved"),
    [
        ({"kernels": step(20, 0.25)}, {"elapsed", "total", "kernel(gemm)"}, "kernels"),
        ({"copies": step(20, 0.25), "copied_bytes": step(20, 10**8)}, {"elapsed"}, "copies"),
        ({"idle": step(20, 0.25), "waits": step(20, 200)}, {"elapsed"}, "idle time"),
        ({"memory": step(20, 10**8)}, {"memory"}, "peak memory"),
    ],
)
def test_an_event_says_which_part_moved(tmp_path, change, cases, moved):
    report = history(tmp_path, host=drift(np.random.default_rng(0)), **change)
    assert still_open(report) == {(case, 20) for case in cases}
    (account,) = program_panels.accounts(report.events[0], report.history)
    assert account.summary == f"What moved: {moved}."
    assert commands.next_steps(report.events[0])[0].text.startswith("asv-cuda gate")


def test_a_slowdown_ends_with_its_evidence_whatever_the_host_does(tmp_path):
    slower = {"idle": step(10, 0.05, 30), "waits": step(10, 200, 30)}
    report = history(tmp_path / "fixed", host=1 + step(30, 0.3), **slower)
    assert (still_open(report), report.events[-1].changes[0].undone.depth) == (set(), 30)
    slower = {"idle": step(10, 0.05), "waits": step(10, 200)}
    assert still_open(history(tmp_path / "spell", host=1 - step(20, 0.3, 30), **slower)) == {("elapsed", 10)}


def noisy(seed):
    """A real program that is bound by the host varied by 11% between commits."""
    return np.exp(np.random.default_rng(seed).normal(0, 0.11, COMMITS))


def headline_of(report):
    return summary.notices(report, wording.Names(report.history.lines))[0]


@pytest.mark.parametrize(
    ("change", "moved"),
    [
        ({"idle": step(20, 0.05), "waits": step(20, 1000)}, "idle time"),
        ({"idle": step(20, 0.05), "waits": step(20, 200)}, "idle time"),
        ({"copies": step(20, 0.05), "copied_bytes": step(20, 10**8)}, "copies"),
    ],
)
def test_more_work_for_a_noisy_host_is_a_likely_slowdown_at_its_commit(tmp_path, change, moved):
    report = history(tmp_path, host=noisy(1), **change)
    (event,) = report.events
    assert (event.kind, event.commits, still_open(report)) == ("likely", 1, {("elapsed", 20)})
    assert headline_of(report).tone == "warn"
    (account,) = program_panels.accounts(event, report.history)
    assert account.summary == f"What moved: {moved}."
    assert account.parts[0].after == wording.amount(event.open[0].after, "seconds")


@pytest.mark.parametrize(
    "change",
    [
        {"waits": step(20, 100)},
        {"idle": step(10, 0.05, 30), "waits": step(10, 1000, 30)},
        {"idle": step(20, -0.02), "waits": step(20, 1000)},
        {"new_test": step(20, 0.05), "kernel_launches": step(20, 1000)},
    ],
    ids=["few calls", "undone", "no slower", "new test"],
)
def test_a_noisy_host_is_neither_a_likely_slowdown_nor_a_pass(tmp_path, change):
    report = history(tmp_path, host=noisy(0), **change)
    assert (still_open(report), headline_of(report).tone) == (set(), "plain")


def test_a_steady_host_earns_a_pass(tmp_path):
    assert headline_of(history(tmp_path, waits=step(20, 1000))).tone == "good"


@pytest.mark.parametrize(("idle", "tone"), [(0.05, "plain"), (0.3, "warn")])
def test_a_step_in_idle_time_alone_is_shown_and_blames_no_commit(tmp_path, idle, tone):
    report = history(tmp_path, idle=step(20, idle))
    headline, notice, *_ = summary.notices(report, wording.Names(report.history.lines))
    assert (report.events, [event.bad.depth for event in report.host_steps]) == ([], [20])
    assert (headline.tone, "may be the host's speed" in notice.text) == (tone, True)


def test_a_new_test_is_no_event_and_neither_hides_a_slowdown_nor_keeps_one_open(tmp_path):
    assert not history(tmp_path / "new", new_test=step(20, 1.0)).events
    report = history(tmp_path / "both", new_test=step(20, 1.0), kernels=step(20, 0.005))
    assert still_open(report) == {("section_total(test_old)", 20)}
    report = history(tmp_path / "fixed", new_test=step(20, 1.0), kernels=step(10, 0.005, 20))
    assert (still_open(report), len(report.events[-1].changes)) == (set(), 3)


def test_a_longer_test_in_place_of_another_is_no_event(tmp_path):
    assert not history(tmp_path, new_test=step(20, 1.0), tests=2).events


def test_the_slowdown_of_a_test_or_kernel_that_is_gone_is_not_open(tmp_path):
    report = history(tmp_path, new_test=step(0, 1.0, 30) + step(10, 0.5, 30))
    assert not still_open(report)
    assert [change.undone.depth for change in report.events[-1].changes if change.is_gone] == [30]
