"""The measuring process. It runs cases as asv_runner does, but many of them, and keeps each skip's reason."""

import faulthandler
import functools
import io
import json
import sys
import traceback
from multiprocessing.connection import Connection
from typing import Any

from .. import processes
from ..errors import DeviceHang, Problem, Skip
from ..machine import driver
from ..rounds.cases import Outcome

_FRAMES = 4


def _discover(suite: str) -> Any:
    from asv_runner.discovery import list_benchmarks

    listing = io.StringIO()
    list_benchmarks(suite, listing)
    return json.loads(listing.getvalue())


@functools.cache
def _benchmark(suite: str, name: str, attributes: str) -> Any:
    """Cached, since asv_runner reads and hashes the source each time: more than most cases take."""
    # Imported only now, while the driver creates the context. It brings NumPy, and takes as long.
    from asv_runner._aux import set_cpu_affinity_from_params
    from asv_runner.discovery import get_benchmark_from_name

    extra = json.loads(attributes)
    set_cpu_affinity_from_params(extra)
    return get_benchmark_from_name(suite, name, extra)


def _measure(benchmark: Any, index: int) -> Outcome:
    benchmark.set_param_idx(index)
    params = benchmark._build_params()
    if params in benchmark._skip_tuples:
        raise Skip("it is listed in skip_params")
    try:
        try:
            for setup in benchmark._setups:
                setup(*params)
        except NotImplementedError as reason:
            raise Skip(str(reason) or "its setup raised NotImplementedError") from None
        result = benchmark.do_run()
    finally:
        benchmark.do_teardown()
    return Outcome(
        result["samples"][0] if isinstance(result, dict) else result, parts=getattr(result, "parts", None)
    )


def _cause(error: Exception) -> str:
    if isinstance(error, Problem):
        return str(error)
    if type(error).__name__ in ("CUDARuntimeError", "CUDADriverError"):
        return f"The GPU reported {error}. If a kernel is at fault, compute-sanitizer finds the line."
    return "".join(traceback.format_exception(error, limit=-_FRAMES)).strip()  # A bug in the code measured.


def _run(suite: str, name: str, index: int, attributes: dict[str, Any], timed: bool) -> dict[str, Any]:
    if timed:
        driver.open_early()
    spent = False
    try:
        outcome = _measure(_benchmark(suite, name, json.dumps(attributes)), index)
    except Skip as skip:
        outcome = Outcome(skipped=str(skip))
    except Exception as error:
        outcome, spent = Outcome(failed=_cause(error)), isinstance(error, DeviceHang)
    conditions = None
    session = sys.modules.get("asv_cuda.measuring.session")
    if session and session.is_started():
        conditions = session.conditions()
        spent = spent or (outcome.failed is not None and not session.is_sound())
    return {"outcome": vars(outcome), "conditions": conditions, "spent": spent}


def _serve(pipe: Connection, suite: str) -> None:
    while True:  # until the parent kills it
        request = json.loads(pipe.recv_bytes())
        reply = _discover(suite) if "discover" in request else _run(suite, **request)
        pipe.send_bytes(json.dumps(reply).encode())


if __name__ == "__main__":
    descriptor, folder = processes.child_arguments()
    faulthandler.enable()
    _serve(Connection(int(descriptor)), folder)
