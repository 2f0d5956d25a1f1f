"""Take samples of a suite's cases: in our measuring process, or where that cannot serve, by asv's script."""

import abc
import tempfile
import time
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..asv_bridge.interpreter import Interpreter
from ..errors import ForeignCode, MachineFault, Problem
from ..machine.watch import Conditions
from ..model import Case, Cause, Missing, Origin, Series, Value
from ..scheduler.source import Source, Turns
from ..workspace.workspace import Run
from .process import Process
from .spares import Spares

QUICK = {"number": 1, "repeat": 1, "warmup_time": 0, "rounds": 1}
"""The attributes of asv's `--quick`."""


class Suite:
    """A suite at one commit, and what its sources share."""

    def __init__(self, interpreter: Interpreter, attributes: Mapping[str, Any] | None = None) -> None:
        """`attributes` override those of every benchmark, as asv's `-a` does."""
        self.interpreter, self.attributes = interpreter, attributes or {}
        self.recorded: set[Case] = set()
        """The cases that have run in a process whose files were recorded."""
        self._caches: dict[str, tempfile.TemporaryDirectory[str]] = {}

    def sources(self, cases: Iterable[Case]) -> list[Source]:
        by_kind: dict[type[_SuiteSource], list[Case]] = {_Worker: [], _AsvScript: []}
        for case in cases:
            can_take_turns = case.series.origin is Origin.TIMED_CALL and self.interpreter.has_instrument
            by_kind[_Worker if can_take_turns or not case.series.origin.is_asvs else _AsvScript].append(case)
        return [kind(self, own) for kind, own in by_kind.items()]

    def purpose(self, case: Case) -> Run:
        return _repeat(case) if case in self.recorded else Run.FIRST

    def cache(self, series: Series) -> Path | None:
        """As in asv, a setup_cache runs once for all the series that share it, and for all rounds."""
        if series.setup_cache is None:
            return None
        if series.setup_cache not in self._caches:
            folder = tempfile.TemporaryDirectory(prefix="asv-cuda-", ignore_cleanup_errors=True)
            try:
                self.interpreter.set_up_cache(series, Path(folder.name), self.attributes.get("cpu_affinity"))
            except Problem as problem:
                raise type(problem)(f"Its setup_cache failed. {problem}") from None
            self._caches[series.setup_cache] = folder
        return Path(self._caches[series.setup_cache].name)


def is_rehearsed(case: Case) -> bool:
    """Whether an extra, untimed call is recorded in place of the timed ones, which may time file access."""
    return case.series.origin.is_asvs and case.series.is_time


def below_zero(case: Case, number: object) -> Missing | None:
    if case.series.is_time and isinstance(number, int | float) and number < 0:
        return Missing(Cause.FAILED, f"It gave {number:g} {case.series.unit}, and no time is below zero.")
    return None


def _repeat(case: Case) -> Run:
    return Run.UNDISTURBED if is_rehearsed(case) else Run.REPEAT


class _SuiteSource(Source):
    def __init__(self, suite: Suite, cases: Iterable[Case]) -> None:
        self.cases = {case: case for case in cases}
        self._suite, self._attributes = suite, suite.attributes

    def prepare(self, cases: Sequence[Case]) -> None:
        """Record one call of each case that `is_rehearsed`, so that the calls that are timed need not be."""
        self._attributes = {**self._suite.attributes, **QUICK}
        try:
            for case in cases:
                if is_rehearsed(case) and case not in self._suite.recorded:
                    self.measure(case)
        finally:
            self._attributes = self._suite.attributes
            self.end_round()

    def turns(self, case: Case, core: int | None) -> Turns:
        try:
            outcome = yield from self._take(case, core, self._suite.cache(case.series))
        except Problem as problem:
            self.end_process()
            if isinstance(problem, MachineFault):
                raise
            return Missing(Cause.REFUSED if isinstance(problem, ForeignCode) else Cause.FAILED, str(problem))
        if isinstance(outcome, Missing):
            return outcome
        self._suite.recorded.add(case)
        return below_zero(case, outcome.number) or outcome

    @abc.abstractmethod
    def _take(self, case: Case, core: int | None, cache: Path | None) -> Turns:
        """`cache` is the folder of its setup_cache."""


