"""What the public API does with no GPU."""

import numpy as np
import pytest

from asv_cuda import DeviceFunction, Kernel, Skip, check, committed, series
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


def test_a_check_that_proves_nothing_is_named(recwarn):
    check([1e-5, np.nan], [1e-5, np.nan], rtol=0.01)
    assert not recwarn
    for expected, atol in ([0, 0], 0), ([1e-5, 1e-5], 0.01):
        with pytest.warns(RuntimeWarning, match="vacuous"):
            check([0, 0], expected, atol=atol)
    with pytest.raises(WrongResult, match="every value is NaN"):
        check([np.nan, np.nan], np.nan)


@pytest.mark.parametrize("result", [None, "1", 1j, np.ones(2), np.inf, {"a": None}])
def test_what_is_not_a_number_is_refused_by_name(result):
    def track_it():
        return result

    with pytest.raises(Problem, match=r"track_it gave .* not a finite number"):
        series(unit="things", version="1", limit=0)(track_it)()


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
