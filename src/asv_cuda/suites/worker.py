"""The measuring process. It runs many cases, one for each request."""

import contextlib
import faulthandler
import gc
import importlib
import json
import os
import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any

from ..asv_bridge import loading
from ..benchmark import GpuBenchmark, value_of
from ..errors import MACHINE_ERRNOS, DeviceHang, MachineFault, NoTrace, Problem, Skip, WrongResult
from ..machine import driver, watch
from ..measuring import notes, settings, turns
from ..model import Cause, Detail
from ..toolchain import versions

_FRAMES = 4
_USED_BY_TIMERS = "asv_cuda.api", "numpy.ma", "numpy.random"
_Message = dict[str, Any]


def _reason(error: Exception) -> str:
    if isinstance(error, Problem | Skip):
        return str(error) or "the benchmark skips it"
    if type(error).__name__ in ("CUDARuntimeError", "CUDADriverError"):
        return f"The GPU reported {error}. If a kernel is at fault, compute-sanitizer finds the line."
    lines = traceback.format_exception(error, limit=-_FRAMES)  # A bug in the code measured.
    return versions.with_cure("".join(lines).strip())


def _failure(error: Exception) -> _Message:
    if isinstance(error, MachineFault):
        return {"fault": str(error)}
    if isinstance(error, OSError) and error.errno in MACHINE_ERRNOS:
        return {"fault": f"A benchmark met a fault of this machine: {error}. Check its disks."}
    cause = Cause.WRONG if isinstance(error, WrongResult) else Cause.FAILED
    is_spent = isinstance(error, DeviceHang)
    if not (is_spent or isinstance(error, Skip)) and (session := settings.started_session()):
        is_spent = not session.is_sound()
    missing = {"cause": Cause.SKIPPED if isinstance(error, Skip) else cause, "reason": _reason(error)}
    return {"missing": missing, "spent": is_spent}


class _Worker:
    def __init__(self, pipe: Connection, suite: str) -> None:
        self._pipe, self._suite, self._group = pipe, suite, os.getpid()
        self._last_class: str | None = None
        # The settings that a case may find changed, since it would change them in that way itself.
        self._by_import: dict[str, object] = {}
        self._by_setup: dict[object, object] = {}

    def serve(self) -> None:
        while True:  # until the parent kills it
            request = self._receive()
            if "load" in request:
                self._send(self._get_ready(request["load"], request["attributes"], request["opens_gpu"]))
            elif "audit" in request:
                self._send(self._audit())
            else:
                self._send(self._run(**request))

    def _receive(self) -> _Message:
        request = json.loads(self._pipe.recv_bytes())
        watch.Watch.siblings = request.pop("siblings")
        return request

    def _send(self, reply: _Message) -> None:
        self._pipe.send_bytes(
            json.dumps({**reply, "group": self._group, "uses_gpu": driver.is_open()}).encode()
        )

    def _hand_over(self, has_enough: bool) -> bool:
        self._send({"has_enough": has_enough})
        return self._receive()["both_have_enough"]

    def _get_ready(self, name: str, attributes: _Message, opens_gpu: bool) -> _Message:
        """Do all that can be done beside other processes. A fault is left for the case to meet."""
        opening = driver.open_early() if opens_gpu else None
        with contextlib.suppress(Exception):
            self._import(name, attributes)
            if opening and isinstance(loading.owner(self._suite, name, attributes), GpuBenchmark):
                importlib.import_module("asv_cuda.measuring.session").load()
                for module in _USED_BY_TIMERS:
                    importlib.import_module(module)
                gc.freeze()  # Or each full collection would go through all that has been imported.
        if opening:
            opening.join()  # The parent has the deadline.
        return {}

    def _audit(self) -> _Message:
        with contextlib.suppress(Exception):
            if driver.is_open() and (session := sys.modules.get("asv_cuda.measuring.session")):
                session.start()
        return {}

    def _import(self, name: str, attributes: _Message) -> None:
        if (module := name.partition(".")[0]) not in self._by_import:
            self._by_import = {module: {}}
            loading.load(self._suite, name, attributes)
            self._by_import = {module: settings.changed()}

    def _run(
        self,
        name: str,
        params: list[str],
        opens_gpu: bool,
        core: int | None,
        limit: float | None,
        **options: Any,
    ) -> _Message:
        last_class, self._last_class = self._last_class, name.rpartition(".")[0]
        setup = self._last_class, *params
        expected = self._by_import.get(name.partition(".")[0], {}), self._by_setup.get(setup)
        if self._by_import and settings.changed() not in expected:
            return {"stale": True}
        if opens_gpu:
            driver.open_early()
        notes.clear()
        turns.begin(None if core is None else self._hand_over, core, limit)
        try:
            if last_class != self._last_class and (
                cupti := sys.modules.get("asv_cuda.measuring.trace.cupti")
            ):
                cupti.detach()
            self._import(name, options["attributes"])
            with loading.prepared(self._suite, name, params, **options) as run:
                self._by_setup = {setup: settings.changed()}
                turns.give()  # So that no setup comes between the two sides' measurements.
                value = value_of(run())
            driver.drain()  # The load and the faults of what it left running are not the next case's.
            details = {**value.details, Detail.KERNELS: notes.kernels_of(value.number)}
            warnings = list(dict.fromkeys(notes.warnings))
            reply: _Message = {"value": {"number": value.number, "details": details, "warnings": warnings}}
        except Exception as error:
            if isinstance(error, NoTrace) and last_class:  # An earlier case may have started a profiler.
                return {"stale": True}
            reply = _failure(error)
        if session := settings.started_session():
            reply["conditions"] = session.conditions()
        return reply


if __name__ == "__main__":
    os.setpgid(0, 0)  # The parent stops this group between turns, and the supervisor must not be in it.
    faulthandler.enable()
    _Worker(Connection(int(sys.argv[1])), sys.argv[2]).serve()
