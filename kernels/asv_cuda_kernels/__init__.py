"""The code under test, and the lists of what this commit provides.

Today's benchmarks run against every older copy of this package. So a name here keeps its meaning for
good, and importing the package needs no GPU and no other package.
"""

from pathlib import Path

INCLUDE_DIR = Path(__file__).parent

_REAL = ("I8", "I16", "I32", "I64", "I128", "F16", "BF16", "F32", "F64", "F128")
_COMPLEX = ("C32", "CB32", "C64", "C128")

WARP_REDUCE_CASES = frozenset(
    (op, dtype, width)
    for op in ("sum", "min", "max")
    for dtype in (_REAL + _COMPLEX if op == "sum" else _REAL)
    for width in (1, 2, 4, 8, 16, 32)
)
"""Each (operator, type, width) of `asv_cuda::warp_reduce<Op, Width>(value)` in warp_reduce.cuh."""

FUNCTIONS = frozenset({"warp_argmax", "warp_top_k", "block_reduce", "row_top_k", "router"})
"""The other headers, each of which is named for what it computes."""

EMPTY_KERNELS = {0: "empty_0", 3: "empty_3", 16: "empty_16", 64: "empty_64"}
"""The kernels in launch.cu, by their number of arguments."""

MODULES = frozenset({"launcher", "expressions"})
"""The submodules, which import CuPy."""
