"""warp_argmin, warp_argmax, warp_top_k and row_top_k against exact references, on both paths."""

import functools

import cupy
import numpy as np
import pytest

from asv_cuda.measuring import device
from asv_cuda.measuring.chain.formats import FORMATS
from asv_cuda.toolchain.catalogue import Catalogue
from asv_cuda.toolchain.unit import Unit
from gpu.hard_inputs import FLOATS
from gpu.header_cases import FOLDERS, INTEGERS, PATHS, WIDTHS, assert_same, hard_bytes, ranks

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

ORDERED = [*INTEGERS, *FLOATS]
OWN_INDICES = {"I32": (32, -(2**31), 2**31 - 1), "I64": (32, -(2**63), 2**63 - 1), "U8": (8, 0, 255)}
# The width, K, the values a lane, and the layout.
SHAPES = [(32, 8, 1, "Blocked"), (32, 8, 8, "Blocked"), (32, 32, 3, "Striped"), (8, 8, 8, "Blocked")]
MORE_SHAPES = [(32, 32, 1, "Blocked"), (32, 8, 2, "Striped"), (32, 5, 32, "Blocked"), (16, 1, 7, "Blocked")]
MORE_SHAPES += [(4, 4, 13, "Striped"), (1, 1, 5, "Blocked"), (2, 2, 1, "Blocked"), (16, 5, 3, "Blocked")]
# The width, K and the columns: rows that are read at once, in each size of load, and rows that go by chunks.
ROW_SHAPES = [(32, 8, 256), (8, 8, 64), (32, 6, 160), (4, 4, 60), (16, 2, 96), (1, 1, 16)]
ROW_SHAPES += [(8, 8, 256), (8, 8, 128), (8, 6, 160), (16, 8, 384), (32, 32, 1024), (32, 10, 4096)]
NARROW_FLOATS = ["F16", "BF16", "F32"]


def shapes(dtype):
    return SHAPES + MORE_SHAPES * (dtype in ("F32", "BF16", "I32"))


def name(*call):
    return "_".join(map(str, call))


@functools.cache
def catalogue(path, arch):
    calls = [("TOP", dtype, *shape) for dtype in ORDERED for shape in shapes(dtype)]
    calls += [("ROW", dtype, *shape) for dtype in NARROW_FLOATS for shape in ROW_SHAPES]
    for op, dtype in ((op, dtype) for op in ("min", "max") for dtype in ORDERED):
        calls += [("ARG", op, dtype, width) for width in WIDTHS]
        calls += [("ARG_OF", op, dtype, width, index) for index, (width, *_) in OWN_INDICES.items()]
    lines = {name(*call): f"{call[0]}({', '.join(map(str, [name(*call), *call[1:]]))})" for call in calls}
    return Catalogue(Unit('#include "selections.cuh"', arch, FOLDERS, PATHS[path]), lines)


