"""Run our cases in one process a round. asv would start one for each, and spend 1.6 s on it."""

import functools
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

from asv import environment, runner

from ..rounds.cases import Benchmark, Case, Outcome, cases_of, is_ours
from ..rounds.process import Interpreter
from ..rounds.runner import Runner


class Subject(NamedTuple):
    env_name: str
    commit: str | None


runners: dict[Subject, Runner] = {}
"""This command's runners. asv makes a spawner for each interleaved round, and a runner outlives them."""


class _Spawner:
    """asv's own spawner, which still runs everything that is not ours, with a round runner beside it."""

    def __init__(self, stock: Any) -> None:
        self._stock = stock
        self._cases: dict[str, list[Case]] = {}
        subject = Subject(stock.env.name, stock.env.installed_commit_hash)
        self._runner = runners.setdefault(subject, Runner(interpreter(stock.env, stock.benchmark_dir)))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stock, name)

    def run_case(self, benchmark: Benchmark, index: int, attributes: dict[str, Any]) -> Any:
        if benchmark["name"] not in self._cases:
            self._cases[benchmark["name"]] = cases_of(benchmark)
        case = self._cases[benchmark["name"]][index]
        # asv echoes each case's last `number`, which means nothing to a track_* benchmark.
        outcome = self._runner.run(case, {key: value for key, value in attributes.items() if key != "number"})
        return _as_asv_result(case, outcome)

    def close(self) -> None:
        self._runner.end_round()
        self._stock.close()


def interpreter(env: Any, suite: str) -> Interpreter:
    environ = {**os.environ, **env.env_vars, **env._global_env_vars}
    if isinstance(env, environment.ExistingEnvironment):
        return Interpreter(Path(suite), env._executable, environ)
    python = env.find_executable("python")
    # As asv does: PYTHONPATH could put the working tree's kernels ahead of the commit's.
    environ["PYTHONPATH"] = environ.pop("ASV_PYTHONPATH", "")
    environ["PATH"] = os.pathsep.join([str(Path(python).parent), environ.get("PATH", os.defpath)])
    return Interpreter(Path(suite), python, environ)


def _as_asv_result(case: Case, outcome: Outcome) -> Any:
    sampled = outcome.value is not None and not case.benchmark["exact"]
    return runner.BenchmarkResult(
        result=[math.nan if outcome.skipped else outcome.value],
        samples=[[outcome.value] if sampled else None],
        number=[1 if sampled else None],
        errcode=1 if outcome.failed else 0,
        stderr=f"{case}: {outcome.failed.splitlines()[0]}" if outcome.failed else "",
        profile=None,
    )


def apply() -> None:
    get_spawner, run_case = runner.get_spawner, runner._run_benchmark_single_param

    @functools.wraps(run_case)
    def run_ours_together(benchmark: Benchmark, spawner: _Spawner, index: int, **options: Any) -> Any:
        # A profile and a setup_cache, which comes as `cwd`, each need asv's own process.
        if not is_ours(benchmark) or options["profile"] or options["cwd"]:
            return run_case(benchmark, spawner, index, **options)
        return spawner.run_case(benchmark, index, options["extra_params"])

    runner.get_spawner = lambda *args, **options: _Spawner(get_spawner(*args, **options))
    runner._run_benchmark_single_param = run_ours_together
