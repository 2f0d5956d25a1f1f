"""Catch a branch that would pass by changing the suite: a wider limit, or a case taken out."""

import math
from collections.abc import Iterator

from ..rounds.cases import Benchmark, Case, cases_of, is_ours
from .findings import Finding
from .inference import Status


def _cases(benchmarks: list[Benchmark]) -> dict[str, Case]:
    return {str(case): case for each in benchmarks if is_ours(each) for case in cases_of(each)}


def _limit(case: Case) -> float:
    """A control is never blamed, so making a case one lifts its limit as surely as ungating it."""
    return math.inf if case.limit is None or case.is_control else case.limit


def loosened(before: list[Benchmark], after: list[Benchmark]) -> Iterator[Finding]:
    now = _cases(after)
    for name, old in _cases(before).items():
        if name not in now:
            yield Finding(old, Status.LOST, note="removed from the suite")
        elif (limit := _limit(now[name])) > _limit(old):
            wider = "none" if limit == math.inf else f"{100 * limit:g}%"
            note = f"its limit went from {100 * _limit(old):g}% to {wider}"
            yield Finding(old, Status.UNCHANGED, note=note, widened=True)
