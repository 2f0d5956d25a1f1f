"""Start measuring processes before they are needed."""

import contextlib
from collections.abc import Iterator, Mapping
from typing import Any

from ..asv_bridge.interpreter import Interpreter
from ..errors import Problem
from ..model import Case
from ..workspace.workspace import Run
from .process import Process


class Spares:
    """Each has imported one module of a suite, and is stopped until it is taken."""

    def __init__(self, interpreter: Interpreter) -> None:
        self._interpreter = interpreter
        self._processes: list[Process] = []
        self._kind: object = None

    def start(
        self, case: Case, purposes: list[Run], request: Mapping[str, Any], deadline: float
    ) -> list[Iterator[None]]:
        """One for each purpose, unless one that suits the case is left."""
        kind = case.series.family if case.series.origin.is_asvs else request["opens_gpu"]
        if kind != self._kind:
            self.close()
        self._kind = kind
        return (
            [] if self._processes else [self._start(case, purpose, request, deadline) for purpose in purposes]
        )

    def take(self, case: Case, purpose: Run) -> Process:
        for process in self._processes:
            if process.purpose is purpose:
                self._processes.remove(process)
                return process
        return Process(self._interpreter, case, purpose)

    def close(self) -> None:
        processes, self._processes = self._processes, []
        with contextlib.ExitStack() as stack:
            for process in processes:
                process.kill()
                stack.callback(process.close)

    def _start(self, case: Case, purpose: Run, request: Mapping[str, Any], deadline: float) -> Iterator[None]:
        """One that fails to start is dropped. The case then meets the same fault, and reports it."""
        self._processes.append(process := Process(self._interpreter, case, purpose))
        process.send(request)
        yield
        try:
            process.receive(deadline)
            process.pause()
            yield
            process.send({"audit": True})  # It times the GPU, so one process does it at a time.
            process.receive(deadline)
            process.pause()
        except Problem:
            self._processes.remove(process)
            process.close()
