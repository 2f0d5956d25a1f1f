"""A range of commits split into shards, each with an environment and a results folder of its own."""

import copy
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from asv import environment
from asv.benchmarks import Benchmarks
from asv.commands.run import Run
from asv.console import log
from asv.machine import Machine
from asv.repo import get_repo
from asv.results import get_filename

from ..errors import Problem
from . import configuration, results, slots
from .benchmarks import series_of

_AS_IN_ASV = {"HEAD": "HEAD^!", "ALL": "HEAD"}


def _within(conf: Any, folder: Path) -> Any:
    own = copy.copy(conf)
    own.env_dir, own.results_dir = str(folder / "env"), str(folder / "results")
    return own


def _environments(conf: Any) -> list[Any]:
    found = list(environment.get_environments(conf, None))
    if not found or any(each.tool_name != "cuda" for each in found):
        raise Problem(
            'Set "environment_type": "cuda" in asv.conf.json. `asv-cuda init` says what else it needs.'
        )
    return found


class Range:
    """What there is to measure, as the submitting machine sees it. Needs no GPU."""

    def __init__(self, spec: str, patterns: Sequence[str] | None) -> None:
        self._conf = conf = configuration.load()
        self.results, self.scratch = (
            Path(conf.results_dir).absolute(),
            Path(conf.env_dir, "submit").absolute(),
        )
        with configuration.as_problems(f"{spec} cannot be measured"):
            repo, self._envs = get_repo(conf), _environments(conf)
            repo.pull()
            self.commits: list[str] = repo.get_hashes_from_range(_AS_IN_ASV.get(spec, spec))
            if not self.commits:
                raise Problem(f"{spec} holds no commit. Give a range such as HEAD~50..HEAD.")
            self._benchmarks = Benchmarks.discover(conf, repo, self._envs, self.commits, regex=patterns)
        slots.release(Path(conf.env_dir).absolute())
        if not self._benchmarks:
            raise Problem("No benchmark is selected. Check --bench.")
        self.series = [series_of(each) for each in self._benchmarks.values()]
        for name, count in ((each.name, len(each.cases)) for each in self.series if each.axes):
            if len(self._benchmarks.benchmark_selection[name]) < count:
                raise Problem(
                    f"--bench picks only part of {name}, whose rest would then count as done. Pick it all."
                )

    def missing(self, machines: Iterable[str]) -> list[str]:
        """The commits that none of `machines` has, as `asv run --skip-existing` counts them."""
        return [commit for commit in self.commits if not any(self._has(each, commit) for each in machines)]

    def provide(self, folder: Path) -> None:
        """Install what "matrix" asks for, since the job may have no network."""
        if self._conf.matrix:
            with configuration.as_problems("A job's environment cannot be made"):
                for env in _environments(_within(self._conf, folder)):
                    env.create()
            slots.release(folder)

    def _has(self, machine: str, commit: str) -> bool:
        for env in self._envs:
            path = self.results / get_filename(machine, commit, env.name)
            rows = results.result(path).rows if path.exists() else {}
            if not all(each.name in rows and rows[each.name].is_of(each) for each in self.series):
                return False
        return True


def measure(commits: Sequence[str], patterns: Sequence[str] | None, folder: Path) -> bool:
    """In a job: `asv run --skip-existing` into `folder`. Returns whether every case ran."""
    conf = configuration.load()
    log.enable()
    with configuration.as_problems("This node cannot measure"):
        machine = Machine.load().machine
    # Links tell asv what this machine has. It writes by renaming, so it never writes through one.
    (seeded := folder / "results" / machine).mkdir(parents=True, exist_ok=True)
    prefixes = {commit[:8] for commit in commits}
    for path in Path(conf.results_dir, machine).absolute().glob("*-*"):
        if path.name[:8] in prefixes and path.suffix != ".partial":
            (seeded / path.name).symlink_to(path)
    with configuration.as_problems("asv stopped"), log.set_level("INFO"):
        options = {"bench": patterns, "skip_successful": True, "skip_failed": True, "pull": False}
        return not Run.run(_within(conf, folder), range_spec=list(commits), **options)
