"""The gate on a GPU, with two live processes."""

import json
import re
import shutil

import pytest

from projects import ROOT

pytestmark = [pytest.mark.gpu, pytest.mark.gates]

SUITE = """
import pathlib
import cupy, numpy as np
from asv_cuda import GpuBenchmark, Kernel, gpu_time, series
from .toy import value

def chain(steps, stream=None):
    kernel = Kernel(pathlib.Path(__file__).with_name("chain.cu"), "chain").load()
    arguments = cupy.empty(32, "f4"), np.int32(steps)
    return lambda: kernel((1,), (32,), arguments, stream=stream)

class Moved(GpuBenchmark):
    @series(unit="seconds", version="1", limit=0.05)
    def track_time(self):
        is_moved = value("count")
        return gpu_time(chain(9000, cupy.cuda.Stream(non_blocking=True)) if is_moved else chain(3000)).seconds

class Large(GpuBenchmark):
    def prepare(self):
        self.most = cupy.empty(int(0.6 * cupy.cuda.Device().mem_info[1]), "u1")

    @series(unit="seconds", version="1", limit=0.2)
    def track_time(self):
        return gpu_time(chain(3000)).seconds

class Stock:
    params = [False, True]

    def setup(self, waits):
        self.launch = chain(20000)

    def time_it(self, waits):
        self.launch()
        if waits:
            cupy.cuda.runtime.deviceSynchronize()
"""


@pytest.fixture
def gate(toy, tmp_path):
    toy.write("benchmarks/card.py", SUITE)
    shutil.copy(ROOT / "checks/planted/chain.cu", toy.path / "benchmarks")
    toy.configure(gate_all=True, regressions_thresholds={".*": 9})
    toy.commit()
    toy.branch().set_values(count=1)

    def run(pattern, status):
        report = tmp_path / "report.json"
        output = toy.cli("gate", "main", "pr-branch", "-b", pattern, "--json", report, status=status)
        return output, {case["case"]: case for case in json.loads(report.read_text())["cases"]}

    return run


def test_work_that_triples_on_another_stream_is_blamed_on_its_kernel(gate):
    output, cases = gate("Moved", 1)
    assert cases["card.Moved.track_time"]["change"] == pytest.approx(2, abs=0.2)
    assert re.search(r"card.Moved.track_time takes .*\n +\+\S+ µs  chain takes ", output)


def test_sides_that_do_not_fit_together_run_one_after_the_other(gate):
    assert "did not fit in memory" in gate("Large", 0)[0]


def test_only_a_time_that_leaves_work_running_gets_the_warning(gate):
    cases = gate("Stock", 0)[1]
    assert ["still running" in str(cases[f"card.Stock.time_it({w})"]["warnings"]) for w in (False, True)] == [
        True,
        False,
    ]


HEADERS = """
import pathlib
import cupy
from asv_cuda import committed

def track_it(is_committed):
    folder = committed("src") if is_committed else pathlib.Path(__file__).parents[1] / "src"
    source = '#include "cost.h"\\nextern "C" __global__ void k(int* x) { *x = COST; }'
    x = cupy.empty(1, "i4")
    cupy.RawKernel(source, "k", options=(f"-I{folder}",))((1,), (1,), (x,))
    return int(x.get()[0])

track_it.params = [False, True]
"""


def test_cupys_cache_does_not_hide_an_edit_to_a_header(toy):
    toy.write("benchmarks/headers.py", HEADERS)
    commits = []
    for cost in (10, 20):
        toy.write("src/cost.h", f"#define COST {cost}\n")
        commits.append(toy.commit())
    toy.asv("run", "HEAD~2..HEAD", "-b", "headers")
    assert [toy.result(each, "headers.track_it") for each in commits] == [[10, 10], [20, 20]]
