"""What each whole kernel computes, by NumPy and by PyTorch, and on how many rows."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from asv_cuda.measuring.chain.formats import FORMATS

LOADS = ["full", "few"]
"""A thousand blocks or more, and the few rows of a decoding step."""
STEPS, K, GROUPS, KEPT_GROUPS = 256, 8, 8, 4  # as in kernels.cuh and selecting.cuh
BIAS = (np.round(4 * np.random.default_rng(1).standard_normal(256)) / 64).astype(np.float32)
"""Of the sigmoid router. Many experts share a bias, so that equal logits can tie."""
_FLOATS = 2**15
"""Of distinct input. The rows repeat after that, at other addresses, so that the reference is quick."""

Floats = NDArray[np.float32]


class Result(NamedTuple):
    values: NDArray[Any] | None = None
    indices: NDArray[Any] | None = None


@dataclass(frozen=True)
class Task:
    function: str
    """Its template in kernels.cuh or selecting.cuh."""
    columns: int
    rows: dict[str, int]
    """By load."""
    reference: Callable[[Floats], Result]
    in_torch: Callable[..., object] | None = None
    """Takes the module, the rows, the arrays for the values and the indices, and the bias."""
    distinct_rows: int = 0
    rtol: float = 0.0
    scores: Callable[[Floats], Floats] = np.asarray
    """Makes the rows from normally distributed numbers."""
    row_type: str = "float"
    value_type: str = "float"

    @property
    def selects(self) -> bool:
        return self.function in ("top_8", "softmax_router", "sigmoid_router")

    @functools.cached_property
    def sample(self) -> tuple[Floats, Result]:
        """The distinct rows, and their results."""
        shape = self.distinct_rows or _FLOATS // self.columns, self.columns
        rows = self.scores(np.random.default_rng(0).standard_normal(shape, np.float32))
        return rows, self.reference(rows)


def stored(values: NDArray[Any], cpp_type: str) -> NDArray[Any]:
    """As the GPU has them. NumPy has no BF16, so those are its bits."""
    return FORMATS["BF16"].encode(values[..., None]).view(np.int16)[..., 0] if cpp_type == "BF16" else values


def _in_bf16(values: NDArray[Any]) -> Floats:
    return (stored(values, "BF16").astype(np.int32) << 16).view(np.float32)


def _sigmoid(logits: Floats) -> NDArray[np.float64]:
    return 1 / (1 + np.exp(-logits.astype(np.float64)))


def _tied_scores(logits: Floats) -> Floats:
    """Most rows of these have a tie among their eight best."""
    return _in_bf16(_sigmoid(logits))


def _halving(rows: Floats) -> tuple[NDArray[Any], Floats]:
    """The place and the value of each step's greatest score, as [step, row]."""
    scores, each = rows.copy(), np.arange(len(rows))
    picks, tops = np.empty((STEPS, len(rows)), np.uint32), np.empty((STEPS, len(rows)), np.float32)
    for step in range(STEPS):
        picks[step] = pick = scores.argmax(axis=1)
        tops[step] = scores[each, pick]
        scores[each, pick] = tops[step] / 2
    return picks, tops


def _argmax(rows: Floats) -> Result:
    weights = np.cumprod([1] + [33] * (STEPS - 1), dtype=np.uint32)[::-1]
    return Result(indices=(weights @ _halving(rows)[0]).view(np.int32))


def _block_max(rows: Floats) -> Result:
    return Result(np.cumsum(_halving(rows)[1], axis=0)[-1])  # Unlike sum, that adds in order.


def _top(rows: Floats) -> Result:
    indices = np.argsort(-rows, axis=1, kind="stable")[:, :K]
    return Result(np.take_along_axis(rows, indices, axis=1), indices)


def _softmax(rows: Floats) -> Result:
    powers = np.exp(rows.astype(np.float64))
    return Result(powers / powers.sum(axis=1, keepdims=True))


def _softmax_router(rows: Floats) -> Result:
    logits, experts = _top(rows)
    assert logits is not None
    return Result(_softmax(logits).values, experts)


