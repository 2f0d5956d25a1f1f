"""A chain's inputs, and what it must give after any number of steps.

A step's input is (last result & mask) ^ seed. Only a group's first lane has a mask, since CUB defines no
other, and the mask has few bits. So a chain is a walk over a few states, and the host can follow
millions of steps by composing one table with itself.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ...errors import Problem
from .formats import Array, Format

Reference = Callable[[Array], ArrayLike]
"""NumPy's version of a function, on numbers as [..., lane]."""

THREADS = 1024
_MOST_INPUTS = 16 * THREADS
# Mantissa bits by precision. All are above the five that a sum of 32 values needs as headroom.
_FLOAT_FEEDBACK = {8: (5, 6), 11: (5, 8), 24: (6, 10, 14), 53: (28, 32, 36), 113: (92, 96, 100)}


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


def of(form: Format, reference: Reference, inputs: ArrayLike | None, width: int) -> Workload:
    if width not in (1, 2, 4, 8, 16, 32):
        raise Problem(f"width is {width}. Give a power of two up to 32.")
    numbers = default_inputs(form, width) if inputs is None else np.asarray(inputs)
    if not 0 < numbers.size <= _MOST_INPUTS:
        raise Problem(f"There are {numbers.size} inputs. Give from 1 to {_MOST_INPUTS}.")
    groups = np.resize(numbers, (-(-numbers.size // THREADS) * THREADS // width, width))
    return _of(form, reference, form.encode(form.as_components(groups)).tobytes(), width)


@functools.cache
def default_inputs(form: Format, width: int) -> Array:
    """As [group, lane]. Any sum of a group's values has one right answer, whatever its order."""
    random, shape = np.random.default_rng(0), (THREADS // width, width)
    if not form.precision:
        return form.as_numbers(form.decode(random.integers(0, 256, (*shape, form.size), np.uint8)))
    # Whole multiples of one unit, so small that no partial sum rounds, and whose total is never zero.
    top = 2 ** (min(form.precision, 53) - 5)
    units = random.integers(1, top, (*shape, form.components))
    units[:, 0] |= top // 2  # In the top binade, the feedback bits are whole units too.
    units[:, 3::4] = -np.minimum(units[:, 3::4], units[:, 2::4])
    return form.as_numbers(units / top * random.choice([-1, 1], (shape[0], 1, form.components)))


@functools.cache  # Its table takes longer than a case's launches do, and serves each series and peer.
def _of(form: Format, reference: Reference, seeds: bytes, width: int) -> Workload:
    def on_components(values: Array) -> Array:
        numbers = form.as_numbers(values)
        with np.errstate(all="ignore"):
            results = np.asarray(reference(numbers))
        if results.shape == numbers.shape[:-1]:
            results = results[..., None]
        if results.shape not in (numbers.shape, (*numbers.shape[:-1], 1)):
            raise Problem(
                f"The reference turned the shape {numbers.shape} into {results.shape}. Let it use axis=-1."
            )
        if results.dtype.kind in "fc" and not np.isfinite(results).all():
            raise Problem("The reference is not finite for every input. Give `inputs` from its domain.")
        return form.as_components(results)

    bits = _FLOAT_FEEDBACK.get(form.precision) or [32 * (k % form.words) + k for k in range(4)]
    component = sum(1 << bit for bit in bits).to_bytes(form.component_size, "little")
    feedback = np.frombuffer(component * form.components, np.uint8)
    groups = np.frombuffer(seeds, np.uint8).reshape(-1, width, form.size)
    return Workload(form, groups, feedback, on_components)
