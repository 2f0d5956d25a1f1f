"""Take one value of a case, from the process of the current round."""

import tempfile
import time
from collections.abc import Generator, Mapping
from pathlib import Path
from typing import Any

from ..asv_bridge.interpreter import Interpreter
from ..errors import MachineFault, Problem
from ..machine.watch import Conditions
from ..model import Case, Cause, Missing, Outcome, Series, Value
from .process import Process
from .spares import Spares

Turns = Generator[bool, bool, Outcome]
"""A case that is being measured. After each turn it says whether it has enough, and is told if both have."""


class Sampler:
    """A case that crashes, hangs or spoils the GPU's context fails alone. A new process takes the rest."""

    def __init__(self, interpreter: Interpreter, attributes: Mapping[str, Any] | None = None) -> None:
        """`attributes` override those of every benchmark, as asv's `-a` does."""
        self.spares = Spares(interpreter)
        self._interpreter, self._attributes = interpreter, attributes or {}
        self._process: Process | None = None
        self._seen: Conditions | None = None
        self._conditions: list[Conditions] = []
        self._caches: dict[str, tempfile.TemporaryDirectory[str]] = {}

    def measure(self, case: Case, cache: Path | None = None) -> Outcome:
        """All at once. `cache` is the folder of a setup_cache that the caller has run."""
        try:
            next(self.turns(case, None, cache))
        except StopIteration as end:
            return end.value
        raise AssertionError("A case that has no partner gave its turn away.")

    def turns(self, case: Case, core: int | None, cache: Path | None = None) -> Turns:
        """In turns on that core, if one is given. Raises only `MachineFault`."""
        try:
            cache = cache or self._cache(case.series)
            if self._needs_asvs_process(case):
                return self._interpreter.run_stock(case, self._attributes, cache)
            return (yield from self._ask(case, core, cache))
        except Problem as problem:
            self.end_process()
            if isinstance(problem, MachineFault):
                raise
            return Missing(Cause.FAILED, str(problem))

    def start_spares(self, case: Case, count: int, opens_gpu: bool) -> None:
        """For a process that will begin with `case`, if one is needed."""
        if not (self._process or self._needs_asvs_process(case)):
            request = {"load": case.name, "attributes": self._attributes, "opens_gpu": opens_gpu}
            kind = case.name.partition(".")[0] if case.series.is_stock else opens_gpu
            self.spares.start(kind, count, request, self._deadline(case))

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

    def end_round(self) -> list[Conditions]:
        """Returns what each process of the round saw on the GPU."""
        self.end_process()
        seen, self._conditions = self._conditions, []
        return seen

    def _needs_asvs_process(self, case: Case) -> bool:
        return case.series.is_stock and not (case.series.is_timed_call and self._interpreter.has_instrument)

    def _deadline(self, case: Case) -> float:
        return self._attributes.get("timeout") or case.series.timeout or self._interpreter.timeout

    def _ask(self, case: Case, core: int | None, cache: Path | None) -> Turns:
        self._process = process = self._process or self.spares.take(is_stock=case.series.is_stock)
        series, left = case.series, self._deadline(case)
        request: dict[str, Any] = {"name": case.name, "params": case.params, "attributes": self._attributes}
        request |= {"cache": cache and str(cache), "opens_gpu": bool(series.needs_gpu) and not series.exact}
        request |= {"core": core, "limit": series.limit}
        has_enough = False
        while True:
            began = time.monotonic()
            process.send(request)
            reply = process.receive(left, self._deadline(case))
            left -= 0 if has_enough else time.monotonic() - began  # Keeping pace is the partner's doing.
            if core is not None:
                process.pause()
            if "has_enough" not in reply:
                break
            has_enough = reply["has_enough"]
            request = {"both_have_enough": (yield has_enough)}
        if "stale" in reply:  # An earlier case has changed a setting such as TF32.
            self.end_process()
            return (yield from self._ask(case, core, cache))
        if "fault" in reply:
            raise MachineFault(reply["fault"])
        self._seen = reply.get("conditions", self._seen)
        if reply.get("spent"):
            self.end_process()
        if "value" in reply:
            return Value(**reply["value"])
        return Missing(Cause(reply["missing"]["cause"]), reply["missing"]["reason"])

    def _cache(self, series: Series) -> Path | None:
        """As in asv, a setup_cache runs once for all the series that share it, and for all rounds."""
        if series.setup_cache is None:
            return None
        if series.setup_cache not in self._caches:
            folder = tempfile.TemporaryDirectory(prefix="asv-cuda-")
            try:
                self._interpreter.set_up_cache(series, Path(folder.name))
            except Problem as problem:
                raise type(problem)(f"Its setup_cache failed. {problem}") from None
            self._caches[series.setup_cache] = folder
        return Path(self._caches[series.setup_cache].name)
