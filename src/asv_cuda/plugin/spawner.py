"""Have the scheduler measure a commit, and hand asv the samples. asv would start a process for each case."""

import contextlib
import functools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from asv import runner
from asv.commands import asv_profiling, find, run
from asv.console import log

from ..asv_bridge import workspaces
from ..asv_bridge.benchmarks import series_of
from ..asv_bridge.interpreter import Interpreter
from ..errors import ForeignCode, MachineFault, Problem
from ..model import Case, Cause, Missing, Origin, Outcome, Series, Value
from ..scheduler.scheduler import Scheduler
from ..scheduler.side import Samples, Side
from ..suites.sources import Suite, below_zero, is_rehearsed
from ..workspace.record import Record
from ..workspace.workspace import Run
from . import programs

_NO_SUCH_CASE = Missing(Cause.SKIPPED, "this commit has no such case")


class Installed(NamedTuple):
    env_name: str
    commit: str | None


samples: dict[Installed, Samples] = {}
"""What this command has measured. With interleaved rounds, it comes back to a commit."""


class _Commit:
    """Stands in for asv's spawner, which still runs asv's own kinds of benchmark, and any profile."""

    def __init__(self, benchmarks: Any, env: Any, options: Mapping[str, Any]) -> None:
        self._benchmarks, self._installed = benchmarks, Installed(env.name, env.installed_commit_hash)
        attributes = {
            **(options.get("extra_params") or {}),
            **({"rounds": 1} if options.get("quick") else {}),
        }
        self._suite = Suite(
            Interpreter.of(env, workspaces.workspace_of(env), Path(benchmarks.benchmark_dir)), attributes
        )
        self._series = {name: series_of(benchmarks[name]) for name in sorted(benchmarks)}
        self._is_profiling, self._run_rounds = options.get("profile"), options.get("run_rounds")
        self._samples = samples.setdefault(self._installed, Samples())
        self._handed = Counter({case: len(taken) for case, taken in self._samples.outcomes.items()})
        self._records: list[Record] = []
        self._refusal: Missing | None = None
        self.seconds = defaultdict[str, float](float)
        """What the scheduler spent on each benchmark."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stock, name)

    def begin(self, get_spawner: Callable[[str], Any]) -> "_Commit":
        cases = [
            series.cases[index]
            for name, series in self._series.items()
            for index in self._benchmarks.benchmark_selection.get(name) or range(len(series.cases))
        ]
        self._measure(
            {case: rounds for case in cases if self._is_ours(case) and (rounds := self._rounds(case))}
        )
        timed = [own for case in cases if is_rehearsed(case) and (own := self._own(case))]
        for source in self._suite.sources(timed):
            source.prepare(list(source.cases))
        with self._supervising(Run.FIRST):  # A fork server starts now.
            self._stock = get_spawner(str(self._suite.interpreter.suite))
        return self

    def create_setup_cache(self, name: str, *_: object) -> tuple[str | None, str | None]:
        try:
            return str(self._suite.cache(self._series[name])), None
        except MachineFault:
            raise
        except Problem as problem:
            return None, str(problem)

    def result(
        self, benchmark: dict[str, Any], index: int, run_alone: Callable[[dict[str, Any], int], Any]
    ) -> Any:
        case = self._series[benchmark["name"]].cases[index]
        if self._is_ours(case):
            taken, self._handed[case] = self._samples.outcomes[case], self._handed[case] + 1
            return _as_asv_result(
                case, taken[: self._handed[case]][-1], is_new=self._handed[case] <= len(taken)
            )
        if not (own := self._own(case)):
            return _as_asv_result(case, _NO_SUCH_CASE)
        with self._supervising(self._suite.purpose(case)):
            result = run_alone({**benchmark, "params": list(own.series.axes.values())}, own.index)
        is_served = isinstance(self._stock, runner.ForkServer)  # Its one process serves every case.
        refusal = self._refusal if is_served else None
        try:
            for record in self._records:
                self._suite.interpreter.workspace.check(str(case), record)
        except ForeignCode as problem:
            refusal = self._refusal = Missing(Cause.REFUSED, str(problem))
        self._records = self._records if is_served else []
        if miss := refusal or below_zero(case, result.result[0]):
            return _as_asv_result(case, miss)
        self._suite.recorded.add(case)
        return result

    def _is_ours(self, case: Case) -> bool:
        origin = case.series.origin
        return origin is Origin.PROGRAM or (origin is Origin.DECLARED and not self._is_profiling)

    def _own(self, case: Case) -> Case | None:
        """asv lists the suite at one commit, but parameters that come from the code differ at another."""
        if not (case.params and (series := self._listed.get(case.name))):
            return case
        return next((own for own in series.cases if own == case), None)

    @functools.cached_property
    def _listed(self) -> dict[str, Series]:
        return {series.name: series for series in self._suite.interpreter.listing().series}

    def _rounds(self, case: Case) -> int:
        """How many samples it should have by the end of this call. asv counts its rounds down to 1."""
        benchmark, attributes = self._benchmarks[case.name], self._suite.attributes
        rounds = int(attributes.get("rounds", benchmark.get("rounds", 1)))
        if self._run_rounds:
            rounds = max(0, rounds - min(self._run_rounds) + 1)
        if not rounds or "rounds" in attributes or not self._is_known_control(case):
            return rounds
        if benchmark.get("once_a_run"):
            self._samples.outcomes[case] = [Missing(Cause.SKIPPED, "it is measured at one commit of a run")]
        return 1

    def _is_known_control(self, case: Case) -> bool:
        """Whether it is a control, which no commit changes, and this command measured it first at another."""
        name = self._installed.env_name
        measured_at = (key for key, taken in samples.items() if key.env_name == name and taken.numbers(case))
        return case.is_control and next(measured_at, self._installed) != self._installed

    def _measure(self, rounds: Mapping[Case, int]) -> None:
        of_programs = [case for case in rounds if case.series.origin is Origin.PROGRAM]
        with programs.sources_for(self._installed.commit, of_programs) as found:
            sources = self._suite.sources(case for case in rounds if case.series.origin is not Origin.PROGRAM)
            side = Side([*sources, *found], samples=self._samples)
            for case in rounds.keys() - side.cases:
                self._samples.outcomes[case] = [_NO_SUCH_CASE]
            (scheduler := Scheduler([side], _progress)).run_rounds(rounds)
        for case, seconds in (entry for taken in scheduler.seconds for entry in taken.items()):
            self.seconds[case.name] += seconds

    def _supervising(self, purpose: Run) -> contextlib.AbstractContextManager[None]:
        return workspaces.supervising(self._suite.interpreter.workspace, purpose, self._records)


@contextlib.contextmanager
def _progress(number: int, cases: int) -> Iterator[Callable[[str], None]]:
    yield lambda name: log.dot()


def _as_asv_result(case: Case, outcome: Outcome, *, is_new: bool = True) -> Any:
    """asv adds a round's samples to the earlier ones, so a value that is not new gives none."""
    if isinstance(outcome, Value):
        taken, number = ([None], [None]) if case.series.exact else ([[outcome.number] * is_new], [1])
        return runner.BenchmarkResult([outcome.number], taken, number, 0, "", None)
    if outcome.is_failure:
        return runner.BenchmarkResult([None], [None], [None], 1, f"{case}: {outcome.reason}", None)
    return runner.BenchmarkResult([math.nan], [None], [None], 0, "", None)


def apply() -> None:
    stock, get_spawner, run_alone = (
        runner.run_benchmarks,
        runner.get_spawner,
        runner._run_benchmark_single_param,
    )

    def run_benchmarks(benchmarks: Any, env: Any, **options: Any) -> Any:
        commit = _Commit(benchmarks, env, options)
        runner.get_spawner = lambda env, _, **more: commit.begin(
            lambda suite: get_spawner(env, suite, **more)
        )
        results = stock(benchmarks, env, **options)
        for name in commit.seconds.keys() & results.duration.keys():
            results.duration[name] += commit.seconds[name]
        return results

    def run_case(benchmark: dict[str, Any], commit: _Commit, index: int, **options: Any) -> Any:
        return commit.result(benchmark, index, lambda own, place: run_alone(own, commit, place, **options))

    for module in (runner, asv_profiling, find, run):
        module.run_benchmarks = run_benchmarks
    runner._run_benchmark_single_param = run_case
