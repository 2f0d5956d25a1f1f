"""What a reported number measures, and which way is better where its unit makes that certain."""

import json
import math
import re
from typing import Any, NamedTuple

from ...model import Missing

SECONDS = {"ps": 1e-12, "ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1, "min": 60, "h": 3600}
_SPELLINGS = {
    "ps": "picosecond",
    "ns": "nanosecond|nsec",
    "us": "microsecond|usec|\u03bc",  # The micro sign folds to this letter.
    "ms": "millisecond|msec",
    "s": "second|sec",
    "min": "minute|min",
    "h": "hour|hr",
}
# Not every rate is one of work: think of errors a second.
_WORK = re.compile(
    r"([kmgtp]i? ?)?(b|bit|byte|flop|op|operation|tok|token|sample|item|elem|element|image|img|frame|row|step"
    r"|it|iter|iteration|batch|req|request|query|call|run)(e?s)?|queries"
)
_SHORT_RATES = {"fps": "frames", "qps": "queries"}
_COSTS = "cycles", "instructions"


class Unreadable(Exception):
    """Its text continues a sentence about the file."""


class Measure(NamedTuple):
    name: str
    unit: str
    higher_is_better: bool | None
    """None if only the user can say."""
    scale: float = 1
    """From the file's unit to `unit`."""
    title: str | None = None
    """Its name in the file, where the user gives the direction by that and not by the benchmark's."""
    limit: float = 0.05


class Entry(NamedTuple):
    measure: Measure
    benchmark: str
    value: float | Missing


TIME = Measure("time", "seconds", False)


def of_unit(unit: str) -> Measure:
    """Times become seconds, and "tokens per sec" is "tokens/s"."""
    what, per = (part.strip() for part in re.sub(r"(?i)\bper\b", "/", unit).partition("/")[::2])
    if time := _time(what):
        if not _time(per):  # Seconds a second may be a speed-up or a load.
            return Measure(slug(f"time per {per}") if per else "time", "seconds", False, SECONDS[time])
    elif time := _time(per):
        is_work = _WORK.fullmatch(what.casefold())
        return Measure(slug(f"{what} per second"), f"{what}/s", True if is_work else None, 1 / SECONDS[time])
    elif work := _SHORT_RATES.get(unit.casefold()):
        return of_unit(f"{work}/s")
    elif re.fullmatch(r"[KMGTP](FL)?OPS", unit):  # In any other case, as in "GFLOPs", it may be a count.
        return of_unit(f"{unit[:-1]}/s")
    name = slug(unit.replace("%", " percent ").replace("/", " per "))
    return Measure(name, unit, False if unit.casefold() in _COSTS else None)


def number(value: Any, name: str) -> float:
    """NVBench and github-action-benchmark allow a number in quotes. JavaScript writes NaN as null."""
    try:
        return math.nan if value is None else float(str(value))
    except ValueError:
        raise Unreadable(
            f"gives {name!r:.80} the value {json.dumps(value):.80}. "
            "That must be a bare number, with a point for decimals."
        ) from None


def slug(text: str) -> str:
    return re.sub(r"\W+", "_", text).strip("_")


def _time(word: str) -> str | None:
    word = word.casefold()
    spelt = (symbol for symbol, names in _SPELLINGS.items() if re.fullmatch(f"{symbol}|({names})s?", word))
    return next(spelt, None)
