"""From made-up rounds to a verdict, through the gate's own loop but with no processes."""

import contextlib
import itertools
import random
from dataclasses import replace

import numpy as np
import pytest

from asv_cuda.comparing.compare import Comparison, Options
from asv_cuda.judge import inference, trailers
from asv_cuda.model import Cause, Missing, Series, Status, Value, Verdict
from asv_cuda.scheduler.side import Side
from asv_cuda.scheduler.source import Source

SKIP, CRASH, WRONG, REFUSED = (Missing(cause, f"made-up {cause}") for cause in Cause)
TOY = Series("toy", "seconds", "1", 0.01, {"case": ["a", "b", "peer"]}, control={"case": ["peer"]})


class Scripted(Source):
    """Gives each case its script's outcomes in turn, again and again."""

    def __init__(self, cases, scripts, throttled=False):
        self.cases = cases
        self.scripts = {name: itertools.cycle(each) for name, each in scripts.items()}
        self.seen = {"clock_faults": [], "throttling": ["heat"] * throttled, "other_processes": 0}

    def turns(self, case, core):
        outcome = next(self.scripts[case.params[0]])
        yield True
        return outcome if isinstance(outcome, Missing) else Value(outcome)

    def end_round(self):
        return [self.seen]


def side(series, scripts, is_base, **options):
    cases = {case: case for each in series for case in each.cases}
    return Side([Scripted(cases, scripts, **options)], cases, is_base=is_base)


def compare(base, head, message=""):
    quiet = contextlib.nullcontext(lambda _: None)
    comparison = Comparison(base, head, Options(lambda *_: quiet, print, accepting=trailers.parse([message])))
    return comparison.run([pair.case for pair in comparison.pairs()])


def judged(before=(1,), after=(1,), *, b=(1,), peer=(1,), series=TOY, now=None, message="", throttled=False):
    """The judgement, and the finding for the case `a`."""
    base = side([series], {"a": before, "b": (1,), "peer": (1,)}, True)
    head = side([now or series], {"a": after, "b": b, "peer": peer}, False, throttled=throttled)
    judgement = compare(base, head, message)
    return judgement, judgement.findings[0]


def once(outcome, otherwise, at=2):
    return [otherwise] * at + [outcome] + [otherwise] * 99


@pytest.mark.parametrize(
    ("before", "after", "status", "verdict"),
    [
        ([1], [1.008], Status.UNCHANGED, Verdict.PASS),
        ([1], [1.02], Status.SLOWER, Verdict.FAIL),
        ([1], [0.98], Status.FASTER, Verdict.PASS),
        ([1], [1.05] * 3 + [1.02, 1] * 11, Status.NOISY, Verdict.NONE),
        ([1], [0.7, 1.5, 0.8, 1.4, 0.9, 1.3], Status.NOISY, Verdict.NONE),
        ([1], [0.7, 0.9, 0.6, 0.95, 0.8], Status.FASTER, Verdict.PASS),
        # One disturbed process
        ([1], once(3, 1), Status.UNCHANGED, Verdict.PASS),
        (once(0, 1), [1], Status.UNCHANGED, Verdict.PASS),
        (once(3, 1), [2], Status.SLOWER, Verdict.FAIL),
        (once(CRASH, 1), [1], Status.UNCHANGED, Verdict.PASS),
        (once(CRASH, 1, at=0), [2], Status.SLOWER, Verdict.FAIL),
        (once(SKIP, 1, at=0), [2], Status.SLOWER, Verdict.FAIL),
        ([1], once(CRASH, 1), Status.UNCHANGED, Verdict.NONE),
        ([1], once(CRASH, 2), Status.SLOWER, Verdict.FAIL),
        ([1], once(WRONG, 1), Status.LOST, Verdict.FAIL),
        ([REFUSED], [1], Status.LOST, Verdict.NONE),
        ([1], once(REFUSED, 1), Status.LOST, Verdict.NONE),
        # Both fail in the same rounds, as when another job holds the GPU.
        ([1, CRASH, CRASH] + [1] * 9, [1, CRASH, CRASH] + [1] * 9, Status.LOST, Verdict.NONE),
        # No value
        ([1, CRASH, CRASH], [1], Status.NOISY, Verdict.NONE),
        ([1], [1, CRASH], Status.LOST, Verdict.FAIL),
        ([1], [SKIP], Status.LOST, Verdict.FAIL),
        ([CRASH], [1], Status.NEW, Verdict.PASS),
        ([SKIP], [1], Status.NEW, Verdict.PASS),
        ([SKIP], [CRASH], Status.LOST, Verdict.FAIL),
        ([CRASH], [CRASH], Status.LOST, Verdict.NONE),
        ([WRONG], [WRONG], Status.LOST, Verdict.FAIL),
        ([SKIP], [SKIP], Status.SKIPPED, Verdict.PASS),
        # Zero and below
        ([0], [0], Status.UNCHANGED, Verdict.PASS),
        ([0], [1e-9], Status.SLOWER, Verdict.FAIL),
        ([1], [0], Status.FASTER, Verdict.PASS),
        ([-5], [-1], Status.SLOWER, Verdict.FAIL),
        ([-5], [-4.99], Status.UNCHANGED, Verdict.PASS),
        ([-1], [-5], Status.FASTER, Verdict.PASS),
        ([-1], [1], Status.SLOWER, Verdict.FAIL),
    ],
)
def test_a_timed_case(before, after, status, verdict):
    judgement, finding = judged(before, after)
    assert (finding.status, judgement.verdict) == (status, verdict)
    assert bool(judgement.inconclusive) == (verdict is Verdict.NONE)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "higher_is_better", "status", "change"),
    [
        (100, 50, True, Status.SLOWER, -0.5),
        (100, 200, True, Status.FASTER, 1),
        (100, 99.5, True, Status.UNCHANGED, -0.005),
        (100, 0, True, Status.SLOWER, -1),
        (-1, -5, True, Status.SLOWER, -4),
        (0, 3, True, Status.FASTER, None),
        (100, 101, False, Status.UNCHANGED, 0.01),
        (0.6, 1.4, False, Status.SLOWER, 4 / 3),
    ],
)
def test_direction(before, after, higher_is_better, status, change, exact):
    _, finding = judged(
        [before], [after], series=replace(TOY, higher_is_better=higher_is_better, exact=exact)
    )
    assert (finding.status, finding.change) == (status, change and pytest.approx(change))


