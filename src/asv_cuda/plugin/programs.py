"""Give asv the series of "program" in asv.conf.json, which it cannot discover or run itself."""

import contextlib
import dataclasses
import importlib.util
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asv import util
from asv.benchmarks import Benchmarks
from asv.console import log

from .. import git
from ..asv_bridge import configuration
from ..asv_bridge.benchmarks import entry_of
from ..benchmark import ROUNDS
from ..errors import ForeignCode, Problem, ProgramFailure
from ..machine import driver, gpus
from ..model import Case, Cause, Missing, Outcome, Series, Terms, Value
from ..scheduler.source import Source, Turns
from ..subjects.recipe import Recipe
from ..subjects.subject import Subject
from ..toolchain import nvrtc
from ..workspace import builds

if TYPE_CHECKING:
    from ..programs.sources import ProgramSource

_TRIES = 3
"""Commits whose build or program may fail before discovery gives up."""


class _Unbuilt(Source):
    """Stands for all the sources of a commit that does not build."""

    def __init__(self, cases: Sequence[Case], failure: Problem) -> None:
        self.cases, self._failure = {case: case for case in cases}, failure

    def turns(self, case: Case, core: int | None) -> Turns:
        yield from ()
        return Missing(Cause.FAILED, str(self._failure))


@dataclasses.dataclass
class _Command:
    repository: Path = Path()
    recipe: Recipe | None = None


_command = _Command()


@contextlib.contextmanager
def sources_for(commit: str | None, cases: Sequence[Case]) -> Iterator[Sequence[Source]]:
    """Those of a commit, each with its share of the cases. With no commit, those of the working directory."""
    with contextlib.ExitStack() as stack:
        try:
            found = stack.enter_context(_sources_at(commit)) if cases else []
        except (ProgramFailure, ForeignCode) as failure:
            yield [_Unbuilt(cases, failure)]
            return
        for source in found:
            source.cases = {
                case: case for case in cases if source.owner in (case.series.owner, case.series.family)
            }
        yield found


@contextlib.contextmanager
def _sources_at(commit: str | None) -> Iterator[list["ProgramSource"]]:
    """In history, every commit is measured by the working tree's recipe."""
    from ..programs import sources  # Here, since it brings NumPy, and many projects have no program.

    recipe = _command.recipe
    assert recipe
    subject = Subject("", repository=_command.repository, commit=commit, recipe=recipe)
    with (
        builds.built(subject if commit else builds.as_it_is(recipe)) as workspace,
        contextlib.ExitStack() as stack,
    ):
        yield sources.of([(recipe, workspace)], stack, gpu=gpus.measured())[0]


def _candidates(repo: Any, branches: Sequence[str], commits: Sequence[str]) -> list[list[str]]:
    """For each branch with some of `commits`, where to look for kernels, in order.

    The newest commit comes first, since only a kernel that it still has can be an open event.
    """
    chosen = set(commits)
    names = map(repo.get_branch_name, branches) if any(commits) else ()
    # A clone, as in CI, may lack some of the branches.
    logs = [
        (git.ask(_command.repository, "rev-list", "--first-parent", name, "--") or "").split()
        for name in names
    ]
    starts = {newest: log[0] for log in logs if (newest := next(filter(chosen.__contains__, log), None))}
    firsts = [*map(list, starts.items())] or [[*commits[:1], repo.get_hash_from_name(branches[0])]]
    return [list(dict.fromkeys([*first, *commits])) for first in firsts]


def _discover(commits: Sequence[str | None]) -> list[Series]:
    failures = []
    for commit in commits[:_TRIES]:
        log.info(f"Building {commit[:8] if commit else 'the working tree'}, to find its kernels")
        try:
            with _sources_at(commit) as found:
                return _series_of([entry for source in found for entry in source.discover().items()])
        except ProgramFailure as failure:
            failures.append(failure)
    raise Problem(
        f"No kernel was found, since none of the first {len(failures)} commit(s) works. {failures[0]}"
    )


def _series_of(outcomes: Sequence[tuple[Case, Outcome]]) -> list[Series]:
    """History has only the series to judge by, so they take the limits that the first values call for."""
    found: dict[str, Series] = {}
    limits: dict[str, dict[str, float | None]] = defaultdict(dict)
    for case, outcome in outcomes:
        terms = outcome.terms if isinstance(outcome, Value) else Terms()
        own = case.with_least_limit(math.inf if terms.timed_by else terms.least_limit).series
        found[case.name] = case.series if case.params else own
        if case.params and own.limit != case.series.limit:
            limits[case.name][case.params[0]] = own.limit
    return [dataclasses.replace(series, limits=limits[name]) for name, series in found.items()]


def _stored(conf: Any, recipe: Recipe) -> Iterator[dict[str, Any]]:
    """The current series in results/. Cases that other commits or GPUs have had must stay on the site."""
    from ..programs.traced_series import TracedSeries

    path = Path(Benchmarks.get_benchmark_file_path(conf.results_dir))
    stored = util.load_json(path, api_version=Benchmarks.api_version) if path.exists() else {}
    versions = {
        f"run.{command.label}.": command.version if command.values else TracedSeries(command).version
        for command in recipe.commands
    }
    for name, old in stored.items():
        is_current = versions.get(name.rpartition("track_")[0]) == old.get("version") or (
            name.startswith("binaries.") and recipe.binaries
        )
        if old.get("is_read") and is_current:
            yield old


def _joined(entries: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """The first entry of each name, with the cases of the others that have its version."""
    found: dict[str, dict[str, Any]] = {}
    for old in entries:
        if (new := found.setdefault(old["name"], old))["version"] == old["version"]:
            new["params"] = [
                list(dict.fromkeys(a + b)) for a, b in zip(old["params"], new["params"], strict=True)
            ]
            new["limits"] = old["limits"] | new["limits"]
            if "aliases" in old:
                new["aliases"] = old["aliases"] | new.get("aliases", {})
    return list(found.values())


def apply() -> None:
    stock = Benchmarks._disc_benchmarks

    def discover(conf: Any, repo: Any, environments: Any, commits: list[str], check: bool) -> Any:
        # With `--python=same`, asv has no repository, and its only commit is None.
        _command.repository = Path(getattr(repo, "_path", ".")).resolve()
        _command.recipe = Recipe.saved_in(vars(conf))
        try:
            has_suite = not configuration.has_only_a_program(conf)
            found = stock(conf, repo, environments, commits, check) if has_suite else []
        except util.UserError as error:
            if importlib.util.find_spec("cupy"):
                raise
            raise util.UserError(f"{error}\nDo the benchmarks need CuPy? {nvrtc.INSTALL}") from None
        if not (recipe := _command.recipe):
            return found
        if not gpus.measured() and not all(command.values for command in recipe.commands):
            log.warning(f"No program is timed: {driver.ABSENT}.")
        listed = map(_discover, _candidates(repo, conf.branches, commits))
        entries = [entry_of(series, ROUNDS) for own in listed for series in own]
        return [*found, *_joined([*entries, *_stored(conf, recipe)])]

    Benchmarks._disc_benchmarks = staticmethod(discover)
