"""Measure two commits, round after round, until the judge needs no more."""

import contextlib
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

from ..judge.inference import RETAKES
from ..judge.trailers import Trailer
from ..judge.verdict import Judge, is_given_up
from ..machine import watch
from ..model import Case, Judgement, Missing, Pair
from ..rounds.pairing import Pairing
from ..rounds.side import Side
from ..units import by_text, some

Progress = Callable[[int, int], AbstractContextManager[Callable[[str], None]]]
"""Takes a round's number and its count of cases, and yields a function to call before each."""


class Comparison:
    def __init__(self, base: Side, head: Side, judge: Judge) -> None:
        self._base, self._head, self._judge = base, head, judge
        self._pairing = Pairing([base, head])
        self._selected: Collection[Case] = ()
        self._retaken: list[str] = []
        self._seen: list[list[watch.Conditions]] = []
        """By round."""
        self.first_stage_ended = time.monotonic()

    def pairs(self) -> list[Pair]:
        """One for every case that either side knows."""
        return [
            Pair(case, self._base.record(case), self._head.record(case), case in self._selected)
            for case in dict.fromkeys(self._head.cases + self._base.cases)
        ]

    def run(self, selected: Sequence[Case], accepting: Sequence[Trailer], progress: Progress) -> Judgement:
        self._selected, number = set(selected), 0
        with contextlib.closing(self._pairing):
            while pending := self._judge.pending(self.pairs()):
                # Our series share their processes, so they go first, and asv's own kinds after them.
                ours = [case for case in pending if not case.series.is_stock]
                number, pending = number + 1, ours or pending
                with progress(number, len(pending)) as step:
                    self._take_round(pending, step)
                if number <= self._judge.least_rounds:
                    self.first_stage_ended = time.monotonic()
        disturbed = sum(bool(watch.disturbances(each)) for each in self._seen)
        judgement = self._judge.judge(self.pairs(), accepting, disturbed)
        spoken = by_text({each.case: each.warnings for each in judgement.findings})
        return replace(judgement, warnings=[*self._warnings(), *judgement.warnings, *spoken])

    def _take_round(self, cases: list[Case], step: Callable[[str], None]) -> None:
        """The times of a disturbed round are dropped, and so taken again. Counts and failures stand."""
        sides = self._base, self._head
        wanted = {case: [side for side in sides if not is_given_up(side.record(case))] for case in cases}
        taken = self._pairing.take_round(wanted, lambda case: step(case.name))
        causes = watch.disturbances(taken.conditions)
        if is_dropped := bool(causes) and len(self._retaken) < RETAKES:
            self._retaken.append(causes[0])
        else:
            self._seen.append(taken.conditions)
        for case, outcomes in taken.outcomes.items():
            if (
                not is_dropped
                or case.series.exact
                or any(isinstance(each, Missing) for each in outcomes.values())
            ):
                for side, outcome in outcomes.items():
                    side.keep(case, outcome)

    def _warnings(self) -> list[str]:
        lines = watch.warnings([each for conditions in self._seen for each in conditions])
        if retaken := self._retaken:
            lines.append(f"{len(retaken)} disturbed round(s) were taken again. The first: {retaken[0]}")
        if self._pairing.is_exclusive:
            lines.append(
                "The GPU admits one process, so the commits ran one after the other, which is noisier."
            )
        if apart := sorted(map(str, self._pairing.apart)):
            lines.append(
                f"Both commits did not fit in memory, so they ran one after the other for {some(apart)}."
            )
        return lines