@pytest.mark.parametrize(
    "edit", [{"version": "2"}, {"unit": "ms"}, {"higher_is_better": True}, {"limit": None}, {"limit": 0.02}]
)
def test_a_redefined_or_loosened_series_needs_a_trailer(edit):
    judgement, finding = judged(now=replace(TOY, **edit))
    assert (judgement.verdict, "went from" in finding.note) == (Verdict.FAIL, True)
    assert not judged(now=replace(TOY, **edit), message="Accept-Slowdown: toy -- why")[0].blamed


def test_a_trailer_accepts_noise_but_no_failure():
    assert judged(after=[0.5, 2], message="Accept-Slowdown: toy -- why")[0].verdict is Verdict.PASS
    assert judged(after=[CRASH], message="Accept-Slowdown: toy -- why")[0].verdict is Verdict.FAIL


def test_a_noisy_case_does_not_excuse_a_slower_one():
    judgement, finding = judged(after=[1.02], b=[3, 0.5])
    assert judgement.blamed == [finding]


def test_trouble_on_the_machine_withholds_blame_but_does_not_spoil_a_steady_pass():
    for trouble, cause in ({"peer": [1.1]}, "The machine moved"), ({"throttled": True}, "was disturbed in"):
        judgement, _ = judged(after=[1.1], **trouble)
        assert (judgement.verdict, cause in judgement.inconclusive[0]) == (Verdict.NONE, True)
    assert judged(throttled=True)[0].verdict is Verdict.PASS


def test_the_interval_covers_the_truth_as_often_as_it_says():
    before, after = np.exp(0.01 * np.random.default_rng(1).standard_normal((2, 4000, 6)))
    yes = np.ones(4000, bool)
    changes = inference.compare(inference.Design(0.01 * yes, ~yes, yes, ~yes, among=1), before, 1.03 * after)
    assert np.mean((changes.low < 0.03) & (changes.high > 0.03)) == pytest.approx(0.95, abs=0.02)


def test_rounds_go_where_the_verdict_is_in_doubt():
    judgement, _ = judged(after=[1.02], b=[1, 1.012, 0.995, 1.004])
    blamed, doubtful, control = (each.rounds for each in judgement.findings)
    assert (blamed, 3 < doubtful < 24, control, judged()[1].rounds) == (8, True, 1, 3)


def mangled(chance, series, scripts):
    """One side's suite and values, after anything that a branch or a bad day can do to them."""
    values = chance.sample(series.axes["case"], k=len(series.axes["case"]))
    for _ in range(chance.choice([0, 0, 1, 2])):
        name, miss = chance.choice(list(scripts)), chance.choice([SKIP, CRASH, WRONG])
        match chance.randrange(7):
            case 0:
                values = [each for each in values if each != name]
            case 1:
                values, scripts[name + "2"] = [each + "2" * (each == name) for each in values], scripts[name]
            case 2:
                scripts[name] = [miss]
            case 3:
                scripts[name] = [miss if chance.random() < 0.3 else each for each in scripts[name]]
            case 4:
                scripts[name][chance.randrange(len(scripts[name]))] = miss
            case 5:
                series = replace(series, name="renamed")
            case 6:
                edits = {"version": "2", "unit": "ms", "limit": chance.choice([None, 9]), "control": True}
                series = replace(series, **dict([chance.choice(list(edits.items()))]))
    return [replace(series, axes={"case": values})], scripts


@pytest.mark.parametrize("seed", range(10))
def test_a_case_past_its_limit_never_passes_in_silence(seed):
    chance, verdicts = random.Random(seed), set()
    for _ in range(150):
        level, noise = chance.choice([1e-9, 7, -3]), chance.choice([0, 0.001, 0.05])
        kind = {"exact": not noise and chance.random() < 0.5, "higher_is_better": chance.random() < 0.5}
        series = Series("toy", "things", "1", 0.01, {"case": list("abcd")}, **kind)
        size = chance.uniform(0.3, 0.9) if chance.random() < 0.8 else 0
        worse = level + abs(level) * size * (-1 if series.higher_is_better else 1)
        (old, before), (new, after) = (
            mangled(
                chance,
                series,
                {n: [(a if n == "a" else level) * chance.gauss(1, noise) for _ in range(30)] for n in "abcd"},
            )
            for a in (level, worse)
        )
        base, head = side(old, before, True), side(new, after, False)
        judgement = compare(base, head)
        verdicts.add(judgement.verdict)
        assert {each.case for each in judgement.findings} == {*base.cases, *head.cases}
        if judgement.verdict is Verdict.PASS:
            assert any(each.rounds for each in judgement.findings)
            for each in (each for each in judgement.findings if size and each.case.params[0][0] == "a"):
                is_new = each.status in (Status.NEW, Status.SKIPPED) and not base.record(each.case).values
                assert is_new or not base.record(each.case).declared.is_gated
    assert verdicts == set(Verdict)
