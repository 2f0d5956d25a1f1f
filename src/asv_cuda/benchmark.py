"""What an asv class needs to measure on a GPU: a base class, and a declaration for each series."""

import functools
import math
from collections.abc import Callable
from typing import Any

from .errors import Problem, Skip
from .machine import driver

ROUNDS = 3


def series(
    *, unit: str, version: str, limit: float | None, exact: bool = False
) -> Callable[[Callable[..., float]], Callable[..., Any]]:
    """Declare a `track_*` method, which returns this process's one value. Lower must be better.

    `version` ties a result to its history: change it when the value comes to mean something else.
    `limit` is the relative rise that counts as a regression, or None for a series that is only shown.
    An `exact` series is a count that is the same in every process, so it takes one round.
    """

    def declare(method: Callable[..., float]) -> Callable[..., Any]:
        @functools.wraps(method)
        def track(*args: Any) -> Any:
            value = float(method(*args))
            if not math.isfinite(value):
                raise Problem(f"{method.__name__} returned {value}. To skip a case, raise Skip in `prepare`.")
            # asv prints every digit of most units, and keeps statistics only for this form.
            return round(value) if exact else {"samples": [float(f"{value:.5g}")], "number": 1}

        # asv copies a function's attributes into benchmarks.json, where the plugin reads them.
        vars(track).update(unit=unit, version=version, limit=limit, exact=exact)
        vars(track).update(gated=limit is not None, rounds=1 if exact else ROUNDS)
        return track

    return declare


class GpuBenchmark:
    """Skips with no driver, and otherwise hands each case a GPU that is warm and idle."""

    def prepare(self, *params: Any) -> None:
        """Build the case and check its result. Raise `Skip` if it cannot be measured here."""

    def setup(self, *params: Any) -> None:
        if not driver.is_expected():
            raise Skip(driver.ABSENT)
        from .measuring import session

        session.start()
        self.prepare(*params)
        session.settle()

    def teardown(self, *params: Any) -> None:
        """Drop what `prepare` kept, so that the next case in this process starts as the first did."""
        vars(self).clear()
