"""The measuring process. It runs many cases, one for each request."""

import faulthandler
import json
import sys
import traceback
from dataclasses import asdict
from multiprocessing.connection import Connection
from typing import Any

from ..asv_bridge import loading
from ..benchmark import value_of
from ..errors import MACHINE_ERRNOS, DeviceHang, MachineFault, Problem, Skip, WrongResult
from ..machine import driver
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


def _run(suite: str, opens_gpu: bool, **case: Any) -> dict[str, Any]:
    if opens_gpu:
        driver.open_early()
    try:
        with loading.prepared(suite, **case) as run:
            reply: dict[str, Any] = {"value": asdict(value_of(run()))}
    except Exception as error:
        reply = _failure(error)
    session = sys.modules.get("asv_cuda.measuring.session")
    if session and session.is_started():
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
