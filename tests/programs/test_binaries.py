"""`--build` and `--binaries`, with the real nvcc."""

import json
import re
import subprocess
from importlib.util import find_spec
from pathlib import Path

import pytest

from asv_cuda import Kernel
from asv_cuda.errors import CompileError
from asv_cuda.toolchain import elf, fatbin, headers, names, occupancy, sass, tools
from asv_cuda.toolchain.unit import Unit
from projects import Project, expect, run

needs_nvcc = pytest.mark.needs("nvcc", "make")
SOURCE = """
namespace {
__global__ void hidden(float* p) { *p *= 1.5f; }
}
template <int N> __global__ void wide(float* p) {
  float kept[N];
  for (int i = 0; i < N; ++i) kept[i] = p[i * 32 + threadIdx.x];
  __syncthreads();
  for (int i = 0; i < N; ++i) p[i] = kept[N - 1 - i];
}
static __global__ void tile(float* p) {
  __shared__ float s[64];
  s[threadIdx.x] = *p, __syncthreads(), *p = s[1];
}
extern "C" __global__ void look(float* p, int i) { *p = p[i]; }
void* used[] = {(void*)hidden, (void*)wide<4>, (void*)tile};
"""
MAKEFILE = (
    "k.o: k.cu\n\tnvcc -c -gencode arch=compute_80,code=sm_80 -gencode arch=compute_90a,code=sm_90a k.cu\n"
)
OPTIONS = "--build", "make", "--binaries", "*.o"


@pytest.fixture
def made(repository):
    repository.write("k.cu", SOURCE)
    (repository.path / "Makefile").write_text(MAKEFILE)
    repository.commit()
    return repository.branch()


@needs_nvcc
def test_only_what_costs_time_fails_and_names_are_stable(made):
    made.edit("k.cu", "namespace {", "\n// moved\nint first;\nnamespace {")
    made.edit("k.cu", "*p = p[i];", "*p = p[i] * p[2 * i] + p[3 * i] * p[5 * i] + p[7 * i];")
    made.commit()
    report = made.gate(*OPTIONS)
    assert {each["status"] for each in report["cases"] if each["limit"] is not None} == {"unchanged"}
    assert [line.startswith("look sm_") and "global loads 1 → 5" in line for line in report["kernels"]] == [
        True,
        True,
    ]
    assert report["untimed"]["kernels"] == ["look"]

    made.edit("k.cu", "1.5f", "1.1")
    made.edit("k.cu", "s[64]", "s[9000]")
    made.edit("k.cu", "*p = p[i] *", "float a[99] = {}; a[i] = *p; *p = a[i / 2] *")
    made.edit(
        "k.cu",
        "void wide(float* p) {\n",
        "void wide(float* p, int) {\n  constexpr int M = 20 * N;\n#define N M\n",
    )
    made.edit(
        "k.cu", "  for (int i = 0; i < N; ++i) p[i]", "#pragma unroll\n  for (int i = 0; i < N; ++i) p[i]"
    )
    made.edit(
        "k.cu", "  for (int i = 0; i < N; ++i) kept", "#pragma unroll\n  for (int i = 0; i < N; ++i) kept"
    )
    made.commit()
    costs = {"uses_fp64": ["hidden"], "local_memory": ["look"]}
    report = made.gate(*OPTIONS, status=1)
    fallen = [
        case["case"] for case in report["cases"] if "occupancy" in case["case"] and case["status"] == "slower"
    ]
    assert sorted(name.split("'")[1] for name in fallen) == ["tile", "tile", "wide<4>", "wide<4>"]
    assert set(report["blamed"]) == {
        f"binaries.k_o.track_{cost}('{kernel}', '{arch}')"
        for cost, kernels in costs.items()
        for kernel in kernels
        for arch in ("sm_80", "sm_90")
    }
    assert made.git("status", "--porcelain", "--ignored") == ""


@needs_nvcc
def test_a_broken_build_a_lost_architecture_and_a_glob_with_no_kernel_never_pass(made):
    made.edit("Makefile", "nvcc -c", "nvcc -fatbin -o k.o")  # The host's code would double each build.
    made.commit()
    made.git("branch", "--force", "main")
    made.edit("Makefile", "-gencode arch=compute_80,code=sm_80 ", "")
    made.commit()
    assert made.gate(*OPTIONS, status=1)["blamed"] == ["binaries.track_kernels('sm_80')"]
    made.edit("k.cu", "1.5f", "typo")
    made.commit()
    noisy = "--build", "make || { seq 500; false; }", "--binaries", "*.o"
    assert 'k.cu(3): error: identifier "typo" is undefined' in made.gate(*noisy, status=1)["output"]
    made.git("reset", "--hard", "HEAD^")
    for glob, cause in {
        "*.so": "No file matches",
        "Makefile": "files that nvcc makes",
        "/usr/*": "repository's root",
    }.items():
        assert cause in made.gate("--build", "make", "--binaries", glob, status=2)["output"]


