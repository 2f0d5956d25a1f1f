"""Why a real program got slower: real call stacks, real cubins, and Nsight Compute where it may count."""

import json
import sys

import pytest

from asv_cuda.explain import nsight
from projects import Project, expect, run

pytestmark = [pytest.mark.gpu, pytest.mark.gates, pytest.mark.needs("nvcc")]
CUDA = """
__global__ void gather(float* out, const float* in) {
  int i = blockIdx.x * 256 + threadIdx.x;
  out[i] = in[SLOW ? 8 * i : i];
}
__global__ void scale(float* x, int rounds) {
  float value = x[blockIdx.x * 256 + threadIdx.x];
  for (int round = 0; round < rounds; ++round) value = SLOW ? value * .3 + .1 : value * .3f + .1f;
  x[blockIdx.x * 256 + threadIdx.x] = value;
}
float* make_table() {
  float* table;
  cudaMalloc(&table, (SLOW ? 1024ul : 256ul) << 20);
  return table;
}
int main() {
  float *in = make_table(), *out = in + (1 << 25);
  for (int step = 0; step < 200; ++step) {
    gather<<<1 << 14, 256>>>(out, in);
    for (int half = 0; half < 2; ++half) scale<<<1 << 13, 256>>>(out, 24);
  }
  return cudaDeviceSynchronize();
}
"""
PYTHON = """
import sys, cupy

def step(x):
    x += 1
    if len(sys.argv) > 1 and x[0] < 0:
        sys.exit(1)
    x *= 0.5

x = cupy.zeros(1 << 22)
for _ in range(500):
    step(x)
cupy.cuda.Device().synchronize()
"""


def test_two_slower_kernels_and_an_allocation_get_their_lines(tmp_path):
    (project := Project(tmp_path / "p")).write("app.cu", CUDA)
    for side in range(2):
        expect(
            run(f"nvcc -g -lineinfo -arch=native -DSLOW={side} app.cu -o app{side}".split(), project.path), 0
        )
    report = project.gate("--trace", "trace.json", command="compare", sides=["./app0", "./app1"], status=1)
    time, memory = report["explanations"]
    causes = {
        cause["text"].split()[0]: " ".join([cause["text"], *cause["evidence"]]) for cause in time["causes"]
    }
    assert (time["steps"], "app.cu:8" in causes["scale"]) == (200, True)
    assert "from app.cu:13 in make_table holds 1074 MB" in memory["causes"][0]["text"]
    if nsight.path() and "counted nothing" not in report["output"]:
        assert ": uncoalesced accesses" in causes["gather"] and "most of all at app.cu:4" in causes["gather"]
        assert ": double precision" in causes["scale"]
    else:
        assert "ncu --clock-control none" in report["output"]
    events = json.loads((project.path / "trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == "gather" for event in events) == 400


def test_a_wait_that_an_if_hides_gets_its_line_of_python(tmp_path):
    (project := Project(tmp_path / "p")).write("app.py", PYTHON)
    sides = f"{sys.executable} app.py", f"{sys.executable} app.py checked"
    cause = project.gate(command="compare", sides=sides, status=1)["explanations"][0]["causes"][0]
    assert cause["topic"] == "idle" and "a step, from app.py:6 in step" in cause["text"]