def _sigmoid_router(rows: Floats) -> Result:
    weights = _sigmoid(rows)
    scores = (weights + BIAS).reshape(len(rows), GROUPS, -1)
    dropped = np.argsort(-np.sort(scores)[..., -2:].sum(axis=2), kind="stable")[:, KEPT_GROUPS:]
    scores[np.arange(len(rows))[:, None], dropped] = -np.inf
    experts = np.argsort(-scores.reshape(rows.shape), kind="stable")[:, :K]
    weights = np.take_along_axis(weights, experts, axis=1)
    return Result(weights / weights.sum(axis=1, keepdims=True), experts)


def _top_in_torch(torch: Any, rows: Any, values: Any, indices: Any, _: Any) -> None:
    torch.topk(rows, K, out=(values, indices))


def _softmax_router_in_torch(torch: Any, rows: Any, weights: Any, experts: Any, _: Any) -> None:
    logits = rows.new_empty(weights.shape)
    torch.topk(rows, K, out=(logits, experts))
    torch.softmax(logits.float(), 1, out=weights)


def _sigmoid_router_in_torch(torch: Any, rows: Any, weights: Any, experts: Any, bias: Any) -> None:
    sigmoids = rows.float().sigmoid()
    scores = (sigmoids + bias).view(len(rows), GROUPS, -1)
    dropped = scores.topk(2).values.sum(2).topk(GROUPS - KEPT_GROUPS, largest=False, sorted=False).indices
    scores.scatter_(1, dropped[..., None].expand(-1, -1, scores.shape[2]), -torch.inf)
    torch.topk(scores.view(rows.shape), K, out=(weights, experts))
    chosen = sigmoids.gather(1, experts)
    torch.div(chosen, chosen.sum(1, keepdim=True), out=weights)


_TOP_OF_64 = Task("top_8", 64, {"full": 2**16, "few": 128}, _top, _top_in_torch)
_TOP_OF_256 = Task("top_8", 256, {"full": 2**14, "few": 128}, _top, _top_in_torch, distinct_rows=256)
_ROUTER: dict[str, Any] = {"rtol": 1e-5, "scores": _in_bf16, "row_type": "BF16"}

# With the GPU full, a router's scores and a softmax's rows fit in L2, where the kernel before leaves them.
TASKS = {
    "argmax": Task("argmax", 32, {"full": 2**15, "few": 128}, _argmax, distinct_rows=32),
    "block_max": Task("block_max", 256, {"full": 2**12, "few": 16}, _block_max, distinct_rows=16),
    "top_8_of_64": _TOP_OF_64,
    # Enough rows that some have near ties, which take longer.
    "top_8_of_256": replace(_TOP_OF_256, distinct_rows=2048),
    "softmax": Task(
        "softmax",
        256,
        {"full": 2**13, "few": 128},
        _softmax,
        lambda torch, rows, values, *_: torch.softmax(rows, 1, out=values),
        rtol=1e-5,
    ),
    "row_argmax": Task(
        "row_argmax",
        1024,
        {"full": 2**16, "few": 128},
        lambda rows: Result(rows.max(axis=1), rows.argmax(axis=1)),
        lambda torch, rows, values, indices, _: torch.max(rows, 1, out=(values, indices)),
    ),
    "row_max": Task(
        "row_max",
        4096,
        {"full": 2**14, "few": 16},
        lambda rows: Result(rows.max(axis=1)),
        lambda torch, rows, values, *_: torch.amax(rows, 1, out=values),
    ),
    "top_8_of_256_ties": replace(_TOP_OF_256, scores=_tied_scores),
    "top_8_of_64_bf16": replace(_TOP_OF_64, scores=_tied_scores, row_type="BF16", value_type="BF16"),
    "top_8_of_256_bf16": replace(_TOP_OF_256, scores=_tied_scores, row_type="BF16", value_type="BF16"),
    "softmax_router": Task(
        "softmax_router",
        128,
        {"full": 2**15, "few": 128},
        _softmax_router,
        _softmax_router_in_torch,
        **_ROUTER,
    ),
    "sigmoid_router": Task(
        "sigmoid_router",
        256,
        {"full": 2**14, "few": 128},
        _sigmoid_router,
        _sigmoid_router_in_torch,
        **_ROUTER,
    ),
}
