"""The runs of several rounds, which start together and then wait, each pair for its own round."""

import contextlib
import os
import random
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..processes import rounds_to_start_together, wait_until
from ..workspace.workspace import Run
from .first_run import FirstRun, share_files
from .runs import Program, TracedRun
from .turns import Stage, Turns

_WORTH_SHARING = 0.4  # seconds before the steady part
_CONTEXT_BYTES = 1e9


class RunPair(NamedTuple):
    runs: Sequence[TracedRun]
    turns: Turns
    stack: contextlib.ExitStack
    """Its end kills both runs, and deletes their traces."""


class Plan(NamedTuple):
    rounds: int = 1
    sets_up_freely: bool = False
    """Whether the runs go on to their steady parts before they wait, or only to their first use of CUDA."""
    takes_turns: bool = True
    """Otherwise each run of a pair goes on to its end by itself."""

    @classmethod
    def of(cls, firsts: Sequence[FirstRun], spare_gpu_bytes: int) -> "Plan":
        """Runs set up together too if they fit on the GPU. None starts ahead if they would write one file."""
        if max(first.seconds_to_set_up for first in firsts) < _WORTH_SHARING:
            return cls()
        free_bytes = os.sysconf("SC_AVPHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
        fitting = free_bytes // (2 * sum(first.resident_bytes for first in firsts) + 1)
        rounds = max(1, min(rounds_to_start_together(), fitting))
        device_bytes = rounds * sum(first.device_bytes + _CONTEXT_BYTES for first in firsts)
        if rounds > 1 and 2 * device_bytes <= spare_gpu_bytes and not share_files(*firsts):
            return cls(rounds, sets_up_freely=True)
        return cls(1 if share_files(*firsts, only_before_cuda=True) else rounds)


class Batch:
    def __init__(self, programs: Sequence[Program], firsts: Sequence[FirstRun]) -> None:
        self._programs, self._firsts = programs, firsts
        self.pairs: list[RunPair] = []
        self.plan = Plan()

    def start(self, plan: Plan, variables: Callable[[], Mapping[str, str]]) -> None:
        """Returns once all are waiting, so that none disturbs a round. `variables` gives one pair's."""
        self.plan = plan
        for _ in range(plan.rounds):
            self._start_pair(variables())
        sides = [(pair, side) for pair in self.pairs for side in range(2)]
        if not plan.sets_up_freely:
            return self._advance(sides, Stage.AT_DRIVER)
        self._advance(sides, Stage.AT_CONTEXT)
        for one in sides:  # The driver makes one context at a time, and that wait is no part of a start-up.
            self._advance([one], Stage.HAS_CONTEXT)
        return self._advance(sides, Stage.AT_STEADY_PART)

    @property
    def runs_on_gpu(self) -> list[TracedRun]:
        """Those of later rounds that have a context."""
        return [run for pair in self.pairs for run in pair.runs] if self.plan.sets_up_freely else []

    def close(self) -> None:
        with contextlib.ExitStack() as stack:
            while self.pairs:
                stack.push((pair := self.pairs.pop()).stack)
                for run in pair.runs:
                    run.job.child.stop()

    def _start_pair(self, variables: Mapping[str, str]) -> None:
        stack = contextlib.ExitStack()
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="asv-cuda-")))
        turns = Turns(folder / "turns", self._firsts, sets_up_freely=self.plan.sets_up_freely)
        if not self.plan.takes_turns:
            turns.turn_off()
        runs: list[TracedRun] = []
        self.pairs.append(RunPair(runs, turns, stack))
        for side in random.sample(range(2), 2):
            runs.insert(
                side,
                TracedRun(self._programs[side], Run.REPEAT, {**variables, **turns.variables(side)}, stack),
            )

    def _advance(self, sides: Sequence[tuple[RunPair, int]], stage: Stage) -> None:
        for pair, side in sides:
            pair.turns.allow(side, stage)

        def have_arrived() -> bool:
            arrived = [
                pair.runs[side].has_ended() or pair.turns.reached(side) >= stage for pair, side in sides
            ]
            return all(arrived)

        wait_until(have_arrived, max(program.timeout for program in self._programs))
