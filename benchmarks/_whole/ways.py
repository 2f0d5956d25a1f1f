"""The ways to write each whole kernel, and their cubins. Needs no GPU."""

import importlib.metadata
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from asv_cuda import Skip
from asv_cuda.measuring.chain import build
from asv_cuda.toolchain import nvcc
from asv_cuda.toolchain.catalogue import Catalogue
from asv_cuda.toolchain.unit import Unit

from .._under_test import provided
from .tasks import TASKS

BLOCK = 256  # as in kernels.cuh
_HERE = Path(__file__).parent
_NEEDED, _FOR_ROWS = {"warp_argmax", "warp_top_k", "block_reduce"}, {"row_top_k", "router"}
_FLASHINFER_TOP_K = "flashinfer/trtllm/fused_moe/RoutingKernelTopK.cuh"


class Way(NamedTuple):
    kernel: str
    steps: str
    """The class that has its cross-lane steps, in one of the headers beside this file."""
    lanes: int = 32
    """How many threads share a row."""
    rows: int = 1
    """How many rows they take, one after another."""
    resident: int = 4
    """The compiler must leave registers for this many times 256 threads on an SM."""
    threads: int = BLOCK

    @property
    def name(self) -> str:
        return "_".join(map(str, self)).replace("<", "_").replace(">", "")

    @property
    def rows_in_block(self) -> int:
        return self.threads // self.lanes * self.rows

    @property
    def definition(self) -> str:
        task = TASKS[self.kernel]
        arguments: list[object] = [self.steps]
        if task.selects:
            arguments += [task.columns, self.lanes, self.rows, self.threads, task.row_type]
        elif task.function == "softmax":
            arguments += [task.columns, self.lanes]
        elif task.function.startswith("row"):
            arguments += [task.columns]
        function = f"{task.function}<{', '.join(map(str, arguments))}>"
        types = f"{task.row_type}, {task.value_type}".replace("BF16", "whole::BF16")
        return f"WHOLE_KERNEL({self.name}, {self.threads}, {self.resident}, {types}, {function})"


def _by_load(*ways: Way) -> dict[tuple[str, str], Way]:
    """A kernel's first way serves for every load, unless a second follows it for a few rows."""
    return {(way.kernel, "full"): way for way in reversed(ways)} | {(way.kernel, "few"): way for way in ways}


# But for cub_plain, these are the fastest that checks/whole_kernels.py finds on Hopper.
# An edit here needs a new version of the series.
WAYS = {
    "tuned": _by_load(
        Way("argmax", "Tuned"),
        Way("block_max", "Tuned", BLOCK),
        Way("softmax", "Tuned"),
        Way("row_argmax", "Tuned"),
        Way("row_max", "Tuned", BLOCK),
        Way("top_8_of_64", "TunedRows", lanes=8, resident=6),
        Way("top_8_of_64", "Tuned", threads=64),
        Way("top_8_of_256", "TunedRows", lanes=8),
        Way("top_8_of_256", "TunedRows", threads=64),
        Way("top_8_of_256_ties", "TunedRows", lanes=8),
        Way("top_8_of_256_ties", "TunedRows", threads=64),
        Way("top_8_of_64_bf16", "TunedRows", lanes=8, rows=2),
        Way("top_8_of_64_bf16", "Tuned", lanes=8, threads=128),
        Way("top_8_of_256_bf16", "TunedRows", lanes=8),
        Way("top_8_of_256_bf16", "Tuned", threads=128),
        Way("softmax_router", "TunedRows", lanes=8),
        Way("softmax_router", "TunedRows", threads=64),
        Way("sigmoid_router", "TunedRows", lanes=8, threads=128),
        Way("sigmoid_router", "TunedRows", threads=128),
    ),
    "flashinfer": _by_load(
        Way("top_8_of_64", "FlashInferPrefilter", rows=4, resident=6),
        Way("top_8_of_64", "FlashInferPrefilter", threads=128),
        Way("top_8_of_256", "FlashInferPrefilter", resident=6),
        Way("top_8_of_256", "FlashInferPrefilter", threads=128),
        Way("top_8_of_256_ties", "FlashInferPrefilter", resident=6),
        Way("top_8_of_256_ties", "FlashInferPrefilter", threads=128),
        Way("top_8_of_64_bf16", "FlashInfer", rows=2, resident=6),
        Way("top_8_of_64_bf16", "FlashInfer"),
        Way("top_8_of_256_bf16", "FlashInfer", rows=4),
        Way("top_8_of_256_bf16", "FlashInfer", threads=128),
        Way("softmax_router", "FlashInfer", rows=4, threads=128),
        Way("softmax_router", "FlashInfer", threads=128),
        Way("sigmoid_router", "FlashInferPrefilter", resident=6),
        Way("sigmoid_router", "FlashInferPrefilter", threads=128),
    ),
    "cub": _by_load(
        Way("argmax", "CubVote"),
        Way("block_max", "CubCommutative", BLOCK),
        Way("block_max", "CubOneBarrier", BLOCK),
        Way("softmax", "CubWarp"),
        Way("row_argmax", "CubVote"),
        Way("row_max", "CubRaking", BLOCK),
        Way("top_8_of_64", "CubSorted", lanes=8, resident=8),
        Way("top_8_of_64", "CubSorted", threads=128),
        Way("top_8_of_256", "CubSorted", resident=8),
        Way("top_8_of_256", "CubSorted", threads=128),
        Way("top_8_of_256_ties", "CubSorted", resident=8),
        Way("top_8_of_256_ties", "CubSorted", threads=128),
        Way("top_8_of_64_bf16", "CubPacked", rows=2, resident=8),
        Way("top_8_of_64_bf16", "CubPacked"),
        Way("top_8_of_256_bf16", "CubPacked", rows=2, resident=8),
        Way("top_8_of_256_bf16", "CubPacked", threads=128),
        Way("softmax_router", "CubPacked", rows=2, resident=8),
        Way("softmax_router", "CubPacked", threads=128),
        Way("sigmoid_router", "CubSorted", lanes=16, resident=6),
        Way("sigmoid_router", "CubSorted", threads=128),
    ),
    # A warp to a row, cub::ArgMax, and BlockReduce's default algorithm.
    "cub_plain": _by_load(
        Way("argmax", "CubPairs"),
        Way("block_max", "CubWarpReductions", BLOCK),
        Way("softmax", "CubWarp"),
        Way("row_argmax", "CubPairs"),
        Way("row_max", "CubWarpReductions", BLOCK),
        *(Way(kernel, "AsFloats<CubScan<CubPairs>>") for kernel, task in TASKS.items() if task.selects),
    ),
}


