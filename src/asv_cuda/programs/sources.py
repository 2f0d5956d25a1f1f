"""What a recipe measures in one workspace. Each source reads all its cases' values at once, once a round."""

import abc
import contextlib
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence

from ..errors import ForeignCode, ProgramFailure
from ..machine.gpus import Gpu
from ..machine.watch import Conditions
from ..model import Case, Cause, Missing, Outcome
from ..scheduler.source import Source, Turns
from ..subjects.recipe import JIT, NOT_FROM_THE_BUILD, Recipe
from ..workspace.inputs import Inputs
from ..workspace.record import Access
from ..workspace.workspace import Run, Workspace
from . import binaries, machine_code, reports
from .rounds import Rounds
from .runs import Lookout, Program

_Reading = dict[Case, Outcome]


class ProgramSource(Source):
    def __init__(self, owner: str) -> None:
        """The names of its series start with `owner`."""
        self.owner, self.cases = owner, {}
        self._reading: _Reading | Missing | None = None
        self._conditions: list[Conditions] = []
        self._is_used = False

    def discover(self) -> _Reading:
        """Only a reading shows which cases there are. It serves as the first round's.

        Raises `ProgramFailure` if the user's code is at fault.
        """
        self._conditions, self._reading = [], None
        self._reading = self._read()
        self.cases = {case: case for case in self._reading}
        return self._reading

    def turns(self, case: Case, core: int | None) -> Turns:
        yield from ()
        self._is_used = True
        if self._reading is None:
            try:
                self._reading = self._read()
            except (ProgramFailure, ForeignCode) as failure:
                self._reading = Missing(Cause.REFUSED, str(failure))
        if isinstance(self._reading, Missing):
            return self._reading
        return self._reading.get(case) or Missing(Cause.SKIPPED, "this commit has no such case")

    def end_round(self) -> list[Conditions]:
        if not self._is_used:  # The reading that found the cases waits for its round.
            return []
        seen, self._conditions, self._reading, self._is_used = self._conditions, [], None, False
        return seen

    @abc.abstractmethod
    def _read(self) -> _Reading: ...


def of(
    subjects: Sequence[tuple[Recipe, Workspace] | None],
    stack: contextlib.ExitStack,
    *,
    gpu: Gpu | None,
    static_only: bool = False,
    shares_gpu: bool = False,
    is_accepted: Callable[[Case], bool] = lambda case: False,
    warn: Callable[[str], object] = lambda text: None,
) -> list[list[ProgramSource]]:
    """Those of one subject, or of a base and a head. With no GPU, no command is traced.

    Processes that were started for later rounds end with `stack`. The other arguments are those of `Rounds`.
    """
    programs = [
        [Program(command, *subject) for command in subject[0].commands if gpu or command.values]
        if subject and not static_only
        else []
        for subject in subjects
    ]
    namesakes = defaultdict(list)
    for program in (program for own in programs for program in own if not program.command.values):
        namesakes[program.command.label].append(program)
    traced: dict[int, _Run] = {}
    for group in namesakes.values():
        assert gpu
        rounds = stack.enter_context(
            contextlib.closing(Rounds(group, gpu, is_accepted, warn, shares_gpu=shares_gpu))
        )
        traced |= {id(program): Traced(program, rounds, side) for side, program in enumerate(group)}
    found: list[list[ProgramSource]] = []
    readers: list[BinariesSource] = []
    for subject, own in zip(subjects, programs, strict=True):
        runs = [traced.get(id(program)) or _Report(program, gpu) for program in own]
        found.append([*runs])
        if subject and subject[0].binaries:
            readers.append(BinariesSource(*subject, runs, readers))
            found[-1].append(readers[-1])
    return found


class _Run(ProgramSource):
    def __init__(self, program: Program) -> None:
        super().__init__(f"run.{program.command.label}")
        self.program = program

    @abc.abstractmethod
    def warm_up(self) -> None:
        """A first run compiles and fills caches, so it is not timed. They last while what it read does."""

    def timed(self) -> set[str]:
        """The mangled names of the kernels that it has timed."""
        return set()


class Traced(_Run):
    def __init__(self, program: Program, rounds: Rounds, side: int) -> None:
        super().__init__(program)
        self.rounds, self._side = rounds, side

    def warm_up(self) -> None:
        if failure := self.rounds.warm_up().get(self._side):
            raise failure

    def timed(self) -> set[str]:
        return self.rounds.timed

    def _read(self) -> _Reading:
        reading, self._conditions = self.rounds.take(self._side)
        return reading


class _Report(_Run):
    def __init__(self, program: Program, gpu: Gpu | None) -> None:
        super().__init__(program)
        self._gpu, self._purpose, self._is_warm = gpu, Run.FIRST, False

    def warm_up(self) -> None:
        program = self.program
        if not (self._is_warm or Inputs.if_current(program.caches / "inputs")):
            shutil.rmtree(program.caches, ignore_errors=True)
            program.workspace.inputs(program.command.text, self._once()[1]).save(program.caches / "inputs")
        self._is_warm = True

    def _read(self) -> _Reading:
        self.warm_up()
        return self._once()[0]

    def _once(self) -> tuple[_Reading, list[Access]]:
        command, workspace = self.program.command, self.program.workspace
        report = workspace.root / str(command.values)
        stale = report.exists() and report.stat().st_mtime_ns
        # Its processes cannot be counted, so only its start is watched.
        self._conditions = [Lookout(self._gpu).conditions] if self._gpu else []
        workspace.forget_choices()
        accesses = workspace.run(command.text, self.program.timeout, self._purpose)
        self._purpose = Run.REPEAT
        if report.exists() and report.stat().st_mtime_ns == stale:
            cure = f" {NOT_FROM_THE_BUILD}" if self.program.recipe.build else ""
            raise ProgramFailure(f"`{command.text}` did not write {command.values}. Check --values.{cure}")
        return reports.outcomes(command, report, self.program.recipe.limit), accesses


class BinariesSource(ProgramSource):
    def __init__(
        self, recipe: Recipe, workspace: Workspace, runs: Sequence[_Run], sides: Sequence["BinariesSource"]
    ) -> None:
        """`sides` has this source, and in a comparison the other side's. The base's comes first."""
        super().__init__("binaries")
        self._recipe, self._workspace, self._runs, self._sides = recipe, workspace, runs, sides
        self._binaries: binaries.Binaries | None = None
        self.reading: machine_code.Reading | None = None

    def _read(self) -> _Reading:
        """Each side reads its own files, so a failure is its own. The later one matches the two."""
        if not self.reading:
            self._binaries = self._read_files()
            sides = {side: side._binaries for side in self._sides if side._binaries}
            timed_by = {name: run.owner for side in sides for run in side._runs for name in run.timed()}
            for side, reading in zip(
                sides, machine_code.readings(list(sides.values()), timed_by), strict=True
            ):
                side.reading = reading
                if side is not self:
                    side.discover()
        assert self.reading
        return self.reading.outcomes

    def _read_files(self) -> binaries.Binaries:
        for run in self._runs:
            run.warm_up()
        recipe, workspace = self._recipe, self._workspace
        matches = binaries.matches(workspace.root, recipe.binaries)
        if workspace.audit:
            workspace.audit.check(
                "--binaries", [Access.reading(str(path)) for paths in matches.values() for path in paths]
            )
        caches = map(
            workspace.compiled_by, [recipe.build or "", *(run.program.command.text for run in self._runs)]
        )
        found = binaries.read(recipe, workspace.root, matches, list(caches))
        if JIT in recipe.binaries and len(self._runs) == len(recipe.run):
            binaries.require_jit(found)
        return found
