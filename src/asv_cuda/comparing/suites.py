"""Install the two commits, and choose the suites that measure them.

Both are measured with one suite, so that an edit to a benchmark does not look like a change in the code. Each
commit's own suite says which cases must be accounted for, and measures what that one suite cannot.
"""

import contextlib
import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..asv_bridge.checkouts import Checkout, Project
from ..asv_bridge.configuration import GateSettings
from ..asv_bridge.interpreter import Interpreter, Listing
from ..errors import ForeignCode, MachineFault, Problem
from ..model import Case, Origin, Series
from ..subjects.subject import Subject
from ..suites.sources import Suite
from ..units import count, some
from .prepared import Prepared


@dataclass(frozen=True)
class Scope:
    """How a command takes the suites."""

    gates_stock: bool | None = None
    """Whether asv's own kinds of benchmark are gated too. None leaves that to the configuration."""
    factor_limit: float | None = None
    """The smallest limit, and the limit of asv's own kinds. Without it they take `regressions_thresholds`."""
    attributes: Mapping[str, Any] = field(default_factory=dict)

    def cases(self, listing: Listing, settings: GateSettings) -> dict[Case, Case]:
        found: dict[Case, Case] = {}
        for series in listing.series:
            with_limit = functools.cache(functools.partial(_with_limit, series))
            for case in series.cases if self.gates_stock or not series.origin.is_asvs else ():
                limit = series.limit
                if series.origin.is_asvs:
                    limit = settings.threshold(case) if self.factor_limit is None else 0
                found[case] = with_limit(None if limit is None else max(limit, self.factor_limit or 0)).cases[
                    case.index
                ]
        return {case: case for case in found.values()}


def _with_limit(series: Series, limit: float | None) -> Series:
    return replace(series, limit=limit)


class _Commit:
    def __init__(self, project: Project, commit: str, *, is_base: bool) -> None:
        self.is_base, lane = is_base, 0 if is_base else 1
        committed = project.committed(commit) if project.keeps_suite else None
        self.settings = (committed and committed.settings) or project.settings
        self._own: Checkout | None = None
        if committed and committed.commands:
            self._own = project.install(commit, lane + 2, committed.commands)
        try:
            self._checkout = project.install(commit, lane)
        except Problem:
            if not self._own:
                raise
            self._checkout = self._own  # As after a move of the code that the commands name.
        self.suite = (self._own or self._checkout).workspace.root / committed.suite if committed else None
        self.suite_name = Path(committed.suite) if committed else None
        self.digest = _digest(self.suite)

    def interpreters(self, shared: Path, name: Path | None) -> list[Interpreter]:
        """For the shared suite, which has that name in the repository, and for its own if that differs."""
        found = [self._checkout.interpreter(shared, name)]
        if self.suite and self.digest and (self._own or self.digest != _digest(shared)):
            found.append(
                self._own.interpreter(self.suite) if self._own else replace(found[0], suite=self.suite)
            )
        return found

    def packages(self) -> dict[str, str]:
        return self._checkout.packages()

    def side(
        self, interpreters: list[Interpreter], listing: Listing, scope: Scope, warnings: list[str]
    ) -> Prepared:
        """`listing` is that of the shared suite."""
        listings = [listing, *map(self._own_listing, interpreters[1:])]
        for name, cause in listings[-1].broken.items():
            if not self.is_base:
                raise Problem(f"{name} cannot be imported on the branch:\n{cause}")
            # A suite that was broken on the base must not block its fix.
            warnings.append(f"{name} cannot be imported on the base, so it has no cases there:\n{cause}")
        cases = [scope.cases(listing, self.settings) for listing in listings]
        suites = (Suite(interpreter, scope.attributes) for interpreter in interpreters)
        sources = [source for suite, own in zip(suites, cases, strict=True) for source in suite.sources(own)]
        if not (self.is_base or scope.gates_stock) and (
            left_out := sum(series.origin.is_asvs for series in listings[0].series)
        ):
            warnings.append(
                f"{count(left_out, 'benchmark')} of asv's own kinds left out. --all gates them too."
            )
        has_times = scope.gates_stock and any(series.origin is Origin.TIMED_CALL for series in listing.series)
        if has_times and not (self.is_base or interpreters[0].has_instrument):
            warnings.append(
                "The time_* benchmarks ran one after the other, which is noisier. "
                'To take turns they need "environment_type": "cuda".'
            )
        return Prepared(sources, cases[-1] if self.digest else {}, self._checkout.workspace)

    def _own_listing(self, interpreter: Interpreter) -> Listing:
        """A commit of asv-cuda itself is listed under its own instrument, whose internals its suite uses."""
        if (source := (self._own or self._checkout).workspace.root / "src").joinpath("asv_cuda").is_dir():
            interpreter = replace(interpreter, environ={**interpreter.environ, "PYTHONPATH": str(source)})
        try:
            return interpreter.listing()
        except Problem as problem:
            if isinstance(problem, MachineFault | ForeignCode) or not self.is_base:
                raise
            return Listing([], {"The suite": str(problem)})


