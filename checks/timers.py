"""How do gpu_time, NVBench and Triton's do_bench time the same kernels? Needs cuda-bench and triton.

Each runs with its defaults, in processes of its own. It holds if gpu_time meets its own targets.
"""

import functools
import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
import numpy as np

from asv_cuda import Kernel, gpu_time, launch_cost, processes
from asv_cuda.errors import Problem

from . import run

KERNELS = Path(__file__).with_name("known.cu")
MICROSECONDS = (2, 5, 20, 100, 1000)
PROCESSES = {"gpu_time": 5, "do_bench": 3, "NVBench": 3}
_SMALL_FLOATS = 1 << 21

Call = Callable[[], object]


def waiting(microseconds: float) -> Call:
    return functools.partial(
        Kernel(KERNELS, "wait_for").load(), (1,), (1,), (np.uint64(1000 * microseconds),)
    )


def halving(floats: int) -> Call:
    x = cupy.zeros(floats, np.float32)
    arguments = cupy.empty_like(x), x, np.int32(floats // 4)
    return functools.partial(Kernel(KERNELS, "halve").load(), (floats // 1024,), (256,), arguments)


def by_gpu_time(calls: list[Call]) -> list[tuple[float, float]]:
    return _timed(lambda call: gpu_time(call).seconds, calls)


def by_do_bench(calls: list[Call]) -> list[tuple[float, float]]:
    from triton.testing import do_bench

    return _timed(lambda call: do_bench(call) / 1e3, calls)


def by_nvbench(calls: list[Call]) -> list[tuple[float, float]]:
    """Its isolated, "cold" time. Its batch of back-to-back launches is left out of the cost."""
    import cuda.bench as nvbench

    costs = []

    def kernel(state: Any) -> None:
        def launch(context: Any) -> None:
            with cupy.cuda.Stream.from_external(context.get_stream()):
                call()

        call, began = calls[state.get_int64("place")], time.perf_counter()
        state.exec(launch, batched=False)
        costs.append(time.perf_counter() - began)

    nvbench.register(kernel).add_int64_axis("place", list(range(len(calls))))
    with tempfile.NamedTemporaryFile() as report:
        nvbench.run_all_benchmarks(["nvbench", "--devices", "0", "--json", report.name])
        states = json.loads(Path(report.name).read_text())["benchmarks"][0]["states"]
    means = (
        each for state in states for each in state["summaries"] if each["tag"] == "nv/cold/time/gpu/mean"
    )
    return [(float(each["data"][0]["value"]), cost) for each, cost in zip(means, costs, strict=True)]


def _timed(timer: Callable[[Call], float], calls: list[Call]) -> list[tuple[float, float]]:
    """Each call's time, and what it cost to take, in a process that has used the timer once."""
    timer(calls[0])
    found = []
    for call in calls:
        began = time.perf_counter()
        found.append((timer(call), time.perf_counter() - began))
    return found


def _in_processes(timer: str) -> list[list[list[float]]]:
    """As [kernel][time or cost][process]."""
    found = []
    for _ in range(PROCESSES[timer]):
        done = processes.run(
            [sys.executable, "-m", "checks.timers", "--process", timer], what=timer, deadline=300
        )
        if done.returncode:
            raise Problem(f"{timer} failed. Run `pip install cuda-bench triton`.\n{done.stderr[-1000:]}")
        found.append(json.loads(done.stderr.splitlines()[-1]))
    return np.transpose(found, (1, 2, 0)).tolist()


def residue() -> float:
    """A launch's cost after a trace, over that before. The control is a loop in Python."""

    def cost() -> float:
        return statistics.median(launch_cost(call, control=lambda: sum(range(300))).ratio for _ in range(15))

    call = waiting(0)
    before = cost()
    gpu_time(call)
    return cost() / before


def check() -> bool:
    print(f"After a trace, a launch costs {(left := residue()):.3f} times what it did.")
    holds = left < 1.05
    print("| timer | kernel | reads | error | spread | cost |\n|---|--:|--:|--:|--:|--:|")
    for timer in sys.argv[1:] or PROCESSES:
        for known, (times, costs) in zip((*MICROSECONDS, None), _in_processes(timer), strict=False):
            read, cost = 1e6 * statistics.median(times), statistics.median(costs)
            spread, error = 1e6 * statistics.stdev(times) / read, read - (known or read)
            what, off = (f"{known} µs", f"{error:+.2f} µs") if known else ("an elementwise one", "")
            print(
                f"| {timer} | {what} | {read:.2f} µs | {off} | {spread:.3%} | {1e3 * cost:.0f} ms |",
                flush=True,
            )
            if timer == "gpu_time":
                holds &= abs(error) <= 1 + read / 100 and spread <= 0.003 and (cost <= 0.05 or read > 102)
    return holds


if __name__ == "__main__":
    if sys.argv[1:2] == ["--process"]:
        timers = {"gpu_time": by_gpu_time, "do_bench": by_do_bench, "NVBench": by_nvbench}
        calls = [
            *map(waiting, MICROSECONDS),
            *([halving(_SMALL_FLOATS)] if sys.argv[2] == "gpu_time" else []),
        ]
        for each in calls:
            each()
        print(json.dumps(timers[sys.argv[2]](calls)), file=sys.stderr)  # NVBench has the other stream.
    else:
        run(check)