class _AsvScript(_SuiteSource):
    """Each sample has a process of its own, and takes no turns."""

    def _take(self, case: Case, core: int | None, cache: Path | None) -> Turns:
        yield from ()
        self._suite.interpreter.workspace.forget_choices()
        return self._suite.interpreter.run_stock(case, self._attributes, cache, self._suite.purpose(case))


class _Worker(_SuiteSource):
    """A case that crashes, hangs or spoils the GPU's context fails alone. A new process takes the rest."""

    def __init__(self, suite: Suite, cases: Iterable[Case]) -> None:
        super().__init__(suite, cases)
        self._spares = Spares(suite.interpreter)
        self._process: Process | None = None
        self._seen: Conditions | None = None
        self._conditions: list[Conditions] = []

    def start_ahead(self, case: Case, rounds: int, opens_gpu: bool) -> list[Iterator[None]]:
        if self._process:
            return []
        request = {"load": case.name, "attributes": self._attributes, "opens_gpu": opens_gpu}
        purposes = [self._suite.purpose(case), *[_repeat(case)] * (rounds - 1)]
        return self._spares.start(case, purposes, request, self._deadline(case))

    def kill(self) -> None:
        if self._process:
            self._process.kill()

    def end_process(self) -> None:
        process, self._process = self._process, None
        if self._seen:
            self._conditions.append(self._seen)
            self._seen = None
        if process:
            process.close()
            self._suite.interpreter.workspace.forget_choices()

    def release(self) -> None:
        self._spares.close()

    def end_round(self) -> list[Conditions]:
        self.end_process()
        seen, self._conditions = self._conditions, []
        return seen

    def _deadline(self, case: Case) -> float:
        return self._attributes.get("timeout") or case.series.timeout or self._suite.interpreter.timeout

    def _take(self, case: Case, core: int | None, cache: Path | None) -> Turns:
        purpose = self._suite.purpose(case)
        if self._process and purpose is Run.FIRST and self._process.purpose is not Run.FIRST:
            self.end_process()
        self._process = process = self._process or self._spares.take(case, purpose)
        try:
            reply = yield from self._converse(process, case, core, cache)
        finally:
            process.check(str(case))  # Code from elsewhere explains a failure too.
        if "stale" in reply:  # An earlier case has changed a setting such as TF32.
            self.end_process()
            return (yield from self._take(case, core, cache))
        if "fault" in reply:
            raise MachineFault(reply["fault"])
        self._seen = reply.get("conditions", self._seen)
        if reply.get("spent"):
            self.end_process()
        if "value" in reply:
            return Value(**reply["value"])
        return Missing(Cause(reply["missing"]["cause"]), reply["missing"]["reason"])

    def _converse(
        self, process: Process, case: Case, core: int | None, cache: Path | None
    ) -> Generator[bool, bool, dict[str, Any]]:
        """Give it turns until it has an answer."""
        series, left = case.series, self._deadline(case)
        request: dict[str, Any] = {"name": case.name, "params": case.params, "attributes": self._attributes}
        request |= {"cache": cache and str(cache), "opens_gpu": bool(series.needs_gpu) and not series.exact}
        request |= {"core": core, "limit": series.limit}
        has_enough = False
        while True:
            began = time.monotonic()
            process.send(request)
            reply = process.receive(left, self._deadline(case))
            left -= (
                0 if has_enough else time.monotonic() - began
            )  # It only goes on to keep its partner company.
            if core is not None:
                process.pause()
            if "has_enough" not in reply:
                return reply
            has_enough = reply["has_enough"]
            request = {"both_have_enough": (yield has_enough)}
