"""A Python with a suite to run, and what asv's own scripts can do there."""

import contextlib
import functools
import importlib.util
import json
import math
import os
import re
import statistics
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from ..errors import MACHINE_ERRNOS, MachineFault, Problem
from ..model import Case, Cause, Missing, Outcome, Series, Value
from ..processes import Child
from ..toolchain import versions
from ..workspace.record import Record
from ..workspace.workspace import Run, Workspace
from .benchmarks import series_of

_LISTING_DEADLINE = 120


class Listing(NamedTuple):
    series: list[Series]
    broken: dict[str, str]
    """Why each module that could not be imported failed."""


@dataclass(frozen=True)
class Interpreter:
    """The code that this Python imports is the code that is measured."""

    suite: Path
    workspace: Workspace
    python: str = sys.executable
    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))
    timeout: float = 60
    """For a benchmark that names none."""
    has_instrument: bool = True
    """Whether asv-cuda is sure to be importable there."""

    @classmethod
    def of(cls, env: Any, workspace: Workspace, suite: Path, name: Path | None = None) -> "Interpreter":
        """In one of asv's environments. A suite from outside its checkout is shown there, at its `name`."""
        environ = {**os.environ, **env.env_vars, **env._global_env_vars}
        if not env.can_install_project():
            return cls(suite, workspace, env._executable, environ, env._default_benchmark_timeout)
        python, suite = env.find_executable("python"), suite.resolve()
        if view := workspace.view:
            is_in_tree = view.tree in suite.parents and not suite.is_relative_to(workspace.root)
            if name or (is_in_tree and (suite / "__init__.py").is_file()):
                suite = view.show_suite(suite, str(name or suite.relative_to(view.tree)))
            else:
                view.refresh()
        # As asv does: PYTHONPATH could put the working tree's code ahead of the commit's.
        environ["PYTHONPATH"] = environ.pop("ASV_PYTHONPATH", "")
        environ["PATH"] = os.pathsep.join([str(Path(python).parent), environ.get("PATH", os.defpath)])
        return cls(suite, workspace, python, environ, env._default_benchmark_timeout, env.tool_name == "cuda")

    def start(
        self,
        arguments: Sequence[object],
        purpose: Run,
        defaults: Mapping[str, str] | None = None,
        **options: Any,
    ) -> tuple[Child, Record | None]:
        """`defaults` are variables that the user's own override."""
        command = [self.python, *map(str, arguments)]
        return self.workspace.start(command, {**(defaults or {}), **self.environ}, purpose, **options)

    def listing(self) -> Listing:
        with self.begin_listing() as finish:
            return finish()

    @contextlib.contextmanager
    def begin_listing(self) -> Iterator[Callable[[], Listing]]:
        """Yields a function that waits for the listing, so that several can be made at once."""
        script = str(Path(__file__).with_name("list_suite.py"))
        with tempfile.NamedTemporaryFile(prefix="asv-cuda-") as output:
            child, record = self.start([script, self.suite, output.name], Run.FIRST)
            with child:
                yield functools.partial(self._finish_listing, child, record, output)

    def _finish_listing(self, child: Child, record: Record | None, output: IO[bytes]) -> Listing:
        try:
            child.finish(_LISTING_DEADLINE)
        except Problem as problem:
            raise type(problem)(f"The suite in {self.suite} cannot be listed. {problem}") from None
        self.workspace.check("Importing the suite", record)
        found = json.load(output)
        for each in found["broken"].values():
            if each["kind"] == MachineFault.__name__ or each["errno"] in MACHINE_ERRNOS:
                raise MachineFault(each["cause"].splitlines()[-1])
        causes = {name: versions.with_cure(each["cause"]) for name, each in found["broken"].items()}
        return Listing([series_of(each) for each in found["benchmarks"]], causes)

    def series(self) -> list[Series]:
        """Every series, of a suite that must import whole."""
        found = self.listing()
        for name, cause in found.broken.items():
            raise Problem(f"{name} cannot be imported:\n{cause}")
        return found.series

    def set_up_cache(self, series: Series, folder: Path, cores: object = None) -> None:
        """Run the series' `setup_cache` in `folder`, where its cases must then run."""
        deadline = series.setup_cache_timeout or series.timeout or self.timeout
        arguments = ["setup_cache", self.suite, series.name, json.dumps({"cpu_affinity": cores})]
        self._script("It", arguments, Run.FIRST, deadline, folder)

    def run_stock(
        self, case: Case, attributes: Mapping[str, Any], cache: Path | None, purpose: Run
    ) -> Outcome:
        """One of asv's own kinds of benchmark, in a process of its own. `case` must be from this listing."""
        name = f"{case.name}-{case.index}" if case.params else case.name
        deadline = attributes.get("timeout") or case.series.timeout or self.timeout
        with tempfile.NamedTemporaryFile() as output:
            arguments = ["run", self.suite, name, json.dumps(attributes), "None", output.name]
            printed = self._script(str(case), arguments, purpose, deadline, cache)
            result = json.load(output)
        if isinstance(result, dict) and result.get("samples"):
            result = statistics.median(result["samples"])
        if not isinstance(result, int | float) or math.isinf(result):
            return Missing(Cause.FAILED, f"It gave {result!r:.100}, which is not a finite number.")
        if math.isnan(result):
            reason = re.search(r"asv: skipped: (.*\S)", printed)
            return Missing(Cause.SKIPPED, reason[1] if reason else "the benchmark skips it")
        return Value(result)

    def _script(self, who: str, arguments: list[Any], purpose: Run, deadline: float, cwd: Path | None) -> str:
        child, record = self.start([_asv_script(), *arguments], purpose, cwd=cwd)
        with child:
            try:
                return child.finish(deadline)
            finally:
                self.workspace.check(who, record)


def _asv_script() -> Path:
    """Found without importing asv, which takes longer than most commands that use this."""
    spec = importlib.util.find_spec("asv")
    assert spec and spec.origin
    return Path(spec.origin).with_name("benchmark.py")
