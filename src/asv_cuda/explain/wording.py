"""Amounts and names, as an explanation says them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..units import amount

_LONGEST_NAME = 80
_NAMESPACE = re.compile(r"\b(?:at|c10|native|std|cub|thrust|cutlass|detail|kernel)::")


def short_name(name: str) -> str:
    plain = name if len(name) <= _LONGEST_NAME else _NAMESPACE.sub("", name)
    return plain if len(plain) <= _LONGEST_NAME else f"{plain[: _LONGEST_NAME - 1]}…"


def listed(words: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def plural(noun: str) -> str:
    """Of a kind of call, such as "kernel launch" or "copy to the host"."""
    return (
        noun.replace("copy", "copies") if "copy" in noun else f"{noun}{'es' if noun.endswith('ch') else 's'}"
    )


def percent(before: float, after: float) -> str:
    """In brackets, after a space. It is empty if there was nothing before."""
    if before <= 0:
        return ""
    change = after / before - 1
    return f" ({change:+.0%})" if abs(change) >= 0.1 else f" ({change:+.1%})"


def took(before: float, after: float, each: str = "") -> str:
    """As in "takes 10.1 ms a step, and took 2.4 ms (+320%)"."""
    old, new = amount(before, "seconds"), amount(after, "seconds")
    return f"takes {new}{each}, and took {old}{percent(before, after)}"


def number(value: float) -> str:
    """A mean count that is close to a whole number is that number."""
    return f"{value:,.0f}" if abs(value - round(value)) <= 0.1 * abs(value) else f"{value:.2g}"


@dataclass(frozen=True)
class Per:
    """What amounts are given for: one of a run's steps, or with only one, the run."""

    steps: int = 1

    def __str__(self) -> str:
        return " a step" if self.steps > 1 else " a run"

    def count(self, total: float) -> str:
        return number(total / self.steps)

    def both(self, before: float, after: float) -> str:
        return f"{self.count(before)} → {self.count(after)}{self}"

    def times(self, total: float) -> str:
        return f"once{self}" if self.count(total) == "1" else f"{self.count(total)} times{self}"

    def seconds(self, total: float) -> str:
        return amount(total / self.steps, "seconds")
