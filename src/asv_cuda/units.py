"""Values as people read them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

FLAG = "flag"
"""The unit of a series that is 0 for no and 1 for yes."""
MEGABYTE = 1e6
_NAMED = 3


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED
    return ", ".join(names[:_NAMED]) + (f" and {more} more" if more > 0 else "")


def by_text(warnings: Mapping[Any, Sequence[str]]) -> list[str]:
    """Each warning once, with the cases that it is about."""
    cases = defaultdict(list)
    for case, texts in warnings.items():
        for text in texts:
            cases[text].append(str(case))
    return [f"Warning for {some(names)}: {text}" for text, names in cases.items()]


def clipped(lines: Sequence[str], most: int, where: str) -> str:
    """At most that many lines. The middle is left out, since a traceback ends with its cause."""
    if len(lines) > most:
        first = (most - 1) // 2
        gap = f"[{len(lines) - most + 1} more: {where}]"
        lines = [*lines[:first], gap, *lines[len(lines) - (most - 1 - first) :]]
    return "\n".join(lines)


def printable(text: str) -> str:
    """Without the control characters by which a commit subject could steer a terminal."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def yes_or_no(value: float, unit: str) -> str | None:
    """None unless it is a flag's value."""
    return {0.0: "no", 1.0: "yes"}.get(value) if unit == FLAG else None


def quantity(value: float, unit: str) -> str:
    """Seconds get a prefix and a symbol. Any other unit is left for the caller to name."""
    if unit != "seconds":
        return f"{value:.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    for scale, name in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")):
        if abs(value) >= scale * 0.99995:  # or it would round to 1000 of the next
            return f"{value / scale:.4g} {name}"
    return f"{value / 1e-12:.4g} ps" if value else "0 s"


def amount(value: float, unit: str, *, signed: bool = False) -> str:
    """In three digits, with its unit."""
    if unit == "bytes" and abs(value) >= 1e4:
        value, unit = (value / MEGABYTE, "MB") if abs(value) >= MEGABYTE else (value / 1e3, "kB")
    digits = quantity(value if abs(value) >= 1000 else float(f"{value:.3g}"), unit)
    return "+" * (signed and value > 0) + (digits if unit in ("seconds", "") else f"{digits} {unit}")
