"""The rounds of one traced command: on one side, or on two, which take turns where they can."""

import contextlib
import enum
import functools
import random
import shutil
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from .. import processes
from ..errors import ForeignCode, MachineFault, ProgramFailure
from ..machine import gpus
from ..machine.gpus import Gpu
from ..machine.watch import Conditions
from ..model import Case
from ..workspace.inputs import Inputs
from ..workspace.workspace import Run
from . import first_run, traced_cases
from .batch import Batch, Plan
from .first_run import FirstRun
from .runs import Lookout, Program, TracedRun
from .terms import Scope
from .traced_cases import About, Reading
from .traced_series import TracedSeries
from .traces.profile import Profile
from .turns import Turns

_Failure = ProgramFailure | ForeignCode
_MOST_BACKGROUND_LOAD = 0.4  # cores


class _Sharing(enum.IntEnum):
    """How much of their runs the two sides may spend beside each other."""

    NOTHING = 0
    START = 1
    """All before their first use of CUDA. Then whole runs alternate."""
    TURNS = 2


class Rounds:
    def __init__(
        self,
        programs: Sequence[Program],
        gpu: Gpu,
        is_accepted: Callable[[Case], bool] = lambda case: False,
        warn: Callable[[str], object] = lambda text: None,
        *,
        shares_gpu: bool = False,
    ) -> None:
        """The base comes first, and its recipe says whether to take turns. Call `close` in the end.

        With `shares_gpu`, benchmarks use the GPU between its rounds, so no run may wait there.
        """
        self.programs, self.gpu, self._warn = programs, gpu, warn
        self._is_accepted, self._may_wait_on_gpu = is_accepted, not shares_gpu
        wants_turns = len(programs) > 1 and programs[0].recipe.turns is not False
        self._sharing = _Sharing.TURNS if wants_turns else _Sharing.NOTHING
        self.first_runs: dict[int, FirstRun] = {}
        self._results: dict[int, tuple[Reading, list[Conditions]] | _Failure] = {}
        self._batch: Batch | None = None
        self._conditions: list[Conditions] = []
        self.scopes: list[dict[str | None, Scope]] = []
        """The two sides' steady work in each round: the whole, and each section."""
        self.about: dict[Case, About] = {}
        self.timed: set[str] = set()
        """The mangled name of each kernel that the last side has launched in its steady part."""

    @property
    def can_run_at_once(self) -> bool:
        return self._sharing is _Sharing.TURNS

    def take(self, side: int) -> tuple[Reading, list[Conditions]]:
        """That side's values from the latest round, or from a new one. Raises the side's own failure."""
        if side not in self._results:
            self._take_round()
        if isinstance(result := self._results.pop(side), Exception):
            raise result
        return result

    def warm_up(self) -> dict[int, _Failure]:
        """A first run compiles and fills caches, so it is not timed. They last while what it read does."""
        for side, program in enumerate(self.programs):
            may_reuse = side not in self.first_runs and Inputs.if_current(program.caches / "inputs")
            if may_reuse and (saved := FirstRun.load(program.caches / "first-run")):
                self.first_runs[side] = saved
        if not (cold := [side for side in range(len(self.programs)) if side not in self.first_runs]):
            return {}
        beside = self._run_first(cold) if len(cold) > 1 and self._sharing and _can_record() else {}
        failures: dict[int, _Failure] = {}
        for side in (side for side in random.sample(cold, len(cold)) if side not in self.first_runs):
            failures |= self._run_first([side])
        self._give_up_turns_if_they_broke_a_side(beside, failures)
        return failures

    def variables(self) -> dict[str, str]:
        """Two sides that take turns get the same padding of their memory, which differs in each round."""
        variables = {"ASV_CUDA_LAYOUT": str(random.randrange(1, 1 << 31))}
        if any(first.launches_graphs_on_device for first in self.first_runs.values()):
            variables["ASV_CUDA_WHOLE_GRAPHS"] = "1"
        return variables

    def close(self) -> None:
        """End the processes that were started for later rounds."""
        if self._batch:
            self._batch.close()

    def _take_round(self) -> None:
        failures, profiles, beside = self.warm_up(), dict[int, Profile](), dict[int, _Failure]()
        self._conditions = []
        while not (failures or profiles or beside) and self._may_share():
            profiles, beside = self._together()
        if not profiles:
            self.close()
            self._conditions = []
            working = [side for side in range(len(self.programs)) if side not in failures]
            for side in random.sample(working, len(working)):
                try:
                    profiles[side] = self._alone(side)
                except (ProgramFailure, ForeignCode) as failure:
                    failures[side] = failure
            self._give_up_turns_if_they_broke_a_side(beside, failures)
        self._results = dict(failures)
        if sides := sorted(profiles):
            programs, ordered = [self.programs[side] for side in sides], [profiles[side] for side in sides]
            series = [TracedSeries(program.command, program.recipe.limit) for program in programs]
            in_turns = self.can_run_at_once and not (failures or beside)
            readings, scopes, about = traced_cases.of_round(
                series, ordered, self._is_accepted, in_turns=in_turns
            )
            self.scopes += [scopes] if len(sides) > 1 else []
            self.about |= about
            self._results |= {
                side: (own, self._conditions) for side, own in zip(sides, readings, strict=True)
            }
            self.timed |= {variant.name for variant in ordered[-1].steady_work(ordered[-1].parts)}

    def _run_first(self, sides: Sequence[int]) -> dict[int, _Failure]:
        """At once. One waits for the other to end before it writes the same file, or takes the same port."""
        failures: dict[int, _Failure] = {}
        used = {}
        with contextlib.ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="asv-cuda-")))
            claims, runs = folder / "claims" if _can_record() else None, {}
            for side in sides:
                shutil.rmtree(self.programs[side].caches, ignore_errors=True)
                runs[side] = TracedRun(self.programs[side], Run.FIRST, {}, stack, claims)
            for run in runs.values():
                stack.callback(run.job.child.stop)
            self._wait_for(list(runs.values()))
            for side, run in runs.items():
                try:
                    trace, used[side] = run.result()
                    self.first_runs[side] = FirstRun.of(run, trace, used[side])
                except (ProgramFailure, ForeignCode) as failure:
                    failures[side] = failure
        for side, accesses in used.items():  # The traces' folders are gone by now, as they will be next time.
            program = self.programs[side]
            program.workspace.inputs(program.command.text, accesses).save(program.caches / "inputs")
            self.first_runs[side].save(program.caches / "first-run")
        return failures

    def _may_share(self) -> bool:
        if self._sharing and not _can_record():
            self._give_up_turns("the files that it writes cannot be recorded here, for lack of ptrace")
        if self._sharing and len(self.first_runs) > 1:
            firsts = list(self.first_runs.values())
            self._give_up_turns(first_run.conflict(*firsts))
            self._give_up_turns(first_run.crowding(firsts, gpus.memory_bytes(self.gpu)), _Sharing.START)
        return bool(self._sharing)

    def _give_up_turns(self, reason: str | None, sharing: _Sharing = _Sharing.NOTHING) -> None:
        """`sharing` is what stays safe."""
        if any(first.gpu_processes > 1 for first in self.first_runs.values()):
            sharing = _Sharing.NOTHING  # Only the first of them could be held at its start.
        if reason and sharing < self._sharing:
            if self._sharing is _Sharing.TURNS:
                self._warn(f"Whole runs of `{self.programs[-1].command.text}` alternated, since {reason}.")
            self._sharing = sharing
            self.close()

    def _give_up_turns_if_they_broke_a_side(
        self, beside: dict[int, _Failure], alone: dict[int, _Failure]
    ) -> None:
        """Takes the failures with both sides running, and those with each side by itself."""
        for side in beside.keys() - alone.keys():
            self._give_up_turns(
                f"it failed beside the other side, and then worked alone:\n{beside[side]}".rstrip(".")
            )

    def _together(self) -> tuple[dict[int, Profile], dict[int, _Failure]]:
        """There are no profiles unless both sides worked, and the round turned out to be a fair one."""
        batch, firsts = self._started(), [self.first_runs[side] for side in range(2)]
        runs, turns, stack = batch.pairs.pop()
        profiles, failures, in_turns = {}, dict[int, _Failure](), batch.plan.takes_turns
        self._conditions = []
        with stack:
            for sides in [[0, 1]] if in_turns else random.sample([[0], [1]], 2):
                self._forget_choices()
                turns.release(sides)
                self._wait_for([runs[side] for side in sides], turns if in_turns else None, batch.runs_on_gpu)
            for side, run in enumerate(runs):
                try:
                    profiles[side] = self._profile(run, is_beside_other=in_turns)
                    pace = profiles[side].pace
                    self.first_runs[side] = replace(firsts[side], launches=pace.launches, waits=pace.waits)
                except (ProgramFailure, ForeignCode) as failure:
                    failures[side] = failure
        if not in_turns:
            return {} if failures else profiles, failures
        self._give_up_turns(turns.why_abandoned)
        if any(profile.pace.background_load > _MOST_BACKGROUND_LOAD for profile in profiles.values()):
            self._give_up_turns(
                "its other threads or processes work on while it is paused, as a data loader's do",
                _Sharing.START,
            )
        if batch.plan.sets_up_freely and any(
            own.pace.setup_launches < firsts[side].setup_launches for side, own in profiles.items()
        ):
            # Some steady work ran beside other runs' set-up.
            self._may_wait_on_gpu, profiles = False, {}
            batch.close()
        return profiles if self._sharing is _Sharing.TURNS and not failures else {}, failures

    def _started(self) -> Batch:
        if not (self._batch and self._batch.pairs):
            firsts, in_turns = [self.first_runs[side] for side in range(2)], self._sharing is _Sharing.TURNS
            spare_bytes = (in_turns and self._may_wait_on_gpu and gpus.memory_bytes(self.gpu)) or 0
            # A workspace hands on what one command has written only once none is running.
            is_sole_command = all(len(program.recipe.run) == 1 for program in self.programs)
            plan = Plan.of(firsts, spare_bytes) if is_sole_command else Plan()
            self._batch = Batch(self.programs, firsts)
            self._batch.start(plan._replace(takes_turns=in_turns), self.variables)
        return self._batch

    def _alone(self, side: int) -> Profile:
        with contextlib.ExitStack() as stack:
            self._forget_choices()
            run = TracedRun(self.programs[side], Run.REPEAT, self.variables(), stack)
            self._wait_for([run])
            return self._profile(run)

    def _wait_for(
        self, runs: Sequence[TracedRun], turns: Turns | None = None, idle: Sequence[TracedRun] = ()
    ) -> None:
        """`idle` are other runs of ours that are on the GPU."""

        def have_ended() -> bool:
            ended = [side for side, run in enumerate(runs) if run.has_ended()]
            if turns:
                turns.note_ends(ended)
            return len(ended) == len(runs)

        lookout = Lookout(self.gpu, [*runs, *idle])
        deadline = len(runs) * max(program.timeout for program in self.programs)
        processes.wait_until(have_ended, deadline, lookout.look)
        self._conditions.append(lookout.conditions)

    def _profile(self, run: TracedRun, *, is_beside_other: bool = False) -> Profile:
        trace, _ = run.result()
        text = run.program.command.text
        if is_beside_other and trace.says("out-of-memory"):
            raise ProgramFailure(f"`{text}` ran out of device memory.")
        if trace.says("device-graphs") and not trace.says("whole-graphs"):
            raise ProgramFailure(
                f"`{text}` launches graphs from the device, and they could not be traced. That needs "
                "a newer CUPTI, and a program that launches them in every run."
            )
        return Profile.of(trace, *run.span)

    def _forget_choices(self) -> None:
        for program in self.programs:
            program.workspace.forget_choices()


@functools.cache
def _can_record() -> bool:
    try:
        processes.require_tracing()
    except MachineFault:
        return False
    return True
