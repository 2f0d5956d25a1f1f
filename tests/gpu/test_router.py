"""softmax_router and sigmoid_router against NumPy in double precision, on both paths."""

import functools

import cupy
import numpy as np
import pytest

from asv_cuda.measuring import device
from asv_cuda.measuring.chain.formats import FORMATS
from asv_cuda.toolchain.catalogue import Catalogue
from asv_cuda.toolchain.unit import Unit
from gpu.header_cases import FOLDERS, PATHS

pytestmark = [pytest.mark.gpu, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

TOKENS = 1024
# The type, the width, K and the experts.
SOFTMAX = [
    ("BF16", 8, 8, 128),
    ("BF16", 32, 8, 128),
    ("F16", 2, 2, 8),
    ("F32", 8, 6, 160),
    ("BF16", 4, 4, 60),
]
# The same, and the groups with the number kept.
SIGMOID = [("BF16", width, 8, 256, 8, 4) for width in (8, 16, 32)]
SIGMOID += [("F32", 8, 6, 160, 8, 3), ("F16", 32, 8, 384, 1, 1), ("BF16", 16, 8, 96, 4, 1)]


def name(shape):
    return "route_" + "_".join(map(str, shape))


def definition(shape):
    dtype, width, k, experts, *groups = shape
    call = f"softmax_router<{k}, {experts}, {width}>(logits)"
    if groups:
        call = f"sigmoid_router<{k}, {experts}, {groups[0]}, {groups[1]}, {width}>(logits, bias)"
    return f"ROUTER({name(shape)}, {dtype}, {width}, {experts}, {call})"


@functools.cache
def catalogue(path, arch):
    lines = {name(shape): definition(shape) for shape in SOFTMAX + SIGMOID}
    return Catalogue(Unit('#include "selections.cuh"', arch, FOLDERS, PATHS[path]), lines)


def logits_for(shape):
    """Of several scales. Half are multiples of 1/4, and so have ties, and some rows have a NaN."""
    dtype, _, _, experts, *_ = shape
    chance = np.random.default_rng(experts)
    logits = chance.standard_normal((TOKENS, experts)) * chance.choice([0.3, 1, 2], (TOKENS, 1))
    logits[::2] = np.round(4 * logits[::2]) / 4 + 0.0  # no -0, which NumPy sorts level with +0
    logits[np.arange(0, TOKENS, 5), chance.integers(experts, size=len(logits[::5]))] = np.nan
    return FORMATS[dtype].decode(FORMATS[dtype].encode(logits[..., None]))[..., 0].astype(np.float64)


def routed(path, shape, logits, bias):
    """The weights and the experts of each token's first K lanes, once the others agree with the last."""
    dtype, width, k, *_ = shape
    compiled = catalogue(path, device.arch()).kernel(name(shape))
    routes = device.filled((TOKENS, width, 2), np.int32, 0xFF)
    arguments = cupy.asarray(FORMATS[dtype].encode(logits[..., None])), cupy.asarray(bias), routes
    device.load(compiled.cubin, compiled.name)((TOKENS * width // 64,), (64,), arguments)
    got = device.fetch(routes)
    assert (got[:, k:] == got[:, k - 1 : k]).all()
    return got[:, :k, 0].view(np.float32), got[:, :k, 1]


def descending(scores):
    return np.argsort(-scores, axis=-1, kind="stable")


def is_clear(scores, count):
    """Whether each of the first `count` is level with the next, or further off than a float's rounding."""
    gaps = np.diff(np.sort(-scores, axis=-1)[:, : count + 1])
    return ~((gaps > 0) & (gaps < 1e-6)).any(axis=1)


@pytest.mark.parametrize("path", PATHS)
def test_the_softmax_router_gives_the_best_experts_with_their_softmax_normalised_again(path):
    for shape in SOFTMAX:
        logits = logits_for(shape)
        weights, experts = routed(path, shape, logits, np.zeros(1, np.float32))
        np.testing.assert_array_equal(experts, descending(logits)[:, : shape[2]], name(shape))
        powers = np.take_along_axis(np.exp(logits), experts, axis=1)
        np.testing.assert_allclose(
            weights, powers / powers.sum(axis=1, keepdims=True), 2e-6, err_msg=name(shape)
        )


@pytest.mark.parametrize("path", PATHS)
def test_the_sigmoid_router_chooses_by_the_biased_scores_in_the_best_groups(path):
    for shape in SIGMOID:
        _, _, k, count, groups, kept = shape
        logits = logits_for(shape)
        bias = (np.random.default_rng(0).integers(-2, 3, count) * 0.037 - 0.7).astype(np.float32)
        sigmoids = 1 / (1 + np.exp(-logits))
        scores = np.nan_to_num(sigmoids + bias, nan=-np.inf).reshape(TOKENS, groups, -1)
        of_groups = np.sort(scores)[..., -2:].sum(axis=2)
        scores[np.arange(TOKENS)[:, None], descending(of_groups)[:, kept:]] = -np.inf
        scores = scores.reshape(TOKENS, count)
        # Two groups can have the same sum of different scores, which a float need not round alike.
        edge = np.sort(-of_groups)[:, kept - 1 : kept + 1]
        clear = is_clear(scores, k) & (np.diff(edge) > 1e-6).all(axis=1)
        assert clear.mean() > 0.8
        weights, experts = routed(path, shape, logits, bias)
        np.testing.assert_array_equal(experts[clear], descending(scores)[clear, :k], name(shape))
        chosen = np.take_along_axis(sigmoids, experts, axis=1)
        np.testing.assert_allclose(
            weights, chosen / chosen.sum(axis=1, keepdims=True), 2e-6, err_msg=name(shape)
        )


@pytest.mark.parametrize("shape", SIGMOID[:3])
def test_level_groups_and_level_experts_go_to_the_lowest(shape):
    logits = np.zeros((TOKENS, 256))
    logits[:, 31::32] = 1
    weights, experts = routed("fastest", shape, logits, np.zeros(256, np.float32))
    assert (experts == [31, 63, 95, 127, 0, 1, 2, 3]).all()
    np.testing.assert_allclose(weights.sum(axis=1), 1, 1e-6)
