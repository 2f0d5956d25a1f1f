"""Where the host spends more time, from the ticks of one run of each side."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from .observation import Tick
from .sites import Site

_MOST_DRIFT = 1.3
_SIGMAS, _NOTABLE, _MOST = 3, 0.15, 3


class Rise(NamedTuple):
    key: Hashable
    seconds: float
    site: Site | None
    """The line that gained most of it."""


def rises(
    old: Sequence[Tick], new: Sequence[Tick], change: float, key: Callable[[Tick], Hashable]
) -> list[Rise]:
    """The groups of ticks that surely rose, and by a good part of `change`, which the verdict's rounds gave.

    These two runs can differ by more or less than those did, since the host's speed drifts. So the base's
    ticks are scaled to that change, as far as drift could explain, and the rises never add up to more.
    """
    before, after = (sum(tick.seconds for tick in side) for side in (old, new))
    drift = min(max((after - change) / before, 1 / _MOST_DRIFT), _MOST_DRIFT) if before else 1
    by_site: dict[Hashable, dict[Site | None, float]] = defaultdict(lambda: defaultdict(float))
    variances = defaultdict[Hashable, float](float)
    for side, factor in ((new, 1.0), (old, -drift)):  # A site keeps the head's line.
        for tick in side:
            by_site[group := key(tick)][tick.sites[0] if tick.sites else None] += factor * tick.seconds
            variances[group] += tick.seconds**2
    sums = {group: sum(own.values()) for group, own in by_site.items()}
    sure = [
        group
        for group in sorted(sums, key=lambda group: -sums[group])[:_MOST]
        if sums[group] > max(_NOTABLE * change, _SIGMAS * math.sqrt(variances[group]))
    ]
    scale = min(1, change / sum(sums[group] for group in sure)) if sure else 1
    return [
        Rise(group, scale * sums[group], max(by_site[group], key=by_site[group].__getitem__))
        for group in sure
    ]
