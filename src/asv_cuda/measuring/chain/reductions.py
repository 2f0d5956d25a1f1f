"""Inputs for reductions, with one right answer whatever the order of the operations."""

import functools

import numpy as np

from . import workload
from .formats import FORMATS, Array, Format

REFERENCES: dict[str, workload.Reference] = {
    op: functools.partial(ufunc.reduce, axis=-1)
    for op, ufunc in {"sum": np.add, "min": np.minimum, "max": np.maximum}.items()
}


@functools.cache
def inputs(op: str, dtype: str, width: int) -> Array:
    form = FORMATS[dtype]
    numbers = workload.default_inputs(form, width)
    if op == "sum":
        return numbers
    if form.precision:
        random = np.random.default_rng(0)
        numbers = random.uniform(0.01, 100, numbers.shape) * random.choice([-1, 1], numbers.shape)
    seeds = form.encode(form.as_components(numbers))
    _arrange_contests(seeds, form, op)
    return form.as_numbers(form.decode(seeds))


def _arrange_contests(seeds: Array, form: Format, op: str) -> None:
    """Make lower words decide some groups, and the lane that is fed back win half of them."""
    for word in range(2 if form.name == "F128" else 1, form.words):  # Its lowest word is always zero here.
        tied = seeds[2 * word :: 8]
        tied[:, :, 4 * word :] = tied[:, :1, 4 * word :]
    for group in seeds[::2]:
        values = form.decode(group)[:, 0]
        winner = values.argmin() if op == "min" else values.argmax()
        group[[0, winner]] = group[[winner, 0]]
