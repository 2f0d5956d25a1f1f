"""What the public API does with no GPU."""

import numpy as np
import pytest

from asv_cuda import DeviceFunction, Kernel, Skip, committed
from asv_cuda.errors import Problem, WrongResult
from asv_cuda.measuring.chain import workload
from asv_cuda.measuring.chain.formats import EVERY
from asv_cuda.measuring.comparing import compare
from projects import ROOT, Project, without_driver

KERNELS = ROOT / "src/asv_cuda/starter/files/kernels"


@pytest.mark.parametrize("dtype", EVERY)
def test_a_scan_of_the_default_inputs_is_exact_and_follows_its_table(dtype):
    form = EVERY[dtype]
    work = workload.of(form, lambda x: x.cumsum(axis=-1), None, 32)
    result = np.zeros_like(work.seeds)
    for _ in range(5):
        numbers = work.reference(form.decode(result & work.masks() ^ work.seeds))
        result = form.encode(numbers)
    np.testing.assert_array_equal(work.expected(5), result)
    assert not form.precision or (form.decode(result) == numbers).all()


@pytest.mark.parametrize(
    ("reference", "inputs", "width", "cause"),
    [
        (np.cumsum, None, 32, "axis=-1"),
        (np.log, None, 32, "from its domain"),
        (np.abs, [], 32, "0 inputs"),
        (np.abs, None, 3, "power of two"),
    ],
)
def test_a_workload_that_cannot_be_checked_is_refused(reference, inputs, width, cause):
    with pytest.raises(Problem, match=cause):
        workload.of(EVERY["F32"], reference, inputs, width).expected(1)


def test_compare_is_exact_unless_told_otherwise():
    compare(np.array([1.0, np.nan]), np.array([1.001, np.nan]), rtol=0.01, atol=0)
    for got, expected in ([2**62], [2**62 + 1]), ([1.0], [1.001]), ([1, 1], [1]), ([np.nan], 1):
        with pytest.raises(WrongResult):
            compare(np.array(got), np.array(expected), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        (lambda: Kernel(KERNELS / "scale.cu", "sacle"), "It has: scale"),
        (lambda: Kernel(KERNELS / "scale.cu", "scale", options=["-I."]), "Use `include`"),
        (lambda: DeviceFunction(KERNELS / "warp_scan.cuh", "warp_scan(y)", "I32"), '"y" is undefined'),
        (lambda: DeviceFunction(KERNELS / "warp_scan.cuh", "x", "float32"), "Choose from I8"),
    ],
)
def test_a_slip_is_named(code, cause):
    with pytest.raises(Problem, match=cause):
        code().machine_code("sm_90")


def test_committed_stays_within_the_commit(monkeypatch):
    monkeypatch.chdir(ROOT / "docs")
    assert committed("Makefile") == ROOT / "Makefile"
    with pytest.raises(Skip, match="no absent"):
        committed("absent")
    with pytest.raises(Problem, match="every commit"):
        committed(str(ROOT))


@without_driver
def test_the_examples_load_and_skip(tmp_path):
    assert "Nothing was timed" in Project(tmp_path).cli("measure", "--suite", ROOT / "examples/suite")
