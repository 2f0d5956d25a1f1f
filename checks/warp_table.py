"""Print the warp-reduce table, of which docs/figures.md has some rows, from a Hopper result.

The result must be of today's kernels. It needs no GPU.

python -m checks.warp_table RESULT.json [SMS]
"""

import itertools
import json
import re
import statistics
import sys
from collections import Counter
from pathlib import Path

from asv_cuda.measuring.chain.build import UNROLL
from asv_cuda.store import provenance
from asv_cuda.toolchain import disassembly
from benchmarks._reductions import REDUCTIONS, Reduction, catalogue, why_skipped

# The least cycles of a Hopper SM for one instruction: of any kind, and of the kinds with a pipe of their own.
ANY, PIPES = 0.25, {"SHFL": 1, "REDUX": 2, "DMMA": 4}


def limit(case: Reduction) -> float:
    """SM cycles a step, from the instructions that run. A forward branch skips a path for rare inputs."""
    kernel = catalogue("tuned", "sm_90").kernel(case.name)
    timed = disassembly.listing(kernel.cubin).partition(f".text.{kernel.name}:")[2].split("SR_CLOCKLO")[1]
    run = re.sub(r"BRA `\((\S+)\) ;.*?\n\1:", "BRA ;", timed, flags=re.DOTALL)
    opcodes = Counter(disassembly.opcodes(run))
    return max(ANY * opcodes.total(), *(cost * opcodes[pipe] for pipe, cost in PIPES.items())) / UNROLL


def series(path: Path, method: str) -> dict[tuple[Reduction, str], float]:
    found = {}
    for name in ("WarpReduce", "NarrowReduce"):
        values, params, *_ = json.loads(path.read_text())["results"][f"warp_reduce.{name}.track_{method}"]
        for value, texts in zip(values, itertools.product(*params), strict=True):
            op, dtype, *width, impl = (text.strip("'") for text in texts)
            found[Reduction(op, dtype, *map(int, width)), impl] = value
    return found


def main(path: Path, sms: int) -> None:
    rate = sms * provenance.read(path.with_suffix(provenance.SUFFIX))[-1]["processes"][0]["clock_hz"]
    seconds, cycles = series(path, "throughput"), series(path, "latency")
    print("| case | CUB, ps | ours, ps | gain | ours / limit | CUB, cycles | ours, cycles | gain |")
    print("|---" + "|--:" * 7 + "|")
    gains = {}
    for case in REDUCTIONS.values():
        if not why_skipped(case, "tuned", "sm_90"):
            cub, ours = (case, "cub"), (case, "tuned")
            gains[case] = seconds[cub] / seconds[ours], cycles[cub] / cycles[ours]
            print(
                f"| {case.name.replace('_width', ', width ').replace('_', ' ')} "
                f"| {seconds[cub] * 1e12:.1f} | {seconds[ours] * 1e12:.1f} | {gains[case][0]:.2f} "
                f"| {seconds[ours] * rate / limit(case):.2f} "
                f"| {cycles[cub]:.0f} | {cycles[ours]:.0f} | {gains[case][1]:.2f} |"
            )
    for left_out in (("I8", "I16", "I32"), ("I8", "I16", "I32", "I128")):
        chosen = [gain for case, gain in gains.items() if case.width == 32 and case.dtype not in left_out]
        throughput, latency = map(statistics.geometric_mean, zip(*chosen, strict=True))
        print(
            f"\nFull warp without {', '.join(left_out)}: throughput {throughput:.2f}, latency {latency:.2f}"
        )


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(Path(sys.argv[1]), int([*sys.argv, "132"][2]))
