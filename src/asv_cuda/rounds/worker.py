"""The measuring process. It runs many cases, one for each request."""

import faulthandler
import json
import sys
import traceback
from dataclasses import asdict, dataclass, field, replace
from multiprocessing.connection import Connection
from typing import Any

from ..asv_bridge import loading
from ..benchmark import value_of
from ..errors import MACHINE_ERRNOS, DeviceHang, MachineFault, NoTrace, Problem, Skip, WrongResult
from ..machine import driver
from ..measuring import notes, settings
from ..model import Cause

_FRAMES = 4


def _reason(error: Exception) -> str:
    if isinstance(error, Problem | Skip):
        return str(error) or "the benchmark skips it"
    if type(error).__name__ in ("CUDARuntimeError", "CUDADriverError"):
        return f"The GPU reported {error}. If a kernel is at fault, compute-sanitizer finds the line."
    return "".join(traceback.format_exception(error, limit=-_FRAMES)).strip()  # A bug in the code measured.


def _failure(error: Exception) -> dict[str, Any]:
    if isinstance(error, MachineFault):
        return {"fault": str(error)}
    if isinstance(error, OSError) and error.errno in MACHINE_ERRNOS:
        return {"fault": f"A benchmark met a fault of this machine: {error}. Check its disks."}
    cause = Cause.SKIPPED if isinstance(error, Skip) else Cause.FAILED
    return {
        "missing": {
            "cause": Cause.WRONG if isinstance(error, WrongResult) else cause,
            "reason": _reason(error),
        },
        "spent": isinstance(error, DeviceHang),
    }


@dataclass
class _Left:
    """The settings that earlier cases were right to leave, since the next case would make them itself."""

    by_module: dict[str, object] = field(default_factory=dict)
    """By importing the last case's module, under that module's name."""
    by_setup: dict[object, object] = field(default_factory=dict)
    """By the last case's setup, under its class and parameters."""


_left = _Left()


def _run(suite: str, opens_gpu: bool, name: str, params: list[str], **options: Any) -> dict[str, Any]:
    module, setup = name.partition(".")[0], (name.rpartition(".")[0], *params)
    expected = _left.by_module.get(module, {}), _left.by_setup.get(setup)
    if _left.by_module and settings.changed() not in expected:
        return {"stale": True}
    if opens_gpu:
        driver.open_early()
    notes.clear()
    is_first = not _left.by_module
    try:
        if module not in _left.by_module:
            _left.by_module = {module: {}}
            loading.load(suite, name, options["attributes"])
            _left.by_module = {module: settings.changed()}
        with loading.prepared(suite, name, params, **options) as run:
            _left.by_setup = {setup: settings.changed()}
            value = value_of(run())
        if session := settings.started_session():
            session.finish()
        value = replace(
            value, kernels=notes.kernels_of(value.number), warnings=list(dict.fromkeys(notes.warnings))
        )
        reply: dict[str, Any] = {"value": asdict(value)}
    except Exception as error:
        if isinstance(error, NoTrace) and not is_first:  # An earlier case may have started a profiler.
            return {"stale": True}
        reply = _failure(error)
    if session := settings.started_session():
        reply["conditions"] = session.conditions()
        if "missing" in reply and reply["missing"]["cause"] is not Cause.SKIPPED:
            reply["spent"] = reply["spent"] or not session.is_sound()
    return reply


def _serve(pipe: Connection, suite: str) -> None:
    while True:  # until the parent kills it
        pipe.send_bytes(json.dumps(_run(suite, **json.loads(pipe.recv_bytes()))).encode())


if __name__ == "__main__":
    faulthandler.enable()
    _serve(Connection(int(sys.argv[1])), sys.argv[2])
