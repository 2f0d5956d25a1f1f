"""Values, cases and lines as the site spells them."""

import datetime
import math
from collections.abc import Sequence

from ..model import Case, plain_param
from ..units import quantity
from .history import Line

NOTHING = "\N{EN DASH}"


def amount(value: float, unit: str) -> str:
    if not math.isfinite(value):
        return NOTHING
    text = quantity(value, unit)
    if unit in ("seconds", "unit"):
        return text
    return text + ("×" if unit.startswith("x ") else unit if unit == "%" else f" {unit}")


def rise(change: float) -> str:
    return f"{change:+.1%}" if math.isfinite(change) else "from zero"


def plain(param: str) -> str:
    """Without the quotes that asv puts round a string."""
    return text[1:-1] if (text := plain_param(param))[:1] in ("'", '"') else text


def case(each: Case) -> str:
    return each.name + (f"({', '.join(map(plain, each.params))})" if each.params else "")


def day(milliseconds: int) -> str:
    return f"{datetime.datetime.fromtimestamp(milliseconds / 1000, datetime.UTC):%Y-%m-%d}"


def differences(line: Line, among: Sequence[Line]) -> str:
    """What tells it from the others of its GPU. Nothing, if it is alone."""

    def facts(each: Line) -> dict[str, str]:
        return {"driver": each.machine.get("driver", ""), **each.params, "machine": ""}

    varying = [key for key in facts(line) if len({facts(each)[key] for each in among}) > 1]
    return ", ".join(f"{key} {facts(line)[key]}" for key in varying)
