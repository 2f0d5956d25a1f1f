"""Put one case's values from several nodes on one scale, as far as the history shows how the nodes differ."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

MOST_APART = 0.05
"""A larger jump where one node takes over from another is not taken for the difference between the two."""


def scales(levels: Array, owners: Array) -> tuple[Array, Array]:
    """Two factors for each of the levels, which are in the order of their commits. Divide by either.

    A node that takes turns with earlier ones shows its own factor, as the usual jump between it and them.
    Where a node takes over just once, the jump may be the commit's, as the first factors have it, or the
    node's, as the second have it.
    """
    if (levels <= 0).any():
        return np.ones(len(levels)), np.ones(len(levels))
    logs, listed = np.log(levels).tolist(), owners.tolist()
    jumps = defaultdict(list)
    for place in np.flatnonzero(np.diff(owners)).tolist():
        old, new, jump = listed[place], listed[place + 1], logs[place + 1] - logs[place]
        jumps[new].append((old, jump))
        jumps[old].append((new, -jump))

    def factors(most_at_once: float) -> Array:
        offsets: dict[int, float] = {}
        for node in dict.fromkeys(listed):
            implied = sorted(offsets[other] + jump for other, jump in jumps[node] if other in offsets)
            offsets[node] = _usual(implied, most_at_once)
        return np.exp([offsets[node] for node in listed])

    return factors(0), factors(MOST_APART)


def _usual(jumps: list[float], most_at_once: float) -> float:
    """Of two middle ones, that by which the nodes are more alike. If large, it needs the other's support."""
    if len(jumps) < 2:
        return jumps[0] if jumps and abs(jumps[0]) <= most_at_once else 0
    low, high = jumps[(len(jumps) - 1) // 2], jumps[len(jumps) // 2]
    usual = min(low, high, key=abs)
    return usual if min(abs(usual), high - low) <= MOST_APART else 0


def has_left(owners: Array, last: int) -> bool:
    """Whether the node of the value at `last` is overdue, by how often it measured until then."""
    gaps = np.diff(np.flatnonzero(owners[: last + 1] == owners[last]))
    return bool(len(owners) - 1 - last >= (np.quantile(gaps, 0.9) if gaps.size else 1))
