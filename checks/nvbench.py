"""Does our time for a timing kernel agree with NVBench's, within 2%? Needs `pip install cuda-bench`."""

import json
import tempfile
from pathlib import Path
from typing import Any, cast

import cupy

from asv_cuda.errors import Problem
from asv_cuda.measuring.chain.timing import THROUGHPUT_SECONDS, Chain
from benchmarks._reductions import Reduction
from benchmarks.warp_reduce import chain_of

from . import run


def check() -> bool:
    try:
        import cuda.bench as nvbench
    except ImportError:
        raise Problem("NVBench is missing. Run `pip install cuda-bench`.") from None
    chain = cast(Chain, chain_of(Reduction("sum", "F32"), "cub"))
    trips = chain.trips_for(THROUGHPUT_SECONDS)
    ours = chain.seconds(trips)
    results = chain.new_results(chain.filling_threads)

    def launch(context: Any) -> None:
        with cupy.cuda.Stream.from_external(context.get_stream()):
            chain.launch(results, trips)

    def cub_sum_f32(state: Any) -> None:
        state.exec(launch)

    nvbench.register(cub_sum_f32)
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        nvbench.run_all_benchmarks(["nvbench", "--devices", "0", "--json", str(report)])
        (state,) = json.loads(report.read_text())["benchmarks"][0]["states"]
    summaries = {summary["tag"]: summary.get("data") for summary in state["summaries"]}
    errors = []
    for kind in ("cold", "batch"):
        theirs = float(summaries[f"nv/{kind}/time/gpu/mean"][0]["value"])
        errors.append(ours / theirs - 1)
        print(f"ours {ours * 1e6:.1f} µs, NVBench {kind} {theirs * 1e6:.1f} µs: {errors[-1]:+.2%}")
    return all(abs(error) <= 0.02 for error in errors)


if __name__ == "__main__":
    run(check)
