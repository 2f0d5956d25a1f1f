"""What bounds a whole kernel with the GPU full? Usage: python -m checks.whole_counters [KERNEL...]

It prints Nsight Compute's counters for our way and for FlashInfer's, with the rows in L2 as in the suite.
"""

import itertools
import sys

from cupy.cuda import runtime

from asv_cuda import Skip, processes
from asv_cuda.errors import Problem
from asv_cuda.explain import nsight
from benchmarks._whole.tasks import TASKS
from benchmarks.whole_kernels import timed

from . import run

_LAUNCH = "--launch"
_METRICS = [
    "sm__cycles_active.avg",
    "smsp__inst_executed.avg",
    "smsp__issue_active.avg.pct_of_peak_sustained_active",
    "sm__inst_executed_pipe_alu.avg.pct_of_peak_sustained_active",
    "l1tex__m_xbar2l1tex_read_bytes.avg",
    "l1tex__m_xbar2l1tex_read_bytes.avg.pct_of_peak_sustained_active",
    "dram__bytes_read.sum",
    *(
        f"smsp__average_warps_issue_stalled_{stall}_per_issue_active.ratio"
        for stall in ("long_scoreboard", "short_scoreboard", "math_pipe_throttle", "not_selected", "wait")
    ),
]


def _launch(kernels: list[str]) -> None:
    """Each way runs once to fill L2, and once to be counted."""
    for kernel, impl in itertools.product(kernels, ("tuned", "flashinfer")):
        try:
            launch = timed(kernel, "full", impl).call
        except Skip as reason:
            print(f"Without {impl}: {reason}.")
            continue
        launch()
        runtime.profilerStart()
        launch()
        runtime.profilerStop()


def print_counters() -> bool:
    kernels = sys.argv[1:] or ["top_8_of_256_ties"]
    if unknown := [kernel for kernel in kernels if kernel not in TASKS]:
        raise Problem(f"There is no whole kernel {unknown[0]}. Choose from: {', '.join(TASKS)}.")
    if not nsight.path():
        raise Skip("This needs Nsight Compute's ncu.")
    # To replay only the kernel, ncu would first save all memory, and so push the rows out of L2.
    options = ["--replay-mode", "application", "--cache-control", "none", "--profile-from-start", "off"]
    options += ["--metrics", ",".join(_METRICS)]
    program = sys.executable, "-m", "checks.whole_counters", _LAUNCH, *kernels
    counted = processes.run([*nsight.base_command(), *options, *program], what="ncu", deadline=300)
    print(counted.stdout, counted.stderr, sep="")
    return counted.returncode == 0


if __name__ == "__main__":
    if sys.argv[1:2] == [_LAUNCH]:
        _launch(sys.argv[2:])
    else:
        run(print_counters, opens_gpu=False)
