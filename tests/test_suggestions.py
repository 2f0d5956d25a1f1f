"""The command that `asv-cuda init` finds, and how it saves one."""

import json
import subprocess

import pytest

from asv_cuda.cli.init import init
from asv_cuda.errors import Problem
from asv_cuda.starter import configuration
from asv_cuda.starter.suggestions import Tree, ranked
from asv_cuda.subjects.recipe import Recipe

KERNELS = "import triton\n@triton.jit\ndef add(): ..."
MAIN = "__global__ void k() {}\nint main(int argc, char** argv) { %s k<<<1, 1>>>(); }"
SETTABLE = """
import torch
real_data = True
compile = True
max_iters = 600000
exec(open('settings.py').read())
if real_data:
    np.memmap('train.bin')
if compile:
    torch.compile(model)
for step in range(max_iters):
    model.cuda()
"""
TESTS = """
import pytest, torch
from ops import add

@pytest.mark.parametrize("a", range(9))
@pytest.mark.parametrize("b", product(A, B))
def test_all(a, b):
    assert_close(add(torch.ones(4096).cuda()))

def ones(device="cpu"):
    return torch.ones(4096, device=device)

def test_host():
    assert_close(add(ones(), 4096).backward())

class TestAdd:
    def test_rows(self, benchmark):
        assert_close(add(torch.ones(4096, device="cuda")))
"""
OPTIONS = """
import argparse, torch
from shared import net
def main():
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--epochs", default=90)
    parser.add_argument("--pretrained", action="store_true")
    if args.pretrained:
        net.from_pretrained("large").to(args.device)
    net.to(args.device)
if __name__ == "__main__":
    main()
"""


def best(repository, files, capability=90):
    for name, text in files.items():
        repository.write(name, text)
    return next(iter(ranked(Tree(repository.path), capability)), None)


@pytest.fixture
def run_init(repository, monkeypatch, capsys):
    """In this process. It gives what was printed, and the saved program."""
    monkeypatch.chdir(repository.path)

    def run(**options):
        init(**options)
        return capsys.readouterr().out, configuration.read(repository.path / "asv.conf.json").get("program")

    return run


@pytest.mark.parametrize(
    ("files", "recipe"),
    [
        (
            {"bench.py": SETTABLE, "settings.py": "for word in sys.argv: globals()[word] = 1"},
            Recipe(run=("python bench.py --max_iters=50 --real_data=False --compile=False",)),
        ),
        (
            {"examples/train.py": OPTIONS, "shared.py": ""},
            Recipe(run=("PYTHONPATH=. python examples/train.py --device cuda --epochs 1",)),
        ),
        (
            {
                "src/ops/__init__.py": KERNELS,
                "tests/test_add.py": TESTS,
                "bench/sweep.py": "import ops, triton\ntriton.testing.do_bench(ops.add, device)",
            },
            Recipe(
                run=("python -m pytest tests/test_add.py::TestAdd::test_rows --benchmark-disable",),
                binaries=("jit",),
            ),
        ),
        (
            {
                "pyproject.toml": "[project]",
                "ode/__init__.py": "import jax\n__version__ = metadata.version('ode')",
                "benchmarks/cpu.py": "import ode\njax.config.update('jax_platforms', 'cpu')\node.solve()",
                "examples/solve.py": "import ode\node.solve()",
            },
            Recipe("pip install --no-deps -e .", ("python examples/solve.py",)),
        ),
        (
            {
                "setup.py": "torch.CUDAExtension('_C')",
                "k.cu": "",
                "demo.py": "import torch, _C\n_C.f('cuda')",
            },
            Recipe(
                'NVCC_APPEND_FLAGS="-lineinfo -g" TORCH_CUDA_ARCH_LIST=9.0+PTX '
                "pip install --no-build-isolation --no-deps -e .",
                ("python demo.py",),
                binaries=("**/*.so",),
            ),
        ),
        (
            {
                "Makefile": "X := $(shell touch ran)\nall: bench my\n%: %.cu\n\t$(NVCC) $< -o out/$@\n",
                "bench.cu": MAIN % 'fopen("weights.bin", "rb");',
                "my.cu": MAIN % "if (argc < 3) return 1;",
                "README.md": "Run `out/my 512 -v`.",
            },
            Recipe(
                'mkdir -p out && NVCC_APPEND_FLAGS="-lineinfo -g -arch=sm_90" make my',
                ("out/my 512 -v",),
                binaries=("out/my",),
            ),
        ),
    ],
)
def test_the_best_command_works_as_it_is_and_is_short(repository, files, recipe):
    found = best(repository, files)
    assert (found.recipe, found.obstacles) == (recipe, [])
    assert not (repository.path / "ran").exists()