def prepare(
    project: Project, base: Subject, head: Subject, scope: Scope, warnings: list[str]
) -> list[Prepared]:
    """What the reader should know about the suites is added to `warnings`."""
    old, new = (
        _Commit(project, str(base.commit), is_base=True),
        _Commit(project, str(head.commit), is_base=False),
    )
    if scope.gates_stock is None:  # A branch cannot turn it off for itself.
        scope = replace(scope, gates_stock=any(source.settings.gates_all for source in (project, old, new)))
    shared, name, working = project.suite, None, _digest(project.suite)
    if new.suite and new.digest and working != new.digest and working in (None, old.digest):
        shared, name = new.suite, new.suite_name
    elif working is None and head.recipe and old.suite and old.digest:  # The branch keeps only the program.
        shared, name = old.suite, old.suite_name
    elif working is None:
        raise Problem(f'{shared} has no __init__.py. Check "benchmark_dir" in asv.conf.json.')
    elif project.keeps_suite and working not in (old.digest, new.digest):
        warnings.append(
            "The working tree's suite is neither commit's, and both were measured with it. "
            "To judge the branch's own, check the branch out and commit or stash any edits."
        )
    if old.digest and new.digest and old.digest != new.digest:
        warnings.append(
            "The branch edits the benchmarks. The base's own were run only where the others failed."
        )
    warnings += _other_packages(old.packages(), new.packages())
    interpreters = [commit.interpreters(shared, name) for commit in (old, new)]
    listings = _listings(interpreters[0][0], interpreters[1][0])
    sides = [
        commit.side(own, listing, scope, warnings)
        for commit, own, listing in zip((old, new), interpreters, listings, strict=True)
    ]
    if old.digest and not new.digest:  # The branch deletes the suite, and the base's must not stand in.
        sides[1] = Prepared([], {}, None)
    return sides


def _listings(base: Interpreter, head: Interpreter) -> list[Listing]:
    """Both at once, and again in turn after any trouble: an import may need the GPU or a file to itself."""
    with contextlib.suppress(Problem), base.begin_listing() as old, head.begin_listing() as new:
        found = [old(), new()]
        if not any(listing.broken for listing in found):
            return found
    return [base.listing(), head.listing()]


def _other_packages(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    """Each commit has a copy of the environment, and pip may have filled the two months apart."""
    names = [
        f"{name} {old[name]} and {new[name]}" for name in sorted(old) if new.get(name, old[name]) != old[name]
    ]
    return (
        [
            f"The two commits ran with different packages: {some(names)}. "
            'Unless the branch asks for that, delete the folder that "env_dir" names.'
        ]
        if names
        else []
    )


def _digest(suite: Path | None) -> str | None:
    """Of the suite's files, wherever its folder is. None if there is no suite."""
    if suite is None or not (suite / "__init__.py").is_file():
        return None
    digest = hashlib.sha256()
    for path in sorted(suite.rglob("*")):
        name = path.relative_to(suite)
        if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in name.parts):
            digest.update(repr((name.parts, hashlib.sha256(path.read_bytes()).digest())).encode())
    return digest.hexdigest()
