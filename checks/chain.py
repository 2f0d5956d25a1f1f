"""Is a chain's time linear in its steps, with under 1% left over? And how far do its steps overlap?"""

import tempfile
from pathlib import Path
from typing import cast

import numpy as np

from asv_cuda import DeviceFunction
from asv_cuda.measuring import device
from asv_cuda.measuring.chain import reductions
from asv_cuda.measuring.chain.formats import FORMATS
from asv_cuda.measuring.chain.timing import LATENCY_TRIPS, THROUGHPUT_SECONDS, Chain
from benchmarks import _reductions
from benchmarks._reductions import REDUCTIONS, Reduction
from benchmarks.warp_reduce import chain_of

from . import run

SAMPLE = [Reduction("sum", "I32"), Reduction("sum", "F32"), Reduction("min", "F32"), Reduction("sum", "I64")]
MULTIPLES = (1, 2, 3, 4)


def _line(steps: list[int], times: list[float]) -> tuple[float, float]:
    """The intercept as a share of the first time, which is the suite's, and the worst residual."""
    slope, intercept = np.polyfit(steps, times, 1)
    return intercept / times[0], np.abs((slope * np.array(steps) + intercept) / times - 1).max()


def _is_linear() -> bool:
    print("case            throughput: fixed share, worst residual   latency: fixed share, worst residual")
    figures = []
    for case in SAMPLE:
        for impl in ("tuned", "cub"):
            chain = cast(Chain, chain_of(case, impl))
            usual = chain.trips_for(THROUGHPUT_SECONDS)
            trips = [multiple * usual for multiple in MULTIPLES]
            # The least of three sweeps, since one in some tens of launches runs about 1% slow.
            seconds = np.min([[chain.seconds(each) for each in trips] for _ in range(3)], axis=0)
            full = _line([chain.steps(each) for each in trips], seconds.tolist())
            trips = [multiple * LATENCY_TRIPS for multiple in MULTIPLES]
            alone = _line(trips, [chain.cycles(each) for each in trips])
            print(
                f"{case.name + ' ' + impl:16}{full[0]:+23.2%}{full[1]:16.2%}{alone[0]:+23.2%}{alone[1]:16.2%}"
            )
            figures += [*full, *alone]
    return max(map(abs, figures)) < 0.01


def _coupled_latency(case: Reduction, impl: str) -> float:
    header, (cpp_type, call) = _reductions.header(impl), _reductions.step(case, impl)
    with tempfile.TemporaryDirectory() as folder:
        both = Path(folder, "both.cuh")
        both.write_text(f'#include "{header.name}"\n#include "coupled.cuh"\n')
        include = [header.parent, Path(__file__).parent]
        function = DeviceFunction(both, f"coupled({call})", case.dtype, cpp_type=cpp_type, include=include)
        inputs, reference = reductions.inputs(*case), reductions.REFERENCES[case.op]
        return function.checked(reference, inputs=inputs, first_lane_only=impl == "cub").latency()


def _show_overlap() -> None:
    arch = device.arch()
    cases = [
        case
        for case in REDUCTIONS.values()
        if FORMATS[case.dtype].words > 1
        and case.op != "max"
        and not _reductions.why_skipped(case, "cub", arch)
    ]
    print("\ncase        cycles, word by word: CUB, ours, ratio   all words coupled: CUB, ours, ratio")
    for case in cases:
        plain = [chain_of(case, impl).latency() for impl in ("cub", "tuned")]
        coupled = [_coupled_latency(case, impl) for impl in ("cub", "tuned")]
        print(
            f"{case.name:10}", *(f"{cub:26.0f}{ours:6.0f}{cub / ours:7.2f}" for cub, ours in (plain, coupled))
        )


def check() -> bool:
    is_linear = _is_linear()
    _show_overlap()
    return is_linear


if __name__ == "__main__":
    run(check)
