"""The timed loops hold what they should, on architectures that need not be present."""

import re
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from asv_cuda import DeviceFunction
from asv_cuda.errors import CompileError, WrongResult
from asv_cuda.measuring.chain import build
from asv_cuda.measuring.chain.formats import FORMATS
from asv_cuda.toolchain import catalogue, host_c, sass
from asv_cuda.toolchain.unit import Unit, capability
from benchmarks._reductions import DTYPES, IMPLS, OPS, REDUCTIONS, Function, Reduction, why_skipped
from benchmarks._whole import ways
from projects import ROOT, expect, run

pytestmark = pytest.mark.xdist_group("compiling")  # Two workers would compile the same units.

ARCHS = ["sm_75", "sm_80", "sm_90", "sm_100a"]
COMPLEX = ["C32", "CB32", "C64", "C128"]
# SHFL, REDUX and MMA in one full-warp sum. Hopper's F64 and C128 hold a rolled loop for infinities too.
SUMS = {"I64": (0, 2, 2), "I128": (0, 5, 0), "F16": (0, 0, 2), "BF16": (0, 0, 2), "C32": (1, 0, 2)}
SUMS |= {"CB32": (1, 0, 2), "F32": (5, 0, 0), "F64": (10, 0, 0), "F128": (20, 0, 0)}
HOPPER_SUMS = {"F64": (4 + 2, 0, 1), "C128": (2 + 4, 0, 2)}


def tree(case):
    return (case.width.bit_length() - 1) * FORMATS[case.dtype].words, 0, 0


def ours(case, arch):
    words = FORMATS[case.dtype].words
    if arch == "sm_90" and case.op == "sum" and case.dtype in HOPPER_SUMS:
        return HOPPER_SUMS[case.dtype]
    if case.dtype in ("C64", "C128"):
        return 3 * words, 0, 0
    if arch == "sm_75" and case.dtype == "CB32":  # summed as two floats
        return 10, 0, 0
    if arch == "sm_75" or case.width < 32:
        return tree(case)
    return SUMS.get(case.dtype, (0, 1, 0)) if case.op == "sum" else (0, words, 0)


def cross_lane(code):
    """The timed instructions that move data between lanes, with every kind of matrix product as MMA."""
    counts = dict.fromkeys(("SHFL", "REDUX", "MMA"), 0)
    for opcode, count in code.timed.items():
        for kind in counts:
            if opcode.endswith(kind):
                counts[kind] += count
    return counts


def a_step(code):
    return tuple(count / build.UNROLL for count in cross_lane(code).values())


def cases(impl, arch):
    return [case for case in REDUCTIONS.values() if not why_skipped(case, impl, arch)]


@pytest.mark.parametrize("arch", ARCHS)
def test_ours_hold_the_expected_opcodes_and_do_not_spill(arch):
    codes = {case: Function(case, "tuned").machine_code(arch) for case in cases("tuned", arch)}
    assert {case: a_step(code) for case, code in codes.items()} == {case: ours(case, arch) for case in codes}
    assert not [case for case, code in codes.items() if code.spills]


@pytest.mark.parametrize("impl", ["cub", "cg"])
def test_the_peers_hold_the_expected_opcodes(impl, monkeypatch):
    monkeypatch.setattr(catalogue, "_KERNELS_PER_UNIT", len(REDUCTIONS))  # Each unit parses CCCL for seconds.
    for case in cases(impl, "sm_90"):
        code = Function(case, impl).machine_code("sm_90")
        shuffles, reduxes, products = a_step(code)
        if case.dtype in ("I8", "I16", "I32") and not (impl == "cg" and case.width == 8):
            # A part warp's check for divergence may add one outside the steps.
            assert (shuffles, int(reduxes), products) == (0, 1, 0), case
        else:
            assert (shuffles, int(reduxes), products) == tree(case), case


@pytest.mark.parametrize("dtype", ["F32", "F64"])
def test_cubs_float_minimum_has_no_branches_as_under_nvcc(dtype):
    assert Function(Reduction("min", dtype), "cub").machine_code("sm_90").timed["BRA"] <= 2


@pytest.mark.parametrize("arch", ARCHS)
def test_the_exact_skips(arch):
    everything = {(op, dtype, impl) for op in OPS for dtype in DTYPES for impl in IMPLS}
    expected = {(op, dtype, impl) for op in ("min", "max") for dtype in COMPLEX for impl in IMPLS}
    expected |= {(op, dtype, "cg") for op in OPS for dtype in ("I128", "F128", "CB32")}
    if capability(arch) < 100:
        expected |= {(op, "F128", impl) for op in OPS for impl in IMPLS}
    assert {case for case in everything if why_skipped(Reduction(*case[:2]), case[2], arch)} == expected
    assert len(everything) == 126


@pytest.mark.parametrize("body", ["return x;", "return 7;", "return x + 0;", "int y = x * 3; return 1;"])
def test_a_function_that_the_compiler_removes_is_refused(tmp_path, body):
    def code(body):
        (tmp_path / "chain.cuh").write_text(f"__device__ int f(int x) {{ {body} }}")  # a name of ours too
        return DeviceFunction(tmp_path / "chain.cuh", "f(x)", "I32").machine_code("sm_90")

    assert code("return x * x;").timed["IMAD"] >= build.UNROLL
    with pytest.raises(WrongResult, match="compiler removed"):
        code(body)


