"""Measure two commits, round after round, until the judge needs no more."""

import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from ..judge.inference import RETAKES
from ..judge.trailers import Trailer
from ..judge.verdict import Judge, is_given_up
from ..machine import watch
from ..model import Case, Judgement, Missing, Pair
from ..rounds.side import Round, Side
from ..units import by_text

Progress = Callable[[int, int], AbstractContextManager[Callable[[str], None]]]
"""Takes a round's number and its count of cases, and yields a function to call before each."""


class Comparison:
    def __init__(self, base: Side, head: Side, judge: Judge) -> None:
        self._base, self._head, self._judge = base, head, judge
        self._selected: Collection[Case] = ()
        self._retaken: list[str] = []
        self.first_stage_ended = time.monotonic()

    def pairs(self) -> list[Pair]:
        """One for every case that either side knows."""
        return [
            Pair(case, self._base.record(case), self._head.record(case), case in self._selected)
            for case in dict.fromkeys(self._head.cases + self._base.cases)
        ]

    def run(self, selected: Sequence[Case], accepting: Sequence[Trailer], progress: Progress) -> Judgement:
        self._selected, number = set(selected), 0
        while cases := self._judge.pending(self.pairs()):
            number += 1
            order = [self._head, self._base][:: 1 if number % 2 else -1]  # So that a drift cancels.
            with progress(number, len(cases)) as step:
                for side in order:
                    self._take_round(
                        side, [case for case in cases if not is_given_up(side.record(case))], step
                    )
            if number <= self._judge.stage:
                self.first_stage_ended = time.monotonic()
        seen = self._base.conditions + self._head.conditions
        disturbed = sum(bool(watch.disturbances([each])) for each in seen)
        judgement = self._judge.judge(self.pairs(), accepting, disturbed)
        warnings = [*watch.warnings(seen), *judgement.warnings]
        warnings += by_text({each.case: each.warnings for each in judgement.findings})
        if retaken := self._retaken:
            warnings.append(f"{len(retaken)} disturbed round(s) were taken again. The first: {retaken[0]}")
        return replace(judgement, warnings=warnings)

    def _take_round(self, side: Side, cases: list[Case], step: Callable[[str], None]) -> None:
        """The times of a disturbed round are taken again. Its counts and its failures stand."""
        while cases:
            taken = side.take_round(cases, lambda case: step(case.name))
            if not (causes := watch.disturbances(taken.conditions)) or len(self._retaken) == RETAKES:
                return side.keep(taken)
            self._retaken.append(causes[0])
            standing = {c: o for c, o in taken.outcomes.items() if isinstance(o, Missing) or c.series.exact}
            side.keep(Round(standing, []))
            cases = [case for case in cases if case not in standing]
        return None