@needs_nvcc
def test_init_saves_the_options_for_a_library_and_they_need_no_gpu(made):
    (made.path / "Makefile").write_text(MAKEFILE.replace("k.o:", "libk.a:") + "\tar r libk.a k.o\n")
    assert "It times nothing" in made.cli("init")
    commit = made.commit()
    made.asv("run", "HEAD^!")
    assert made.result(commit, "binaries.libk_a.track_occupancy") == [64] * 8
    made.edit("k.cu", "1.5f", "typo")
    broken = made.commit()
    assert "typo" in made.asv("run", "HEAD~2..HEAD", "--skip-existing", status=2)
    assert not any(made.result(broken, "binaries.libk_a.track_occupancy") or ())


def test_variants_in_a_compile_cache_are_one_kernel(repository, tmp_path):
    for name, factor in {"a": "2.f", "b": "float(d)", "c": "d"}.items():
        cubin = Unit(
            f'extern "C" __global__ void k(float* p, double d) {{ *p *= {factor}; }}', "sm_90"
        ).cubin()
        (tmp_path / name).write_bytes(b"0" * 40 * (name == "b") + cubin.read_bytes())
    copy = "for to in $TRITON_CACHE_DIR $TORCHINDUCTOR_CACHE_DIR; do mkdir -p $to; cp $(cat list) $to; done"
    build = "--build", copy, "--binaries", "jit"
    repository.write("list", f"{tmp_path}/a")
    repository.commit()
    repository.branch()
    for added, blamed in {"b": [], "c": ["binaries.jit.track_uses_fp64('k', 'sm_90')"]}.items():
        repository.write("list", f"{tmp_path}/a {tmp_path}/{added}")
        repository.commit()
        assert repository.gate(*build, status=len(blamed))["blamed"] == blamed


@needs_nvcc
@pytest.mark.parametrize(
    "options", [["-arch=sm_75"], ["-arch=sm_100f", "-Xfatbin=-compress-all"], ["-arch=sm_90", "-rdc=true"]]
)
def test_the_tables_agree_with_cuobjdump(tmp_path, options):
    helper = "__device__ __noinline__ float slow(float x) { return x * 1.1; }\n"
    local = "float a[999]; for (int j = 0; j < i; ++j) a[int(p[j])] = j; *p = slow(a[i / 2]);"
    (tmp_path / "k.cu").write_text(helper + SOURCE.replace("*p = p[i];", local))
    expect(run(["nvcc", "-c", *options, "k.cu"], tmp_path), 0)
    (content,) = fatbin.cubins(tmp_path / "k.o")
    (tmp_path / "k.cubin").write_bytes(content)
    cubin, codes = elf.Cubin(content), sass.kernels(tmp_path / "k.cubin")
    assert cubin.capability == int(options[0].removeprefix("-arch=sm_").rstrip("f"))
    assert sorted(names.stable(codes).values()) == ["hidden", "look", "tile", "wide<4>"]
    assert (codes["look"].fp64 > 0, codes["look"].local_bytes >= 3996) == (True, True)
    assert sorted(each.shared_bytes for each in cubin.kernels().values()) == [0, 0, 0, 256]
    listed = subprocess.check_output([tools.required("cuobjdump"), "-res-usage", tmp_path / "k.o"], text=True)
    for name, each in cubin.kernels().items() if "-rdc=true" not in options else ():
        assert f"{name}:\n  REG:{each.registers} STACK:{each.local_bytes} " in listed


@pytest.mark.needs("c++")
def test_occupancy_is_that_of_the_runtimes_own_calculator(tmp_path):
    expect(run(["c++", f"-I{headers.folders()[1]}", Path(__file__).with_name("occupancy.cpp")], tmp_path), 0)
    cases = [
        (sm, registers, shared, threads)
        for sm in occupancy.SMS.keys() - {107}  # It is newer than the calculator of CUDA 13.0.
        for registers in range(8, 256, 7)
        for shared in (0, 100, 7000, 14_000, 49_152)
        for threads in (32, 100, 128, 384, 1024)
    ]
    lines = (
        f"{sm} {occupancy.SMS[sm].warps} {occupancy.SMS[sm].shared_kib} {a} {b} {c}" for sm, a, b, c in cases
    )
    theirs = subprocess.check_output(tmp_path / "a.out", input="\n".join(lines), text=True)
    assert [occupancy.warps(*each) for each in cases] == list(map(int, theirs.split()))


