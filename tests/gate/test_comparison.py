"""From made-up rounds to a verdict, without the processes that test_verdicts.py starts."""

import itertools

from asv_cuda.gate.comparison import Comparison
from asv_cuda.gate.findings import Report, Verdict
from asv_cuda.gate.inference import ROUNDS
from asv_cuda.rounds.cases import Outcome, cases_of
from asv_cuda.rounds.runner import Runner
from made_up import benchmark

CASES = cases_of(benchmark("toy", {"case": ["a", "b", "peer"]}, control={"case": ["'peer'"]}))


class Scripted(Runner):
    def __init__(self, a=(1,), b=(1,), peer=(1,)):
        super().__init__(interpreter=None)
        self.values = [itertools.cycle(each) for each in (a, b, peer)]

    def _measure(self, case, attributes):
        return Outcome(next(self.values[case.index]))


def report(**head):
    runners = Scripted(), Scripted(**head)

    def measure(cases):
        for runner in runners * ROUNDS:
            runner.run_round(cases, lambda case: None)

    found = Report()
    Comparison(*runners, measure).fill(found, CASES)
    return found


def test_a_noisy_case_withholds_a_pass_but_does_not_excuse_a_slower_one():
    noisy = report(b=(3, 0.5))
    assert (noisy.verdict, "too noisy to say" in noisy.doubts[0]) == (Verdict.NONE, True)
    assert [each.case for each in report(a=(1.02,), b=(3, 0.5)).blamed] == CASES[:1]


def test_a_control_that_moves_withholds_the_verdict():
    moved = report(a=(1.1,), peer=(1.1,))
    assert (moved.verdict, moved.blamed) == (Verdict.NONE, [])
    assert "The machine moved" in moved.doubts[0]
