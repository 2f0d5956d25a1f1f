"""The warp reductions that the suite covers, and the timing kernel of each."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from asv_cuda import DeviceFunction, Skip
from asv_cuda.measuring.chain import build
from asv_cuda.measuring.chain.formats import FORMATS
from asv_cuda.toolchain.catalogue import Catalogue, CompiledKernel
from asv_cuda.toolchain.unit import has_float128

from ._under_test import provided

OPS = ["sum", "min", "max"]
DTYPES = list(FORMATS)
IMPLS = ["tuned", "cub", "cg"]
NARROW_DTYPES = ["I32", "F32"]
NARROW_WIDTHS = [16, 8]


class Reduction(NamedTuple):
    op: str
    dtype: str
    width: int = 32

    @property
    def name(self) -> str:
        return f"{self.op}_{self.dtype}" + ("" if self.width == 32 else f"_width{self.width}")

    @property
    def is_defined(self) -> bool:
        return self.op == "sum" or FORMATS[self.dtype].components == 1


_FULL = [Reduction(op, dtype) for op in OPS for dtype in DTYPES]
_NARROW = [Reduction(op, dtype, width) for op in OPS for dtype in NARROW_DTYPES for width in NARROW_WIDTHS]
REDUCTIONS = {each.name: each for each in _FULL + _NARROW if each.is_defined}


class Function(DeviceFunction):
    """One reduction. It is compiled with the others of its `impl`, since a unit with CUB takes seconds.

    `upcoming` has the (impl, arch) that the round will ask for next, for idle cores to compile.
    """

    def __init__(self, case: Reduction, impl: str, upcoming: Iterable[tuple[str, str]] = ()) -> None:
        self.case, self.impl, self.upcoming = case, impl, upcoming
        cpp_type, call = step(case, impl)
        super().__init__(header(impl), call, case.dtype, cpp_type=cpp_type)

    def _compiled(self, arch: str) -> CompiledKernel:
        if reason := why_skipped(self.case, self.impl, arch):
            raise Skip(reason)
        return catalogue(self.impl, arch).kernel(self.case.name, (catalogue(*each) for each in self.upcoming))


def why_skipped(case: Reduction, impl: str, arch: str) -> str | None:
    if not case.is_defined:
        return "complex numbers have no minimum or maximum"
    if case.dtype == "F128" and not has_float128(arch):
        return "F128 needs sm_100 or newer"
    if impl == "cg" and case.dtype in ("I128", "F128", "CB32"):
        return "cooperative groups cannot shuffle that type"
    if impl == "tuned" and case not in provided("WARP_REDUCE_CASES", "warp reductions"):
        return "this commit does not list that reduction"
    return None


def header(impl: str) -> Path:
    """A peer's case must not touch kernels/, which may be broken or absent."""
    if impl == "tuned":
        return Path(provided("INCLUDE_DIR", "warp reductions"), "warp_reduce.cuh")
    return build.HEADERS / f"{impl}_peer.cuh"


def step(case: Reduction, impl: str) -> build.Step:
    if impl == "tuned":
        call = f"asv_cuda::warp_reduce<asv_cuda::{case.op.title()}, {case.width}>(x)"
        return build.Step(FORMATS[case.dtype].cpp_type, call)
    cpp_type = f"types::{case.dtype}"
    return build.Step(cpp_type, f"peer::reduce<peer::{case.op}, {case.width}, {build.BLOCK}>(x)")


@functools.cache
def catalogue(impl: str, arch: str) -> Catalogue:
    steps = {name: step(case, impl) for name, case in REDUCTIONS.items() if not why_skipped(case, impl, arch)}
    return build.catalogue(header(impl), steps, arch)
