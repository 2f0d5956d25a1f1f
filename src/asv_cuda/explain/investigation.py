"""The further runs that explain a program's failure. They share one deadline."""

import contextlib
import functools
import os
import time
from collections.abc import Callable, Collection, Sequence

from .. import processes
from ..errors import Problem
from ..programs.first_run import FirstRun
from ..programs.rounds import Rounds
from ..programs.runs import TracedRun
from ..programs.traces import injection
from ..workspace.workspace import Run
from . import nsight
from .nsight import Launch
from .observation import Observation, Observations
from .symptoms import Counters

_SECONDS, _RUNS = 40, 8
"""The deadline: that many seconds, and as long as that many runs take."""
_EARLY_TICKS, _LATE_TICKS, _SHORTEST_TICK = 2000, 6000, 250e-6


class Investigation:
    def __init__(
        self, rounds: Rounds, kernels: Collection[str], announce: Callable[[str], object], *, apart: bool
    ) -> None:
        """It keeps the cubins of `kernels`. With `apart`, the two sides never run at once."""
        self._rounds, self._kernels, self._announce = rounds, kernels, announce
        self._is_together = rounds.can_run_at_once and not apart
        self._is_allowed = rounds.programs[-1].recipe.explain is not False
        self._seconds = _SECONDS + _RUNS * max(first.seconds for first in rounds.first_runs.values())
        self._end = time.monotonic() + self._seconds
        self.notes: list[str] = []
        """Why something is not known."""

    @functools.cached_property
    def observations(self) -> Observations:
        if not self._is_allowed:
            return None
        self._announce(f"Finding out why `{self._rounds.programs[-1].command.text}` is blamed")
        self._rounds.close()
        try:
            found = self._observe([0, 1]) if self._is_together else self._observe([0]) + self._observe([1])
        except Problem as problem:
            self._note("No line of the program is named, since the runs that look for it failed", problem)
            return None
        return found[0], found[1]

    def count(self, launches: Sequence[Sequence[Launch]]) -> list[dict[Launch, Counters]]:
        """What Nsight Compute counts in those launches of each side. It is empty for any that it cannot."""
        if not (self.observations and all(launches) and nsight.path()):
            return [{}, {}]
        try:
            if any(first.gpu_processes > 1 for first in self._rounds.first_runs.values()):
                raise Problem("Several processes use the GPU, and may wait for each other.")
            self._announce("Counting with Nsight Compute")
            return [
                nsight.count(program, own, observation.launches, self._left)
                for program, own, observation in zip(
                    self._rounds.programs, launches, self.observations, strict=True
                )
            ]
        except Problem as problem:
            self._note("Nsight Compute counted nothing", problem)
            return [{}, {}]

    @property
    def _left(self) -> float:
        if (left := self._end - time.monotonic()) <= 0:
            raise Problem("There is no time left.")
        return min(left, self._rounds.programs[-1].timeout)

    def _observe(self, sides: Sequence[int]) -> list[Observation]:
        with contextlib.ExitStack() as stack:
            shared = {**self._rounds.variables(), "ASV_CUDA_KERNELS": ",".join(self._kernels)}
            runs = [
                TracedRun(
                    self._rounds.programs[side],
                    Run.UNDISTURBED,
                    {**shared, injection.TICKS: _ticks(self._rounds.first_runs[side])},
                    stack,
                )
                for side in sides
            ]
            processes.wait_until(lambda: all(run.has_ended() for run in runs), self._left)
            return [Observation(run, self._rounds.programs[-1].workspace, self._left) for run in runs]

    def _note(self, what: str, problem: Problem) -> None:
        is_late = time.monotonic() >= self._end
        self.notes.append(
            f"{what}. {f'Explaining stops after {self._seconds:.0f} s.' if is_late else problem}"
        )


def _ticks(first: FirstRun) -> str:
    """As stacks/ticks.c reads them. They come faster from the steady part on."""
    lengths = first.seconds / _EARLY_TICKS, (first.seconds - first.seconds_to_set_up) / _LATE_TICKS
    early, late = (round(1e9 * max(length, _SHORTEST_TICK)) for length in lengths)
    return f"{early} {late} {first.setup_launches + 1} {os.getpid()}"