@pytest.mark.parametrize("arch", ["sm_75", "sm_90", ARCHS[0]])
def test_every_probe_compiles_and_each_walk_is_unrolled_whole(arch):
    sources = [*ROOT.glob("src/**/*.cu"), *ROOT.glob("kernels/**/*.cu"), ROOT / "examples/total.cu"]
    folders = (ROOT / "kernels/asv_cuda_kernels",)
    cubins = [Unit(f'#include "{path.name}"', arch, (path.parent, *folders)).cubin() for path in sources]
    sass.summaries(map(Path.read_bytes, cubins))  # In one run of nvdisasm.
    kernels = {name: code for cubin in cubins for name, code in sass.kernels(cubin).items()}
    assert kernels["follow_cached"].timed["LDG"] == kernels["follow_shared"].timed["LDS"] == 32
    assert not any("CALL" in kernels[name].timed for name in kernels)
    assert {"total", "empty_64", "control_64", "play"} <= set(kernels)


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_a_type_that_the_header_does_not_list_takes_shuffles_or_is_refused(arch):
    folders = ROOT / "kernels/asv_cuda_kernels", ROOT / "tests/gpu"
    opcodes = sass.kernels(Unit('#include "other_types.cu"', arch, folders).cubin())["others"].opcodes
    assert ("REDUX" in opcodes, opcodes["SHFL"] > 15) == (False, True)


REFUSALS = {
    "warp_reduce<Sum>(Level())": "needs an operator+",
    "warp_reduce<Sum>(Tagged())": "needs an operator+",
    "warp_reduce<Min>(Affine())": "needs an operator+",
    "warp_reduce<Max>(float4())": "needs an operator+",
    "warp_reduce<Min>(float2())": "complex numbers have no minimum",
    "warp_reduce<Sum, 3>(1)": "the width must be",
    "warp_reduce<Level>(1)": "take two values and return one",
    "warp_reduce(1, Join())": "take two values and return one",
    "warp_reduce(1, [](int, int) {})": "take two values and return one",
    "warp_reduce<Keep>(Counted())": "trivially copyable",
    "warp_reduce<Sum>(true)": "cast them to int",
    "warp_reduce<Keep>(Fixed{1})": "and assignable",
    'warp_argmax("row")': "would compare addresses",
    'warp_top_k<2>(+"row")': "not a pointer or a container",
    "warp_argmax(Affine())": "needs an operator+",
    "warp_argmin(double2())": "complex numbers have no minimum",
    "warp_argmax(1, 2.0f)": "the index must be an integer",
    "warp_top_k<4>(Affine())": "needs an operator+",
    "warp_top_k<9, 8>(1)": "K must be from 1 to the width",
    "warp_top_k<0>(1)": "K must be from 1 to the width",
    'row_top_k<2, 64>(+"row")': "must be of float",
    "softmax_router<8, 100>((float*)8)": "a multiple of the width",
    "sigmoid_router<8, 96, 3, 1>((float*)8, nullptr)": "must divide the width",
    "sigmoid_router<8, 32, 8, 1>((float*)8, nullptr)": "must hold K experts",
    "block_reduce<Min>(float4())": "needs an operator+",
    "block_reduce<Sum, 16>(1)": "32 to 1,024 threads",
    "block_reduce(Counted(), Keep())": "trivially copyable",
}
COUNTED = """
struct Counted { Counted() = default; __device__ Counted(const Counted&); };
struct Fixed { const int key; };
struct Keep { template <class T> __device__ T operator()(T, T); };
"""


def test_what_cannot_be_reduced_is_refused_with_one_message():
    folders = ROOT / "kernels/asv_cuda_kernels", ROOT / "tests/gpu"
    for call, message in REFUSALS.items():
        source = (
            f'#include "other_types.cu"\n#include "router.cuh"\n{COUNTED}\n__global__ void k() {{ {call}; }}'
        )
        with pytest.raises(CompileError, match=re.escape(message)) as refusal:
            Unit(source, "sm_90", folders).cubin()
        assert str(refusal.value).count("error:") == 1, refusal.value


def test_the_complex_classes_of_cupy_and_cccl_are_summed():
    folders = ROOT / "kernels/asv_cuda_kernels", Path(find_spec("cupy").origin).parent / "_core/include"
    for header, cpp_type in (
        ("cupy/complex.cuh", "complex<float>"),
        ("cuda/std/complex", "cuda::std::complex<__half>"),
    ):
        kernel = (
            f'extern "C" __global__ void k({cpp_type}* p) {{ p += threadIdx.x; *p = warp_reduce<Sum>(*p); }}'
        )
        source = f'#include "warp_reduce.cuh"\n#include <{header}>\nusing namespace asv_cuda;\n{kernel}'
        assert sass.kernels(Unit(source, "sm_90", folders).cubin())["k"].opcodes["SHFL"] >= 5


@pytest.mark.needs("cc")
def test_the_c_loops_build():
    assert host_c.library(ROOT / "src/asv_cuda/measuring/launch/native.c").batch
    assert host_c.library(ROOT / "src/asv_cuda/measuring/memory/host_player.c").answer


@pytest.mark.needs("nvcc")
@pytest.mark.parametrize(("example", "copied"), [("total", "warp_reduce.cuh"), ("router", "*.cuh")])
def test_the_headers_are_usable_from_nvcc_once_copied(tmp_path, example, copied):
    for header in ROOT.glob(f"kernels/asv_cuda_kernels/{copied}"):
        shutil.copy(header, tmp_path)
    options = "-arch=sm_90", "-Werror=all-warnings", "-I.", "-cubin"
    expect(run(["nvcc", *options, ROOT / f"examples/{example}.cu"], tmp_path), 0)
    assert sass.kernels(tmp_path / f"{example}.cubin")


def test_our_whole_kernels_do_not_spill():
    compiled = ways.catalogue("tuned", ours := ways.WAYS["tuned"].values(), "sm_90")
    assert not [way for way in ours if compiled.kernel(way.name).code.spills]
