"""Workloads for reductions, with one right answer whatever the order of the operations."""

import functools

import numpy as np

from .formats import FORMATS, Array, Format
from .workload import Workload

_THREADS = 1024
_OPERATORS = {"sum": np.add, "min": np.minimum, "max": np.maximum}
# Mantissa bits by precision. All are above the five that a sum of 32 values needs as headroom.
_FLOAT_FEEDBACK = {8: (5, 6), 11: (5, 8), 24: (6, 10, 14), 53: (28, 32, 36), 113: (92, 96, 100)}


@functools.cache
def reduction(op: str, dtype: str, width: int) -> Workload:
    form = FORMATS[dtype]
    random = np.random.default_rng(0)
    shape = (_THREADS // width, width)
    if not form.precision:
        seeds = random.integers(0, 256, (*shape, form.size), np.uint8)
    elif op == "sum":
        seeds = form.encode(_exactly_summable(random, (*shape, form.components), form.precision))
    else:
        seeds = form.encode(random.uniform(0.01, 100, (*shape, 1)) * random.choice([-1, 1], (*shape, 1)))
    if op != "sum":
        _arrange_contests(seeds, form, op)
    reference = functools.partial(_OPERATORS[op].reduce, axis=-2, keepdims=True)
    return Workload(form, seeds, _feedback(form), reference)


def identity(dtype: str) -> Workload:
    """For the chain that holds only glue."""
    plain = reduction("sum", dtype, 32)
    return Workload(plain.format, plain.seeds, plain.feedback, lambda values: values)


def _exactly_summable(random: np.random.Generator, shape: tuple[int, ...], precision: int) -> Array:
    """Whole multiples of one unit, so small that no partial sum rounds, and whose total is never zero."""
    top = 2 ** (min(precision, 53) - 5)
    units = random.integers(1, top, shape)
    units[:, 0] |= top // 2  # In the top binade, the feedback bits are whole units too.
    units[:, 3::4] = -np.minimum(units[:, 3::4], units[:, 2::4])
    return units / top * random.choice([-1, 1], (shape[0], 1, shape[2]))


def _arrange_contests(seeds: Array, form: Format, op: str) -> None:
    """Make lower words decide some groups, and the lane that is fed back win half of them."""
    for word in range(2 if form.name == "F128" else 1, form.words):  # Its lowest word is always zero here.
        tied = seeds[2 * word :: 8]
        tied[:, :, 4 * word :] = tied[:, :1, 4 * word :]
    for group in seeds[::2]:
        values = form.decode(group)[:, 0]
        winner = values.argmin() if op == "min" else values.argmax()
        group[[0, winner]] = group[[winner, 0]]


def _feedback(form: Format) -> Array:
    bits = _FLOAT_FEEDBACK.get(form.precision) or [32 * (k % form.words) + k for k in range(4)]
    component = sum(1 << bit for bit in bits).to_bytes(form.component_size, "little")
    return np.frombuffer(component * form.components, np.uint8)
