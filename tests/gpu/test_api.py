"""The public API on a GPU, and the examples of it."""

import importlib.util
import json
import re

import cupy
import numpy as np
import pytest

from asv_cuda import DeviceFunction, Kernel, check, device_time, launch_cost
from asv_cuda.errors import Problem, WrongResult
from asv_cuda.measuring import session
from projects import ROOT, Project

pytestmark = pytest.mark.gpu

SCAN = ROOT / "src/asv_cuda/starter/files/kernels/warp_scan.cuh"


@pytest.fixture(autouse=True)
def _gpu():
    session.start()


@pytest.mark.parametrize(
    ("call", "dtype", "reference", "options"),
    [
        ("warp_scan(x)", "U64", lambda x: x.cumsum(axis=-1), {}),
        ("warp_scan(x)", "F64", lambda x: x.cumsum(axis=-1), {}),
        ("__popc(x)", "U32", np.bitwise_count, {"inputs": [0, 1, 2**32 - 1]}),
        ("x * x", "I128", np.square, {}),
        ("__shfl_sync(~0u, x, 0, 8)", "I32", lambda x: x[..., 0], {"width": 8}),
        ("hsqrt(x)", "BF16", np.sqrt, {"inputs": [2, 3, 5], "rtol": 0.01}),
        ("make_float2(x.x * x.x - x.y * x.y, 2 * x.x * x.y)", "C64", np.square, {"atol": 1e-6}),
    ],
)
def test_a_right_function_is_timed_and_a_wrong_one_is_not(call, dtype, reference, options):
    function = DeviceFunction(SCAN, call, dtype)
    right = function.checked(reference, **options)
    assert right.latency() > 1
    assert right.throughput() > 0
    with pytest.raises(WrongResult):
        function.checked(lambda x: reference(x) + 1, **options)


def test_check_takes_any_array_and_says_where_it_is_wrong():
    check(cupy.arange(4), np.arange(4))
    with pytest.raises(WrongResult, match=r"1 of 4 places: at \[3\] it is 3, and NumPy gives 9"):
        check(cupy.arange(4), [0, 1, 2, 9])


def test_each_call_is_made_and_one_that_synchronises_is_refused():
    kernel = Kernel(ROOT / "src/asv_cuda/measuring/launch/controls.cu", "accumulate").load()
    total, calls = cupy.zeros(1, np.int32), []

    def call():
        kernel((1,), (1,), (total, np.int32(1)))
        calls.append(1)

    assert min(device_time(call), device_time(call, flush_l2=True), launch_cost(call).ratio) > 0
    check(total, len(calls))
    with pytest.raises(Problem, match="look for a synchronise"):
        device_time(total.get)


def test_the_examples(tmp_path):
    Project(tmp_path).cli(
        "measure", "--suite", ROOT / "examples/suite", "--rounds", "1", "--json", "out.json"
    )
    cases = json.loads((tmp_path / "out.json").read_text())["runs"][0]["cases"]
    needs = {"sigmoid": "cupy", "torch_add": "torch", "triton_softmax": "triton"}
    assert {case["name"].split(".")[0] for case in cases if case["value"]} == {
        name for name, package in needs.items() if importlib.util.find_spec(package)
    }


def test_the_manuals_benchmarks_in_a_new_repository(started):
    for number, code in enumerate(
        re.findall(r"```python\n(.*?)```", (ROOT / "docs/your-kernels.md").read_text(), re.S)
    ):
        started.write(f"benchmarks/manual_{number}.py", code)
    started.asv("run", "-a", "rounds=1")
    (record,) = started.provenance(started.git("rev-parse", "HEAD"))
    assert not record["skipped"]
    assert {"manual_0", "manual_1", "manual_2", "scale", "warp_scan"} < {
        n.split(".")[0] for n in record["measured"]
    }
