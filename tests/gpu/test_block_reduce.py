"""block_reduce against exact references, on both paths, with many calls in a row."""

import functools
import math
import sys

import cupy
import numpy as np
import pytest

from asv_cuda.measuring import device
from asv_cuda.measuring.chain.formats import FORMATS
from asv_cuda.toolchain.catalogue import Catalogue
from asv_cuda.toolchain.unit import Unit
from gpu.hard_inputs import FLOATS
from gpu.header_cases import FOLDERS, INTEGERS, PAIRS, PATHS, assert_same, hard_bytes, ranks
from projects import ROOT, expect, run

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

SHAPES = [(32,), (33,), (64,), (100,), (129,), (16, 16), (5, 7, 9), (1000,), (1023,), (32, 32)]
KNOWN_SIZES = [32, 100, 256, 1024]
CALLS, BLOCKS = 6, 4


@functools.cache
def catalogue(path, arch):
    cases = [(op, dtype) for op in ("sum", "min", "max") for dtype in (*INTEGERS, *FLOATS)]
    cases += [("sum", dtype) for dtype in PAIRS]
    lines = {
        f"{op}_{dtype}_{size}": f"BLOCK({op}_{dtype}_{size}, {op}, {dtype}, {size})"
        for op, dtype in cases
        for size in [0, *KNOWN_SIZES * (dtype in ("F32", "F64"))]
    }
    return Catalogue(Unit('#include "selections.cuh"', arch, FOLDERS, PATHS[path]), lines)


def launches(dtype):
    """Each block's shape, with the size that the kernel was told, or 0."""
    sizes = [(shape, math.prod(shape)) for shape in SHAPES if dtype in ("F32", "F64")]
    return [(shape, 0) for shape in SHAPES] + [each for each in sizes if each[1] in KNOWN_SIZES]


def reduce(path, op, dtype, shape, told, raw):
    """Takes [call, thread, byte], and gives [call, byte] once every thread agrees on it."""
    compiled = catalogue(path, device.arch()).kernel(f"{op}_{dtype}_{told}")
    device.load(compiled.cubin, compiled.name)(
        (len(raw) // CALLS,), shape, (values := cupy.asarray(raw), np.int32(CALLS))
    )
    got = device.fetch(values)
    assert (got == got[:, :1]).all(), (op, shape, "the threads disagree")
    return np.ascontiguousarray(got[:, 0])


def hard_blocks(dtype, threads):
    """Each call draws from one hard warp, so some are all NaN or all zeros. In half, one thread differs."""
    raw, chance, calls = hard_bytes(dtype), np.random.default_rng(threads), 4 * CALLS * BLOCKS
    blocks = raw[chance.integers(len(raw), size=(calls, 1)), chance.integers(32, size=(calls, threads))]
    odd = np.concatenate([[0, threads - 1] * 8, chance.integers(threads, size=calls // 2 - 16)])
    blocks[: calls // 2] = blocks[: calls // 2, :1]
    blocks[np.arange(calls // 2), odd] = raw[chance.integers(len(raw), size=calls // 2), 0]
    return blocks


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("dtype", [*INTEGERS, *FLOATS])
def test_extremes_and_integer_sums_are_exact(path, dtype):
    for shape, told in launches(dtype):
        raw = hard_blocks(dtype, math.prod(shape))
        for op in ("min", "max"):
            best = raw[np.arange(len(raw)), ranks(dtype, raw, op).argmin(axis=1)]
            assert_same(dtype, reduce(path, op, dtype, shape, told, raw), best, (op, shape, told))
        if dtype in INTEGERS:
            form = FORMATS[f"I{dtype[1:]}"]
            got = form.decode(reduce(path, "sum", dtype, shape, told, raw)).astype(object)
            assert not ((got - form.decode(raw).astype(object).sum(axis=1)) % 2 ** (8 * form.size)).any(), (
                shape
            )


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("dtype", [*FLOATS, *PAIRS])
def test_float_sums_count_every_thread_once_and_keep_their_bound(path, dtype):
    form, (precision, _) = FORMATS[dtype], FLOATS[PAIRS.get(dtype, dtype)]
    for shape, told in launches(dtype):
        threads, chance = math.prod(shape), np.random.default_rng(0)
        size = CALLS * BLOCKS, threads, form.components
        # Each thread has the 1 in one call of the 24, so every type holds the sums exactly.
        ones = (chance.integers(size[0], size=size[1:]) == np.arange(size[0])[:, None, None]).astype(float)
        got = form.decode(reduce(path, "sum", dtype, shape, told, form.encode(ones)))
        np.testing.assert_array_equal(got, ones.sum(axis=1), str(shape))

        numbers = chance.uniform(-1, 4, size)
        numbers[0, -1], numbers[1, 0] = np.inf, np.nan
        exact = form.decode(raw := form.encode(numbers)).astype(np.longdouble)
        got = form.decode(reduce(path, "sum", dtype, shape, told, raw))
        assert (got[0] == np.inf).all() and np.isnan(got[1]).all()
        assert (abs(got - exact.sum(axis=1)) <= 18 * 2.0**-precision * abs(exact).sum(axis=1))[2:].all(), (
            shape
        )


@pytest.mark.parametrize(("threads", "told"), [(128, 256), (31, 0)])
def test_a_block_of_the_wrong_size_traps(threads, told):
    script = (
        "import numpy; from gpu.test_block_reduce import reduce\n"
        f"reduce('fastest', 'max', 'F32', ({threads},), {told}, numpy.zeros((6, {threads}, 4), 'u1'))"
    )
    assert "CUDARuntimeError" in expect(run([sys.executable, "-c", script], ROOT / "tests"), 1)
