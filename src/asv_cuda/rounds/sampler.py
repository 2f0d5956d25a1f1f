"""Take one value of a case, from the process of the current round."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..asv_bridge.interpreter import Interpreter
from ..errors import MachineFault, Problem
from ..machine.watch import Conditions
from ..model import Case, Cause, Missing, Outcome, Series, Value
from .process import Process


class Sampler:
    """A case that crashes, hangs or spoils the GPU's context fails alone. A new process takes the rest."""

    def __init__(self, interpreter: Interpreter, attributes: Mapping[str, Any] | None = None) -> None:
        """`attributes` override those of every benchmark, as asv's `-a` does."""
        self._interpreter, self._attributes = interpreter, attributes or {}
        self._process: Process | None = None
        self._seen: Conditions | None = None
        self._conditions: list[Conditions] = []
        self._caches: dict[str, tempfile.TemporaryDirectory[str]] = {}

    def measure(self, case: Case, cache: Path | None = None) -> Outcome:
        """`cache` is the folder of a setup_cache that the caller has run. Raises only `MachineFault`."""
        try:
            cache = cache or self._cache(case.series)
            if case.series.is_stock:
                self._end_process()  # It would hold the GPU beside that benchmark's own process.
                return self._interpreter.run_stock(case, self._attributes, cache)
            return self._ask(case, cache)
        except Problem as problem:
            self._end_process()
            if isinstance(problem, MachineFault):
                raise
            return Missing(Cause.FAILED, str(problem))

    def end_round(self) -> list[Conditions]:
        """Returns what each process of the round saw on the GPU."""
        self._end_process()
        seen, self._conditions = self._conditions, []
        return seen

    def _ask(self, case: Case, cache: Path | None) -> Outcome:
        self._process = self._process or Process(self._interpreter)
        series = case.series
        request: dict[str, Any] = {"name": case.name, "params": case.params, "attributes": self._attributes}
        request |= {"cache": cache and str(cache), "opens_gpu": series.needs_gpu and not series.exact}
        deadline = self._attributes.get("timeout") or series.timeout or self._interpreter.timeout
        reply = self._process.ask(request, deadline)
        if "stale" in reply:  # An earlier case has changed a setting such as TF32.
            self._end_process()
            return self._ask(case, cache)
        if "fault" in reply:
            raise MachineFault(reply["fault"])
        self._seen = reply.get("conditions", self._seen)
        if reply.get("spent"):
            self._end_process()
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

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if self._seen:
            self._conditions.append(self._seen)
            self._seen = None
        if process:
            process.close()
