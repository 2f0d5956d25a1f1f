"""What an asv class needs to measure on a GPU: a base class, and a declaration for each series."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .errors import Problem, Skip
from .machine import driver

ROUNDS = 3


Method = Callable[..., float | Mapping[str, int]]


class Total(int):
    """A count that remembers what it is the sum of."""

    parts: dict[str, int]


def series(
    *,
    unit: str,
    version: str,
    limit: float | None,
    exact: bool = False,
    control: bool | Mapping[str, Sequence[object]] = False,
) -> Callable[[Method], Callable[..., Any]]:
    """Declare a `track_*` method, which returns this process's one value. Lower must be better.

    `version` ties a result to its history: change it when the value comes to mean something else.
    `limit` is the relative rise that counts as a regression, or None for a series that is only shown.
    An `exact` series is a count that is the same in every process, so it takes one round. It may return
    counts by name, whose sum is then the value, and whose changes the gate shows.
    A `control` is a series that no commit can change. To mark some of its cases only, give the values of
    their parameters, as in `{"impl": ["cub"]}`.
    """
    if limit is not None and not 0 <= limit < math.inf:
        raise ValueError(f"limit is {limit}. Give a fraction such as 0.01, or None.")

    def declare(method: Method) -> Callable[..., Any]:
        @functools.wraps(method)
        def track(*args: Any) -> Any:
            result = method(*args)
            if isinstance(result, Mapping):
                total = Total(sum(result.values()))
                total.parts = dict(result)
                return total
            if not math.isfinite(result):
                raise Problem(f"{method.__name__} gave {result}. To skip a case, raise Skip in `prepare`.")
            # asv prints every digit of most units, and keeps statistics only for this form.
            return round(result) if exact else {"samples": [float(f"{result:.5g}")], "number": 1}

        # asv copies a function's attributes into benchmarks.json, where the plugin and the gate read them.
        vars(track).update(unit=unit, version=version, limit=limit, exact=exact)
        vars(track).update(gated=limit is not None, rounds=1 if exact else ROUNDS, control=control)
        if not isinstance(control, bool):
            vars(track)["control"] = {axis: list(map(repr, values)) for axis, values in control.items()}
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
