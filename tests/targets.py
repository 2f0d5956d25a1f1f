"""The headers on every target of whichever NVRTC is installed."""

import functools
from concurrent.futures import ThreadPoolExecutor

import asv_cuda_kernels
from asv_cuda.measuring.chain.formats import FORMATS
from asv_cuda.toolchain import disassembly, elf, nvrtc, sass
from asv_cuda.toolchain.unit import Unit, capability, has_float128

# Every branch that the header takes by target, and the shuffles behind them all.
CASES = [("Sum", dtype) for dtype in ("I64", "F16", "BF16", "C32", "CB32", "F64", "C128")]
CASES += [("Min", "F32"), ("Max", "F16"), ("Min", "BF16"), ("Max", "F64"), ("Min", "F128")]
OTHERS = """
#include "block_reduce.cuh"
#include "router.cuh"
template <class T> __global__ void others(T* x) {
  using namespace asv_cuda;
  x[threadIdx.x] = block_reduce<Max, 64>(warp_argmin(warp_top_k<2>(x[threadIdx.x]).value).value);
}
__global__ void routers(const __nv_bfloat16* x, const __half* y, int* out) {
  *out = asv_cuda::softmax_router<1, 16, 1>(x).expert + asv_cuda::softmax_router<1, 16, 1>(y).expert;
}"""
AS_IN_PYTORCH = tuple(
    f"-D__CUDA_NO_{what}__"
    for what in ("HALF_OPERATORS", "HALF_CONVERSIONS", "HALF2_OPERATORS", "BFLOAT16_CONVERSIONS")
)
FULL_RATE, GEFORCE = {80, 90, 100, 103}, {86, 89, 120}
# Where a sum takes mma, and its SHFL, REDUX and MMA there and elsewhere.
SUMS = {
    "I64": (FULL_RATE - {103} | GEFORCE, (0, 2, 2), (0, 3, 0)),
    "F16": (FULL_RATE | GEFORCE, (0, 0, 2), (5, 0, 0)),
    "BF16": (FULL_RATE, (0, 0, 2), (5, 0, 0)),
    "C32": (FULL_RATE, (1, 0, 2), (5, 0, 0)),
    "CB32": (FULL_RATE, (1, 0, 2), (6, 0, 0)),
}


def every_target():
    """An `a` variant exists from sm_90, and an `f` one from sm_100."""
    first = {"": 0, "a": 90, "f": 100}
    return [f"sm_{each}{kind}" for each in nvrtc.architectures() for kind in first if each >= first[kind]]


def cubin(target):
    kernels = [
        f'extern "C" __global__ void {op}_{dtype}({FORMATS[dtype].cpp_type}* x) '
        f"{{ x[threadIdx.x] = asv_cuda::warp_reduce<asv_cuda::{op}>(x[threadIdx.x]); }}"
        for op, dtype in CASES
        if dtype != "F128" or has_float128(target)
    ]
    widest = "__float128" if has_float128(target) else "__nv_bfloat16"
    others = [f"template __global__ void others({each}*);" for each in ("float", widest)]
    source = "\n".join([OTHERS, *others, *kernels])
    return Unit(source, target, (asv_cuda_kernels.INCLUDE_DIR,), AS_IN_PYTORCH).cubin()


def check(target, kernels):
    """Compare the SHFL, REDUX and MMA of each sum with the path that the manual gives."""
    number = capability(target)
    for dtype, (has_mma, by_mma, otherwise) in SUMS.items():
        opcodes = kernels[f"Sum_{dtype}"].opcodes
        kinds = ("SHFL", "REDUX", "MMA")
        found = tuple(sum(count for name, count in opcodes.items() if name.endswith(kind)) for kind in kinds)
        assert found == (by_mma if number in has_mma else otherwise), (target, dtype, found)


def with_float_redux(cubins, number):
    """Those of the targets of that capability."""
    functions = [
        (target, function.text)
        for target, path in cubins.items()
        if capability(target) == number
        for function in elf.Cubin(path.read_bytes()).functions().values()
    ]
    codes = disassembly.disassembled(number, [text for _, text in functions])
    return {
        target
        for (target, _), code in zip(functions, codes, strict=True)
        if any("REDUX.MIN.F32" in step.opcode + step.modifiers for step in code)
    }


def check_all():
    with ThreadPoolExecutor(2) as pool:
        cubins = dict(zip(every_target(), pool.map(cubin, every_target()), strict=True))
        # The older ones have only shuffles. The variants of a target share one run of nvdisasm.
        cubins = {target: path for target, path in cubins.items() if capability(target) >= 80}
        sass.summaries(path.read_bytes() for path in cubins.values())
        found = pool.map(functools.partial(with_float_redux, cubins), set(map(capability, cubins)))
        assert set().union(*found) == cubins.keys() & {"sm_100a", "sm_100f", "sm_103a", "sm_103f"}
    for target, path in cubins.items():
        check(target, sass.kernels(path))
    return every_target()
