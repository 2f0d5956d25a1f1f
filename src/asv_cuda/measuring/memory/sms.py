"""Run on a chosen SM. See on_sm.cuh."""

import functools
from pathlib import Path

import cupy
import numpy as np

from .. import device

CHASE = Path(__file__).with_name("chase.cu")
BLOCK = (1024,)


def covering_grid() -> tuple[int]:
    return (4 * device.properties()["multiProcessorCount"],)


def ids() -> list[int]:
    """The current GPU's SMs, whose numbers may have gaps."""
    return _ids(device.current())


def spread(count: int) -> list[int]:
    """`count` SMs from across the chip, always the same ones."""
    return [ids()[index * len(ids()) // count] for index in range(count)]


@functools.cache
def _ids(ordinal: int) -> list[int]:
    found = cupy.empty(covering_grid(), np.uint32)
    device.kernel(CHASE, "survey")(covering_grid(), BLOCK, (found,))
    return sorted(set(device.fetch(found).tolist()))
