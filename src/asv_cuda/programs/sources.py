"""What a recipe measures in one workspace. Each source reads all its cases' values at once, once a round."""

import abc
import shutil
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import pynvml

from ..errors import ForeignCode, ProgramFailure
from ..machine.gpus import Gpu
from ..machine.watch import Conditions, Watch
from ..model import Case, Cause, Missing, Outcome
from ..scheduler.source import Source, Turns
from ..subjects.recipe import JIT, TIMEOUT, Command, Recipe
from ..workspace.inputs import Inputs
from ..workspace.record import Access
from ..workspace.workspace import Run, Workspace
from . import kernel_times, machine_code, reports, tracing

_Reading = dict[Case, Outcome]


class ProgramSource(Source):
    def __init__(self, owner: str) -> None:
        """The names of its series start with `owner`."""
        self.owner, self.cases = owner, {}
        self._reading: _Reading | Missing | None = None
        self._conditions: list[Conditions] = []
        self._is_used = False

    def discover(self) -> list[Case]:
        """Only a reading shows which cases there are. It serves as the first round's.

        Raises `ProgramFailure` if the user's code is at fault.
        """
        self._conditions, self._reading = [], None
        self._reading = self._read()
        self.cases = {case: case for case in self._reading}
        return list(self.cases)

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
    recipe: Recipe, workspace: Workspace, *, gpu: Gpu | None, static_only: bool = False
) -> list[ProgramSource]:
    """With no GPU, the commands that would be traced are left out."""
    runs = [
        (_Report if command.values else _Traced)(command, recipe, workspace, gpu)
        for command in recipe.commands
        if not static_only and (gpu or command.values)
    ]
    return [*runs, _Binaries(recipe, workspace, runs)] if recipe.binaries else [*runs]


class _Run(ProgramSource):
    def __init__(self, command: Command, recipe: Recipe, workspace: Workspace, gpu: Gpu | None) -> None:
        super().__init__(f"run.{command.label}")
        self.command, self._recipe, self._workspace, self._gpu = command, recipe, workspace, gpu
        self._purpose, self._is_warm = Run.FIRST, False

    def warm_up(self) -> None:
        """A first run compiles and fills caches, so it is not timed. They last while what it read does."""
        compiled = self._workspace.compiled_by(self.command.text)
        if not (self._is_warm or Inputs.if_current(compiled / "inputs")):
            shutil.rmtree(compiled, ignore_errors=True)
            self._workspace.inputs(self.command.text, self._once()[1]).save(compiled / "inputs")
            self._conditions = []
        self._is_warm = True

    def _read(self) -> _Reading:
        self.warm_up()
        return self._once()[0]

    @abc.abstractmethod
    def _once(self) -> tuple[_Reading, list[Access]]: ...

    def _run(self, variables: dict[str, str], processes: Callable[[], int] | None) -> list[Access]:
        """`processes` counts its own on the GPU. Without that, only its start is watched."""
        watch = None
        if self._gpu:
            pynvml.nvmlInit()
            watch = Watch(self._gpu)

        def look() -> None:
            if watch:
                watch.siblings = (
                    processes() if processes else 0
                ) - 1  # `Watch` leaves out one for its own process.
                watch.look()

        look()
        deadline = self._recipe.timeout or TIMEOUT
        accesses = self._workspace.run(
            self.command.text,
            deadline,
            self._purpose,
            variables=variables,
            meanwhile=look if processes else object,
        )
        self._purpose = Run.REPEAT
        if watch:
            self._conditions.append(
                {
                    "clock_hz": None,
                    "clock_faults": [],
                    "throttling": watch.throttling,
                    "other_processes": watch.other_processes,
                }
            )
        return accesses


class _Traced(_Run):
    def _once(self) -> tuple[_Reading, list[Access]]:
        with tempfile.TemporaryDirectory(prefix="asv-cuda-") as name:
            accesses = self._run(tracing.variables(folder := Path(name)), lambda: tracing.processes(folder))
            trace = tracing.read(folder, self.command.text)
        return kernel_times.outcomes(self.command, trace, self._recipe.limit), accesses


class _Report(_Run):
    def _once(self) -> tuple[_Reading, list[Access]]:
        report = self._workspace.root / str(self.command.values)
        stale = report.exists() and report.stat().st_mtime_ns
        accesses = self._run({}, None)
        if report.exists() and report.stat().st_mtime_ns == stale:
            raise ProgramFailure(
                f"`{self.command.text}` did not write {self.command.values}. Check --values."
            )
        return reports.outcomes(self.command, report, self._recipe.limit), accesses


class _Binaries(ProgramSource):
    def __init__(self, recipe: Recipe, workspace: Workspace, runs: Sequence[_Run]) -> None:
        super().__init__("binaries")
        self._recipe, self._workspace, self._runs = recipe, workspace, runs

    def _read(self) -> _Reading:
        for run in self._runs:
            run.warm_up()
        recipe, workspace = self._recipe, self._workspace
        matches = machine_code.matches(workspace.root, recipe.binaries)
        if workspace.audit:
            workspace.audit.check(
                "--binaries", [Access.reading(str(path)) for paths in matches.values() for path in paths]
            )
        caches = map(workspace.compiled_by, [recipe.build or "", *(run.command.text for run in self._runs)])
        found = machine_code.outcomes(recipe, matches, list(caches))
        has_jit = any(case.series.owner == f"binaries.{JIT}" for case in found)
        if JIT in recipe.binaries and not has_jit and len(self._runs) == len(recipe.run):
            raise ProgramFailure(
                f"--binaries {JIT} found no kernel in the caches of Triton, PyTorch, CuPy or Warp. "
                "Give a --run or a --build that compiles some, and leaves the caches' folders as they are."
            )
        return found
