"""The warp reductions that the suite covers, and the timing kernel of each."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from asv_cuda import Skip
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


def compiled(
    case: Reduction, impl: str, arch: str, upcoming: Iterable[tuple[str, str]] = ()
) -> CompiledKernel:
    """`upcoming` has the (impl, arch) that the round will ask for next, for idle cores to compile."""
    if reason := why_skipped(case, impl, arch):
        raise Skip(reason)
    kernel = catalogue(impl, arch).kernel(case.name, (catalogue(*each) for each in upcoming))
    build.require_work(kernel.code, FORMATS[case.dtype].words)
    return kernel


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
    return Path(__file__).with_name("tuned.cuh") if impl == "tuned" else build.HEADERS / f"{impl}_peer.cuh"


def functor(case: Reduction, impl: str) -> str:
    scope = "tuned" if impl == "tuned" else "peer"
    return f"{scope}::Reduce<{scope}::{case.op}, types::{case.dtype}, {case.width}, {build.BLOCK}>"


@functools.cache
def catalogue(impl: str, arch: str) -> Catalogue:
    functors = {
        name: functor(case, impl) for name, case in REDUCTIONS.items() if not why_skipped(case, impl, arch)
    }
    folders = (Path(provided("INCLUDE_DIR", "headers")),) if impl == "tuned" else ()
    return build.catalogue(header(impl), functors, arch, folders)
