"""Catch a branch that would pass by changing the suite: a wider limit, or another meaning for a series."""

import math

from ..model import Case, Series


def redefinition(old: Series, new: Series) -> str | None:
    """How `new` differs from `old` so that their values cannot be compared, if it does."""
    directions = ["higher is better" if each.higher_is_better else "lower is better" for each in (old, new)]
    facts = {"unit": [old.unit, new.unit], "direction": directions}
    if old.is_versioned or new.is_versioned:
        facts["version"] = [old.version, new.version]
    changes = [f"its {what} went from {a!r} to {b!r}" for what, (a, b) in facts.items() if a != b]
    return ", and ".join(changes) or None


def widening(old: Case, new: Case) -> str | None:
    if limit_of(new) <= limit_of(old):
        return None
    wider = f"{100 * limit_of(new):g}%" if new.is_gated else "none"
    return f"its limit went from {100 * limit_of(old):g}% to {wider}"


def limit_of(case: Case) -> float:
    """A control is never blamed, so making a case one lifts its limit as surely as ungating it."""
    return math.inf if case.series.limit is None or case.is_control else case.series.limit