def test_each_architectures_limits_are_those_of_cccl():
    (path,) = Path(find_spec("nvidia.cu13").submodule_search_locations[0]).rglob("arch_traits.h")
    theirs = {}
    for sm, body in re.findall(
        r"arch_traits<arch_id::sm_(\d+)>\(\) noexcept\n{(.*?)\n}", path.read_text(), re.S
    ):
        like = re.search(r"arch_traits<arch_id::sm_(\d+)>", body)
        own = re.findall(r"max_(\w+)_per_multiprocessor += (\d+)", body)
        theirs[int(sm)] = (theirs[int(like[1])] if like else {}) | {name: int(value) for name, value in own}
    for sm in occupancy.SMS.keys() & theirs.keys():
        assert occupancy.SMS[sm] == (
            theirs[sm]["threads"] // 32,
            theirs[sm]["blocks"],
            theirs[sm]["shared_memory"],
        )
    assert occupancy.SMS.keys() - theirs.keys() == {101}


def test_names_lose_what_differs_between_builds_and_keep_what_tells_kernels_apart():
    long = "".join(f"{len(each)}{each}" for each in ["a_long_name" * 9] * 15)
    expected = {
        "_ZN36_GLOBAL__N__c2de202b_4_a_cu_c11c35e44anonEPf": "anon(float*) in a_cu",
        "_ZN36_GLOBAL__N__00de202b_4_b_cu_c11c35e44anonEPf": "anon(float*) in b_cu",
        "__nv_static_25__c2de202b_4_a_cu_c11c35e4__Z4statPd": "stat",
        "_Z1oPf": "o(float*)",
        "_Z1oPi": "o(int*)",
        "_ZN3cub21CUB_300001_SM_800_9004SortIiEEvv": "cub::Sort<int>",
        "_ZN6thrust23THRUST_300001_SM_900_NS4fillEv": "thrust::fill",
        "step_0a1b2c3d_cuda_kernel_forward": "step_cuda_kernel_forward",
        f"_ZN{long}Ev": "::".join(["a_long_name" * 9] * 15),
        "f": "f",
        "_Zbroken": "_Zbroken",
    }
    assert names.stable(expected) == expected
    assert names.demangled("_Z3addIfEvPT_i") == "void add<float>(float*, int)"


@pytest.mark.parametrize("host", ["", pytest.param("#include <cstdio>\nint main() {}\n", marks=needs_nvcc)])
def test_kernel_takes_templates_and_cpp_names_with_or_without_host_code(tmp_path, host):
    (path := tmp_path / "k.cu").write_text(f"{host}namespace ops {{ {SOURCE.rpartition('void* used')[0]} }}")
    loads = [
        Kernel(path, name).machine_code("sm_90").opcodes["LDG"]
        for name in ("ops::wide<2 * 3>", "ops::hidden")
    ]
    assert loads == [6, 1]
    with pytest.raises(CompileError, match=r"(?s)It has: .*look.*needs its arguments"):
        Kernel(path, "ops::wide").machine_code("sm_90")


def test_a_projects_own_cccl_comes_first_and_an_edit_to_it_is_seen(tmp_path):
    project = Project(tmp_path)
    project.write(
        "k.cu",
        "#include <cub/version.cuh>\n__global__ void k(int* p) { for (int i = 0; i < N; ++i) p[9 * i] = i; }",
    )
    project.write("cccl/cub/version.cuh", "#define WHERE <cub/n.cuh>\n#include WHERE\n")
    for stores in (2, 3):
        project.write("cccl/cub/n.cuh", f"#define N {stores}\n")
        assert (
            Kernel(tmp_path / "k.cu", "k", include=[tmp_path / "cccl"]).machine_code("sm_90").opcodes["STG"]
            == stores
        )


def test_an_example_never_takes_the_name_of_a_module(repository):
    repository.write("kernels.py", "import triton")
    settings = {"version": 1, "repo": ".", "plugins": [".asv_cuda.plugin"], "environment_type": "cuda"}
    repository.write(
        "asv.conf.json",
        json.dumps(settings | dict.fromkeys(("build_command", "install_command", "uninstall_command"), ())),
    )
    for name in ("__init__.py", "codegen/__init__.py"):
        repository.write(f"benchmarks/{name}", "")
    printed = repository.cli("init", "--examples")
    assert ("benchmarks/example_codegen.py" in printed, "asv-kernels/scale.cu" in printed) == (True, True)
