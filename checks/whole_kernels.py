"""Does the suite give each whole kernel its fastest way, for us and for each peer? And how far is the limit?

It times each of the suite's ways, and those that differ from it in one respect. The limit is the time of a
kernel that only reads and writes as many bytes. Times are in microseconds.
"""

import functools
import itertools
from pathlib import Path

import numpy as np

from asv_cuda import Skip, check
from asv_cuda.api.traced import quick_gpu_time
from asv_cuda.measuring import device
from asv_cuda.toolchain.catalogue import Catalogue
from benchmarks._whole.tasks import LOADS, TASKS
from benchmarks._whole.timing import Timed
from benchmarks._whole.ways import BLOCK, WAYS, Way, catalogue

from . import run

_AS_FAST, _ROUNDS = 1.03, 3
_MOST_A_LANE = 16
_ARGMAX = ["CubPairs", "CubVote"]
_BLOCK = ["CubWarpReductions", "CubRaking", "CubCommutative"]
_CUB = {"argmax": _ARGMAX, "row_argmax": _ARGMAX, "block_max": [*_BLOCK, "CubOneBarrier"], "row_max": _BLOCK}
_CUB_TOP = ["CubScan<CubPairs>", "CubScan<CubVote>", "CubSorted", "CubMergeSort"]


def other_steps(impl: str, way: Way) -> list[str]:
    task = TASKS[way.kernel]
    if impl == "flashinfer":
        return ["FlashInfer", "FlashInferPrefilter"]
    if impl == "tuned":
        return ["Tuned", "TunedRows"] if task.function == "top_8" else []
    if way.steps == "CubPacked":
        return ["AsFloats<CubSorted>"]
    return _CUB_TOP if task.selects else _CUB.get(task.function, [])


def neighbours(impl: str, way: Way) -> list[Way]:
    task = TASKS[way.kernel]
    choices: dict[str, list[str] | list[int]] = {"steps": other_steps(impl, way)}
    if impl != "flashinfer" and (task.selects or task.function == "softmax"):
        choices["lanes"] = [8, 16, 32]
    if task.selects:
        choices |= {"rows": [1, 2, 4], "resident": [4, 6, 8], "threads": [64, 128, BLOCK]}
    changed = [way._replace(**{name: value}) for name, values in choices.items() for value in values]  # type: ignore[arg-type]
    fits = [
        other for other in changed if other.steps == "TunedRows" or task.columns <= _MOST_A_LANE * other.lanes
    ]
    return list(dict.fromkeys([way, *(fits if "lanes" in choices else changed)]))


def limit(read: int, written: int) -> float:
    """The best of several launch shapes."""
    source, target = device.filled(read, np.uint8, 0xFF), device.filled(-(-written // 16) * 16, np.uint8)
    times = []
    for loads, threads in itertools.product((1, 2, 4, 8), (64, 256, 512)):
        if read % (in_block := 16 * loads * threads) == 0:
            kernel = device.kernel(Path(__file__).with_name("traffic.cu"), f"traffic_{loads}")
            arguments = source, target, np.uint32(target.size // 16)
            launch = functools.partial(kernel, (read // in_block,), (threads,), arguments)
            times.append(quick_gpu_time(launch, lambda: check(target[-16:], 0xFF)).seconds)
    return min(times)


def catalogues() -> dict[str, Catalogue]:
    found = {}
    for impl in ("tuned", "flashinfer", "cub"):
        ways = [other for way in WAYS[impl].values() for other in neighbours(impl, way)]
        try:
            found[impl] = catalogue(impl, ways, device.arch())
        except Skip as reason:
            print(f"Without {impl}: {reason}.")
    return found


def holds() -> bool:
    compiled, faster = catalogues(), []
    print(f"{'':24}", *(f"{title:>10}" for title in ("limit", *compiled)))
    for load, (kernel, task) in itertools.product(LOADS, TASKS.items()):
        cells = []
        for impl, kernels in compiled.items():
            if not (chosen := WAYS[impl].get((kernel, load))):
                cells.append("")
                continue
            timed = {
                way: Timed.of_kernel(task, task.rows[load], way, kernels.kernel(way.name, compiled.values()))
                for way in neighbours(impl, chosen)
            }
            rounds = [[case.seconds() for case in timed.values()] for _ in range(_ROUNDS)]
            seconds = dict(zip(timed, np.median(rounds, axis=0), strict=True))
            moved_bytes = timed[chosen].moved_bytes
            cells.append(f"{1e6 * seconds[chosen]:.2f}")
            faster += [
                f"For {load}, {way.name} takes {1e6 * time:.2f}, and {chosen.name} {cells[-1]}."
                for way, time in seconds.items()
                if _AS_FAST * time < seconds[chosen]
            ]
        cells.insert(0, f"{1e6 * limit(*moved_bytes):.2f}")
        print(f"{kernel:19}{load:5}", *(f"{cell:>10}" for cell in cells), flush=True)
    print(*faster, sep="\n")
    return not faster


if __name__ == "__main__":
    run(holds)
