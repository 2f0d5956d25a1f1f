"""What an asv class needs to measure on a GPU: a base class, and a declaration for each series."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .errors import Problem, Skip
from .machine import driver
from .model import Detail, Value, is_rate

ROUNDS = 3
_DIGITS, _FINE_DIGITS, _FINE_LIMIT = 5, 12, 0.001

Method = Callable[..., float | Mapping[str, float]]


class _Total(int):
    """A count that remembers what it is the sum of."""

    parts: Mapping[str, float]


def series(
    *,
    unit: str,
    version: str,
    limit: float | None,
    exact: bool = False,
    control: bool | Mapping[str, Sequence[object]] = False,
    higher_is_better: bool | None = None,
    needs_gpu: bool | None = None,
) -> Callable[[Method], Callable[..., Any]]:
    """Declare a `track_*` method, which returns this process's one value.

    `version` ties a result to its history: change it when the value comes to mean something else.
    `limit` is the relative worsening that counts as a regression, or None for a series that is only shown.
    An `exact` series is the same in every process, so it takes one round. A method may return numbers by
    name, whose sum is then the value, and whose changes the gate shows.
    A `control` is a series that no commit can change. To mark some of its cases only, give the values of
    their parameters, as in `{"impl": ["cub"]}`.
    `higher_is_better` is by default true of a unit that ends in "/s".
    `needs_gpu=False` puts the series in the static gate, as all in a module named codegen are by default.
    """
    if limit is not None and not 0 <= limit < math.inf:
        raise ValueError(f"limit is {limit}. Give a fraction such as 0.01, or None.")
    # asv copies a function's attributes into benchmarks.json, but drops NumPy's types without a word.
    declared = {
        "unit": str(unit),
        "version": str(version),
        "limit": None if limit is None else float(str(limit)),
        "gated": limit is not None,
        "exact": bool(exact),
        "rounds": 1 if exact else ROUNDS,
        "control": _control(control),
        "higher_is_better": is_rate(unit) if higher_is_better is None else bool(higher_is_better),
        **({} if needs_gpu is None else {"needs_gpu": bool(needs_gpu)}),
    }
    # asv prints every digit of most units, so only those that the limit needs are kept.
    digits = _FINE_DIGITS if exact or (limit is not None and limit < _FINE_LIMIT) else _DIGITS

    def declare(method: Method) -> Callable[..., Any]:
        @functools.wraps(method)
        def track(*args: Any) -> Any:
            if needs_gpu and not driver.is_expected():
                raise Skip(driver.ABSENT)
            result, parts = method(*args), {}
            if isinstance(result, Mapping):
                parts = {str(name): _number(each, method) for name, each in result.items()}
                result = sum(parts.values())
            number = _number(result, method)
            if exact and isinstance(number, int):
                total = _Total(number)
                total.parts = parts
                return total
            # asv keeps statistics only for this form, and ignores the other keys.
            return {"samples": [float(f"{number:.{digits}g}")], "number": 1, "parts": parts}

        vars(track).update(declared)
        return track

    return declare


def value_of(result: Any) -> Value:
    """From what a method that `series` has declared returns."""
    if isinstance(result, dict):
        return Value(result["samples"][0], {Detail.PARTS: result.get("parts", {})})
    return Value(_number(result, value_of), {Detail.PARTS: getattr(result, "parts", {})})


def _control(control: bool | Mapping[str, Sequence[object]]) -> bool | dict[str, list[str]]:
    if not isinstance(control, Mapping):
        return bool(control)
    listed = {axis: [values] if isinstance(values, str) else values for axis, values in control.items()}
    return {axis: list(map(repr, values)) for axis, values in listed.items()} or False


def _number(result: Any, method: Callable[..., object]) -> float:
    """A whole number comes back as an int. NumPy's, CuPy's and PyTorch's scalars are numbers too."""
    if getattr(result, "shape", None) in ((), (1,)):
        result = result.item()
    if not hasattr(result, "__float__") or hasattr(result, "shape") or not math.isfinite(result):
        raise Problem(
            f"{method.__name__} gave {result!r:.60}, which is not a finite number. "
            "To skip a case, raise Skip in `prepare`."
        )
    return int(result) if result == int(result) else float(result)


class GpuBenchmark:
    """Skips with no driver, and otherwise hands each case a GPU that is warm and idle."""

    def prepare(self, *params: Any) -> None:
        """Build the case and check its result. Raise `Skip` if it cannot be measured here."""

    def setup(self, *params: Any) -> None:
        if not driver.is_expected():
            raise Skip(driver.ABSENT)
        from .measuring import session

        session.clear()
        self.prepare(*params)
        session.settle()

    def teardown(self, *params: Any) -> None:
        """Drop what `prepare` kept, so that the next case in this process starts as the first did."""
        vars(self).clear()