@pytest.mark.parametrize(("capability", "folder"), [(90, "old"), (100, "new"), (None, "old")])
def test_a_makefile_for_another_gpu_is_passed_over(repository, capability, folder):
    common = "ifeq ($(GPU),new)\nSM = 100a\nelse\nSM = 90a\nendif\nk: k.cu\n\tnvcc -arch=sm_$(SM) k.cu -o k\n"
    files = {"common.mk": common}
    for name in ("old", "new"):
        files |= {f"{name}/Makefile": f"GPU := {name}\ninclude ../common.mk", f"{name}/k.cu": MAIN % ""}
    assert best(repository, files, capability).recipe.run == (f"{folder}/k",)


@pytest.mark.needs("cmake", "cc")
def test_cmake_puts_the_program_where_it_is_run(repository):
    files = {
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.18)
            project(mine C)
            option(MINE_CUDA "With CUDA (or not)" OFF)
            option(MINE_BENCHMARKS "")
            function(add_program name)
              add_executable(${name}_it ${ARGN})
              set_target_properties(${name}_it PROPERTIES RUNTIME_OUTPUT_DIRECTORY bin OUTPUT_NAME ${name})
            endfunction()
            if(WIN32)
              add_executable(bench_windows timing/copy.c)
            elseif(MINE_BENCHMARKS AND MINE_CUDA)
              add_subdirectory(timing)
            endif()
            """,
        "timing/CMakeLists.txt": """
            file(GLOB sources *.c)
            foreach(source IN LISTS sources)
              get_filename_component(name ${source} NAME_WE)
              add_program(${name} ${source})
            endforeach()
            """,
        "timing/copy.c": 'int puts(const char*); int main() { puts("on cuda"); }',
        "timing/aaa_host.c": "int main() {}",
        "kernel.cu": "",
    }
    recipe = best(repository, files).recipe
    command = ["bash", "-ec", f"{recipe.build}; {recipe.run[0]}"]
    assert subprocess.check_output(command, cwd=repository.path, timeout=120).endswith(b"on cuda\n")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("sum.py", "print(1)", "nothing was written.\n"),
        ("train.py", "import torch\nload_dataset('web').cuda()", "It needs data or a download"),
        ("bench.py", "import cupy, sys\nf(sys.argv[1])", "It needs arguments"),
        ("main.cu", MAIN % "MPI_Init(0, 0);", "It needs several GPUs"),
    ],
)
def test_with_nothing_to_run_nothing_is_written(repository, run_init, name, text, cause):
    repository.write(name, text)
    with pytest.raises(Problem, match=cause):
        run_init()
    assert {path.name for path in repository.path.iterdir()} == {".git", name}


def test_off_github_a_program_takes_two_files_and_each_option_replaces_its_own(repository, run_init):
    repository.git("remote", "add", "origin", "git@gitlab.example.org:mine.git")
    repository.write("bench.cu", MAIN % "")
    repository.write("other.cu", MAIN % "")
    printed, found = run_init(timeout=90)
    assert (found["run"], "--run ./other.out --binaries other.out" in printed) == (["./bench.out"], True)
    written = repository.git("ls-files", "--others", "--exclude=*.cu").split()
    assert written == [".asv/.gitignore", "asv.conf.json"]
    assert run_init()[1] == found
    assert run_init(run=["./bench.out 2"])[1] == found | {"run": ["./bench.out 2"]}
    assert run_init(run=["true"], build="")[1] == {"run": ["true"], "timeout": 90}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("\ufeff// {\r\n{version: 1}", '\ufeff// {\r\n{\r\n    "program": NEW,version: 1}'),
        (
            """{"a": {"program": 1}, /* "program": {} */ program: {'run': ["}\\" //"]}, "b": "program"}""",
            """{"a": {"program": 1}, /* "program": {} */ program: NEW, "b": "program"}""",
        ),
        ('{"program": {"run": "a" // why\n}}', '{"program": // why\n    NEW}'),
        ('{"program": null}', '{"program": NEW}'),
    ],
)
def test_saving_a_program_loses_nothing_else(tmp_path, before, after):
    (path := tmp_path / "asv.conf.json").write_bytes(before.encode())
    configuration.save_recipe(path, Recipe(run=("new",)))
    assert path.read_bytes().decode() == after.replace("NEW", json.dumps({"run": ["new"]}))
