"""`--run` with the real CUPTI, and `Kernel` on what only nvcc compiles."""

import subprocess
import sys
from pathlib import Path

import pytest

import recipes
from asv_cuda import Kernel
from asv_cuda.programs import tracing
from projects import Project, expect, run

pytestmark = [pytest.mark.gpu, pytest.mark.needs("nvcc")]
SOURCE = Path(__file__).with_name("program.cu")
WORKERS = """
import multiprocessing

def work(count):
    import cupy
    kernel = cupy.RawKernel('extern "C" __global__ void in_worker() {}', "in_worker")
    for _ in range(count):
        kernel((1,), (1,), ())

if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(1) as pool:
        pool.map(work, [3])
    (child := multiprocessing.get_context("fork").Process(target=work, args=[4])).start()
    child.join()
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("program")
    expect(run(["nvcc", "-arch=native", SOURCE, "-o", "program"], folder), 0)
    return folder / "program"


def traced(folder, *command):
    folder.mkdir(exist_ok=True)
    printed = expect(run(command, folder, tracing.variables(folder)), 0)
    return tracing.read(folder, "it"), printed


@pytest.mark.parametrize("ending", ["return", "reset", "_exit"])
def test_graphs_streams_and_unfinished_work_are_timed_however_the_program_ends(program, tmp_path, ending):
    trace, _ = traced(tmp_path, program, ending)
    assert trace.kernels == {
        "spin<20000>": (2, pytest.approx(0.04, rel=0.01)),
        "spin<50>": (20, pytest.approx(20 * 51e-6, rel=0.03)),
        "empty": (1, pytest.approx(2e-6, abs=2e-6)),
    }
    assert trace.busy == pytest.approx(0.021, rel=0.05)


def test_a_million_launches_are_all_there_and_take_little_memory(program, tmp_path):
    plain = int(subprocess.check_output([program, "return", "1000000"], timeout=60))
    trace, printed = traced(tmp_path, program, "return", 10**6)
    print(f"{(int(printed) - plain) / 1e3:.0f} MB more in the program")
    assert trace.kernels["empty"].number == 10**6
    assert int(printed) - plain < 150_000  # kB, which leaves room for the trace's file and its reader


def test_the_workers_of_multiprocessing_are_counted(tmp_path):
    Project(tmp_path).write("workers.py", WORKERS)
    assert traced(tmp_path, sys.executable, "workers.py")[0].kernels["in_worker"].number == 7


@pytest.mark.gates
@pytest.mark.needs("make", "cmake")
@pytest.mark.parametrize("heading", ["Make", "CMake"])
def test_the_manuals_recipes_name_the_slower_kernel_first(heading, tmp_path):
    report = recipes.edited(heading, tmp_path / "p").gate(*recipes.options(heading), status=1)
    assert report["blamed"][0] == "run.train.track_kernel('step')"


@pytest.mark.gates
@pytest.mark.needs("make")
def test_bisect_the_working_tree_and_two_commands(tmp_path):
    project, options = recipes.edited("Make", tmp_path / "p"), ("--build", "make", "--run", "./train")
    culprit, _ = project.git("rev-parse", "HEAD"), project.commit()
    report = project.gate(*options, command="bisect", status=1)
    assert (report["head"]["commit"], report["blamed"][0]) == (culprit, "run.train.track_kernel('step')")

    project.git("checkout", "main", "train.cu")
    cases = project.gate(*options, sides=["HEAD"])["cases"]
    assert [case["status"] for case in cases if case["case"].endswith("total")] == ["faster"]

    sides = "./train --steps 20", "./train --steps 30"
    report = project.gate("--build", "make", command="compare", sides=sides, status=1)
    assert report["blamed"] == ["run.train.track_total"]


@pytest.mark.gates
def test_the_manuals_recipe_times_and_reads_tritons_kernels(tmp_path):
    pytest.importorskip("triton")
    project = recipes.edited(heading := "Triton", tmp_path / "p")
    cases = {each["case"]: each for each in project.gate(*recipes.options(heading), "--limit", 0.05)["cases"]}
    assert cases["run.pytest.track_kernel('_step')"]["launches"] == [50, 50]
    assert [each["after"] for name, each in cases.items() if "jit.track_uses_fp64('_step'" in name] == [0]


def test_a_profiler_in_the_program_never_shortens_the_trace_unseen(tmp_path):
    pytest.importorskip("torch")
    code = "import torch\nx = torch.ones(9, device='cuda')\nwith torch.profiler.profile(): x.sin_()\nx.sin_()"
    try:
        trace, _ = traced(tmp_path, sys.executable, "-c", code)
    except tracing.ProgramFailure as failure:
        assert "used CUPTI itself" in str(failure)
    else:
        assert [each.number for name, each in trace.kernels.items() if "sin_kernel" in name] == [2]


@pytest.mark.parametrize("host", ["", "#include <vector>\n"])
def test_a_template_is_loaded_by_its_cpp_name(tmp_path, host):
    import cupy

    (tmp_path / "k.cu").write_text(
        host + "namespace a { template <int N> __global__ void k(int* p) { *p = N; } }"
    )
    Kernel(tmp_path / "k.cu", "a::k<6 * 7>").load()((1,), (1,), (out := cupy.zeros(1, cupy.int32),))
    assert out.item() == 42
