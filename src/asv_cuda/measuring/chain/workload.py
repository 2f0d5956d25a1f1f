"""A chain's inputs, and what it must give after any number of steps.

A step's input is (last result & mask) ^ seed. Only a group's first lane has a mask, since CUB defines no
other, and the mask has few bits. So a chain is a walk over a few states, and the host can follow
millions of steps by composing one table with itself.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .formats import Array, Format


@dataclass(frozen=True, eq=False)
class Workload:
    format: Format
    seeds: Array
    """Bytes, as [group, lane, byte]. The grid repeats these groups."""
    feedback: Array
    """The bytes of a first lane's mask."""
    reference: Callable[[Array], Array]
    """NumPy's version of the function, on [..., lane, component]. It may give one lane for all."""

    def masks(self) -> Array:
        masks = np.zeros_like(self.seeds)
        masks[:, 0] = self.feedback
        return masks

    def inputs(self) -> Array:
        """Every input that a step can see, as numbers: [state, group, lane, component]."""
        bits = np.flatnonzero(np.unpackbits(self.feedback))
        states = np.zeros((2 ** len(bits), 8 * self.format.size), np.uint8)
        states[:, bits] = np.arange(len(states))[:, None] >> np.arange(len(bits)) & 1
        inputs = np.repeat(self.format.decode(self.seeds)[None], len(states), axis=0)
        inputs[:, :, 0] = self.format.decode(np.packbits(states, axis=-1)[:, None] ^ self.seeds[:, 0])
        return inputs

    def expected(self, steps: int) -> Array:
        """The bytes of the last step's results, as [group, lane or 1, byte]."""
        results, jump = self._table
        groups = np.arange(len(self.seeds))
        state = np.zeros_like(groups)
        for bit in reversed(f"{steps - 1:b}"):
            if bit == "1":
                state = jump[state, groups]
            jump = jump[jump, groups]
        return results[state, groups]

    @functools.cached_property
    def _table(self) -> tuple[Array, Array]:
        """For each state and group: a step's results, and the state that they lead to."""
        results = self.format.encode(self.reference(self.inputs()))
        fed_back = np.unpackbits(results[:, :, 0], axis=-1)[..., np.flatnonzero(np.unpackbits(self.feedback))]
        return results, fed_back @ (1 << np.arange(fed_back.shape[-1]))