def launch(path, call, width, rows, own=None):
    """Takes [row, element, byte], and gives values as [row, lane, byte] and indices as [row, lane]."""
    compiled = catalogue(path, device.arch()).kernel(name(*call))
    values = device.filled((len(rows), width, rows.shape[-1]), np.uint8, 0xA5)
    indices = cupy.asarray(np.full((len(rows), width), -7) if own is None else own)
    kernel = device.load(compiled.cubin, compiled.name)
    kernel((len(rows) * width // 32,), (32,), (cupy.asarray(rows), values, indices))
    return device.fetch(values), device.fetch(indices)


def assert_picks(dtype, call, got, rows, places, indices):
    """`places` is [row, lane]: where in its row each lane's result is."""
    np.testing.assert_array_equal(got[1], np.broadcast_to(indices, got[1].shape), name(*call))
    expected = np.take_along_axis(rows, places[..., None], axis=1)
    assert_same(dtype, got[0], np.broadcast_to(expected, got[0].shape), name(*call))


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("dtype", ORDERED)
def test_argmin_and_argmax_give_the_best_value_with_the_lowest_index(path, dtype):
    raw, chance = hard_bytes(dtype), np.random.default_rng(0)
    for op in ("min", "max"):
        order = ranks(dtype, raw, op)
        for width in WIDTHS:
            call, rows = ("ARG", op, dtype, width), raw.reshape(-1, width, raw.shape[-1])
            best = order.reshape(-1, width).argmin(axis=1, keepdims=True)
            assert_picks(dtype, call, launch(path, call, width, rows), rows, best, best)
        for index, (width, least, most) in OWN_INDICES.items():
            call, rows = ("ARG_OF", op, dtype, width, index), raw.reshape(-1, width, raw.shape[-1])
            own = chance.integers(least, most, rows.shape[:2], endpoint=True)
            own[::3, 1], own[1::3, 2] = most, least
            best = np.lexsort((own, order.reshape(-1, width)))[:, :1]
            got = launch(path, call, width, rows, own)
            assert_picks(dtype, call, got, rows, best, np.take_along_axis(own, best, axis=1))


def top_rows(dtype, length):
    """The hard warps end to end, the same drawn with repeats, and for floats the near ties of each kind."""
    raw, chance = hard_bytes(dtype), np.random.default_rng(length)
    flat, count = raw.reshape(-1, raw.shape[-1]), 512 if length <= 256 else 64
    rows = [flat[: len(flat) // (32 * length) * 32 * length].reshape(-1, length, flat.shape[-1])]
    rows.append(raw[chance.integers(len(raw), size=(count, 1)), chance.integers(32, size=(count, length))])
    if dtype in FLOATS:
        plain = chance.standard_normal((count, length), np.float32)
        widened = (plain.view(np.uint32) & 0xFFFF0000).view(np.float32)
        # Somewhere in each row, a value that is a few last bits from one of the best.
        near, each = plain.copy(), np.arange(len(plain))
        model = np.sort(plain)[each, -1 - each % min(length, 10)]
        nudges = chance.integers(-3, 4, len(plain), np.int32)
        near[each, chance.integers(length, size=len(plain))] = (model.view(np.int32) + nudges).view(
            np.float32
        )
        # All of a row within a few, or a few thousand, last bits of one value.
        spreads = chance.choice([4, 300, 30_000], (len(plain), 1))
        crowded = (
            plain[:, :1].view(np.int32) + chance.integers(spreads, size=plain.shape, dtype=np.int32)
        ).view(np.float32)
        # Fewer numbers than picks, among minus infinities and NaNs of both signs.
        lowest = np.array([0xFF800000, 0xFFC00000, 0x7FC00000, 0x7FFFFFFF], np.uint32).view(np.float32)
        lacking = np.where(chance.random(plain.shape) * length < 4, plain, chance.choice(lowest, plain.shape))
        kinds = plain, widened, near, np.sort(plain), crowded, lacking
        rows += [FORMATS[dtype].encode(kind[..., None]) for kind in kinds]
    return np.concatenate(rows)


def assert_start_of_stable_sort(path, call, length):
    _, dtype, width, k, *_ = call
    rows = top_rows(dtype, length)
    best = np.argsort(ranks(dtype, rows, "max"), axis=1, kind="stable")[:, np.minimum(range(width), k - 1)]
    assert_picks(dtype, call, launch(path, call, width, rows), rows, best, best)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("dtype", ORDERED)
def test_top_k_is_the_start_of_a_stable_sort(path, dtype):
    for width, k, share, layout in shapes(dtype):
        assert_start_of_stable_sort(path, ("TOP", dtype, width, k, share, layout), width * share)


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_top_k_of_a_row_in_memory_is_too(path, dtype):
    for width, k, columns in ROW_SHAPES:
        assert_start_of_stable_sort(path, ("ROW", dtype, width, k, columns), columns)
