"""Run the cases of one copy of the kernels, round after round."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from ..errors import Problem
from .cases import Benchmark, Case, Outcome
from .process import Interpreter, Process

_DEFAULT_TIMEOUT = 60


def discover(interpreter: Interpreter) -> list[Benchmark]:
    with contextlib.closing(Process(interpreter)) as process:
        return process.ask({"discover": True}, _DEFAULT_TIMEOUT)


class Runner:
    """A case that is asked for a second time begins a new round, and so a new process."""

    def __init__(self, interpreter: Interpreter) -> None:
        self.outcomes: dict[Case, list[Outcome]] = {}
        self.conditions: list[dict[str, Any]] = []
        """What each process that used the GPU saw there."""
        self._interpreter = interpreter
        self._process: Process | None = None
        self._this_round: set[Case] = set()
        self._seen: dict[str, Any] | None = None

    def run(self, case: Case, attributes: Mapping[str, Any] | None = None) -> Outcome:
        earlier = self.outcomes.get(case, [])
        # A count or a skip will not change, and a failure must not be hidden by a luckier round.
        if earlier and (earlier[-1].value is None or case.benchmark["exact"]):
            return earlier[-1]
        if case in self._this_round:
            self.end_round()
        self._this_round.add(case)
        outcome = self._measure(case, attributes or {})
        self.outcomes[case] = [*earlier, outcome]
        return outcome

    def run_round(self, cases: Iterable[Case], before_each: Callable[[Case], object]) -> dict[str, float]:
        """Returns the seconds spent, by family. The first family pays for starting the process."""
        seconds: dict[str, float] = defaultdict(float)
        try:
            for case in cases:
                before_each(case)
                began = time.monotonic()
                self.run(case)
                seconds[case.name.partition(".")[0]] += time.monotonic() - began
        finally:
            self.end_round()
        return {family: round(value, 3) for family, value in seconds.items()}

    def forget_round(self, cases: Iterable[Case], processes: int) -> None:
        """Drop the times of the round just run, which took that many processes. A failure stands."""
        del self.conditions[len(self.conditions) - processes :]
        for case in cases:
            if self.outcomes[case][-1].value is not None and not case.benchmark["exact"]:
                self.outcomes[case].pop()

    def samples(self, case: Case) -> list[float]:
        """One for each round, and none at all if any round failed: a wrong computation has no time."""
        values = [outcome.value for outcome in self.outcomes[case] if outcome.value is not None]
        return values if len(values) == len(self.outcomes[case]) else []

    def end_round(self) -> None:
        self._this_round.clear()
        self._end_process()

    def _measure(self, case: Case, attributes: Mapping[str, Any]) -> Outcome:
        self._process = self._process or Process(self._interpreter)
        request = {
            "name": case.name,
            "index": case.index,
            "attributes": attributes,
            "timed": not case.benchmark["exact"],
        }
        deadline = attributes.get("timeout") or case.benchmark.get("timeout") or _DEFAULT_TIMEOUT
        try:
            reply = self._process.ask(request, deadline)
        except Problem as problem:
            self._end_process()
            return Outcome(failed=str(problem))
        self._seen = reply["conditions"] or self._seen
        if reply["spent"]:
            self._end_process()
        return Outcome(**reply["outcome"])

    def _end_process(self) -> None:
        process, self._process = self._process, None
        if self._seen:
            self.conditions.append(self._seen)
            self._seen = None
        if process:
            process.close()
