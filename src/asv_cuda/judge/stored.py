"""Judge two stored values of one case, by the gate's limits and its rule.

The gate has paired rounds, and a stored value has only its quartiles and its neighbours in the history. So
`errors` gives each value a standard error once, and `verdict` is then a few lines of arithmetic.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..model import Case, Status
from .limits import is_past, relative
from .nodes import scales
from .verdict import Judge

Array = NDArray[Any]

LIKELY, SURE = 2.0, 4.0
"""In standard errors: the 95% interval, and what noise does not reach even in one of many cases."""
LEAST_NEIGHBOURS = 8
"""With fewer differences between commits than this, real changes may be most of them."""
_NEIGHBOURS, _LEAST_WITHOUT_QUARTILES = 31, 4
_OF_STEPS = 4  # times the usual difference. So wide a scatter may be made of real steps.
# Of a normal distribution with a standard deviation of 1:
_QUARTILE_RANGE, _MEDIAN_ERROR = 1.349, 1.253
_MEDIAN_DIFFERENCE, _UPPER_DIFFERENCE = 0.954, 1.627  # between two draws: the median, and the upper quartile


def limit(case: Case) -> float:
    """The case's own limit, or the one by which the gate lists a series that is only shown."""
    if case.series.limit is not None:
        return case.series.limit
    return 0 if case.series.exact else Judge.shown_limit


def verdict(
    before: Any, after: Any, error_before: Any, error_after: Any, limit: float, higher_is_better: bool = False
) -> Any:
    """SLOWER, FASTER, UNCHANGED (within its limit) or NOISY (cannot tell), for numbers or arrays of them.

    As in the gate, a case is slower if it is past its limit and surely not unchanged, and it is unchanged
    only if its whole interval is on the good side of the limit. An error of NaN or infinity gives NOISY.
    Two timed values from different nodes have no verdict either, so give those an infinite error.
    The explorer's script has this rule too, and is tested against this function.
    """
    worse, better, within = tests(before, after, error_before, error_after, limit, higher_is_better)
    statuses = np.array([Status.SLOWER, Status.FASTER, Status.UNCHANGED, Status.NOISY], object)
    return statuses[np.select([worse, better, within], [0, 1, 2], 3)]


def tests(
    before: Any, after: Any, error_before: Any, error_after: Any, limit: float, higher_is_better: bool = False
) -> tuple[Any, Any, Any]:
    """Whether it is worse, whether it is better, and whether it is within its limit."""
    baseline, candidate = (after, before) if higher_is_better else (before, after)
    rise, error = candidate - baseline, np.hypot(error_before, error_after)
    worse = is_past(relative(rise, baseline), limit) & (rise > SURE * error)
    better = is_past(relative(-rise, candidate), limit) & (-rise > SURE * error)
    within = np.isfinite(rise + error) & ~is_past(relative(rise + LIKELY * error, baseline), limit)
    return worse, better, within


def errors(values: Array, low: Array, high: Array, samples: Array, nodes: Array) -> Array:
    """The standard error of each value of one timed case, or NaN where nothing tells it.

    It is the larger of what the value's own quartiles imply, and of the scatter between nearby commits on
    one node. Quartiles alone miss whatever changes from one run to the next, such as the host's load.
    """
    from scipy.special import stdtrit  # Here, since the other commands need not pay for the import.

    count = np.where(samples > 1, samples, np.nan)
    own = (high - low) * (count + 0.2) / (count - 1) / _QUARTILE_RANGE * _MEDIAN_ERROR / np.sqrt(count)
    measured = np.flatnonzero(np.isfinite(values))
    places, differences = _differences(values, nodes, measured)
    is_relative = bool((values[measured] > 0).all())
    scale = values if is_relative else np.ones(len(values))
    if len(places) >= LEAST_NEIGHBOURS:
        scatter = np.interp(np.arange(len(values)), places, _scatter(differences))
        if is_relative and scatter.max() > _OF_STEPS * np.median(differences) and np.ptp(nodes[measured]):
            scatter = np.minimum(scatter, _scatter_across_nodes(values, nodes, measured))
        return np.fmax(own, scatter * scale)
    # A few samples may agree by chance, which Student's t allows for.
    own *= stdtrit(count - 1, 0.975) / stdtrit(np.inf, 0.975)
    if len(places) < _LEAST_WITHOUT_QUARTILES:
        return own
    return np.where(np.isnan(own), np.median(differences) / _MEDIAN_DIFFERENCE * scale, own)


def _differences(values: Array, nodes: Array, measured: Array) -> tuple[Array, Array]:
    """Each value's place, and its distance from the one before on its node: a log ratio if all have one."""
    order = measured[np.argsort(nodes[measured], kind="stable")]
    own = np.log(values[order]) if (values[order] > 0).all() else values[order]
    is_pair = nodes[order][1:] == nodes[order][:-1]
    places, differences = order[1:][is_pair], np.abs(np.diff(own))[is_pair]
    return np.sort(places), differences[np.argsort(places)]


def _scatter_across_nodes(values: Array, nodes: Array, measured: Array) -> Array:
    """Between neighbouring commits, on one scale. Each node sees a step, so a few would look like noise."""
    levels = np.log(values[measured] / scales(values[measured], nodes[measured])[0])
    return np.interp(np.arange(len(values)), measured[1:], _scatter(np.abs(np.diff(levels))))


def _scatter(differences: Array) -> Array:
    """From the upper quartile of the nearest differences, so that hopping between two levels is noise."""
    from scipy.ndimage import rank_filter

    width = min(_NEIGHBOURS, len(differences))
    ranked = rank_filter(differences, 3 * (width - 1) // 4, size=width)
    # Near an end, take the nearest whole window: a mirrored one would count a step there twice.
    whole = np.clip(np.arange(len(differences)), width // 2, len(differences) - 1 - (width - 1) // 2)
    return ranked[whole] / _UPPER_DIFFERENCE