def ways_of(impl: str) -> dict[tuple[str, str], Way]:
    """By kernel and load. A commit without row_top_k has no routers, and takes a top 8 from registers."""
    if impl != "tuned" or provided("FUNCTIONS", "whole kernels") >= _FOR_ROWS:
        return WAYS[impl]
    earlier = {}
    for case, way in WAYS[impl].items():
        if TASKS[way.kernel].function == "top_8":
            lanes = max(way.lanes, TASKS[way.kernel].columns // 8)
            earlier[case] = way._replace(steps="Tuned", lanes=lanes, rows=1, resident=6)
        elif way.steps == "Tuned":
            earlier[case] = way
    return earlier


def catalogue(impl: str, ways: Collection[Way], arch: str) -> Catalogue:
    """A peer must not touch kernels/, which may be broken or absent."""
    if impl == "tuned":
        if not provided("FUNCTIONS", "whole kernels") >= _NEEDED:
            raise Skip("this commit has no whole kernels")
        source = "tuned_rows.cuh" if any(way.steps == "TunedRows" for way in ways) else "tuned.cuh"
        preamble = Unit(f'#include "{source}"', arch, (_HERE, Path(provided("INCLUDE_DIR", "headers"))))
    elif impl == "flashinfer":  # As FlashInfer builds it. NVRTC cannot compile what its header includes.
        folders = _HERE, _flashinfer_headers()
        preamble = Unit('#include "flashinfer.cuh"', arch, folders, ("-use_fast_math",), has_host_code=True)
    else:
        preamble = Unit('#include "cub.cuh"', arch, (_HERE, build.HEADERS))
    return Catalogue(preamble, {way.name: way.definition for way in ways})


def _flashinfer_headers() -> Path:
    """Found without importing the package, which needs PyTorch."""
    package = next(iter(importlib.metadata.distributions(name="flashinfer-python")), None)
    if not package:
        raise Skip("flashinfer-python is not installed")
    folder = Path(str(package.locate_file("flashinfer/data/include")))
    top_k = folder / _FLASHINFER_TOP_K
    if not top_k.exists() or b"reduceTopKPrefilteredForLane" not in top_k.read_bytes():
        raise Skip(f"flashinfer-python {package.version} lacks the top k of 0.7.8")
    if not nvcc.find():
        raise Skip("FlashInfer's headers need nvcc")
    return folder
