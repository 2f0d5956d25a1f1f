"""Values, cases and lines as the site spells them."""

import datetime
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from ..model import Case, Finding, Status, is_rate, plain_param
from ..report import findings
from ..units import count, quantity, yes_or_no
from .events import Change, Event
from .history import Line

NOTHING = "\N{EN DASH}"
_PREFIXES = (1e12, "T"), (1e9, "G"), (1e6, "M")


def amount(value: float, unit: str) -> str:
    if not math.isfinite(value):
        return NOTHING
    if answer := yes_or_no(value, unit):
        return answer
    if abs(value) >= _PREFIXES[-1][0] and (unit == "bytes" or is_rate(unit)):
        return _prefixed(value) + {"bytes": "B", "bytes/s": "B/s"}.get(unit, f" {unit}")
    text = quantity(value, unit)
    if unit in ("seconds", "unit"):
        return text
    return text + ("×" if unit.startswith("x ") else unit if unit == "%" else f" {unit}")


def tick(value: float, unit: str) -> str:
    """For an axis, whose unit is in its chart's title."""
    if unit == "seconds" or abs(value) < _PREFIXES[-1][0]:
        return quantity(value, unit) if value else "0"
    return _prefixed(value) + "B" * (unit == "bytes")


def _prefixed(value: float) -> str:
    scale, prefix = next(entry for entry in _PREFIXES if abs(value) >= entry[0])
    return f"{value / scale:.4g} {prefix}"


def direction(case: Case, is_worse: bool) -> str:
    """As the gate has it: slower or faster, more or fewer, or else worse or better."""
    return findings.word(Finding(case, Status.SLOWER if is_worse else Status.FASTER))


def worse(changes: Iterable[Change]) -> str:
    """What can be said of them all."""
    return "slower" if all(findings.is_speed(change.case.series) for change in changes) else "worse"


def rise(change: float) -> str:
    return f"{change:+.1%}" if math.isfinite(change) else "from zero"


def limit(fraction: float) -> str:
    return f"limit {100 * fraction:g}%" if fraction else "any worsening counts"


def multiple_of(unit: str, meanings: Mapping[str, str]) -> str:
    """What the values of a unit such as "x native" are a multiple of. Nothing for any other unit."""
    return meanings.get(unit, unit[2:]) if unit.startswith("x ") else ""


def ratio(unit: str, meanings: Mapping[str, str]) -> str:
    """`multiple_of` as a sentence."""
    return f"As a multiple of {what}." if (what := multiple_of(unit, meanings)) else ""


def place(event: Event) -> str:
    commit = event.bad.hash[:8]
    return f"at {commit}" if event.commits == 1 else f"in the {event.commits} commits up to {commit}"


def behind(line: Line) -> str:
    branch = line.params["branch"]
    return f"{count(line.behind, 'commit')} behind {branch}" if line.behind else f"up to date with {branch}"


def plain(param: str) -> str:
    """Without the quotes that asv puts round a string."""
    return text[1:-1] if (text := plain_param(param))[:1] in ("'", '"') else text


def case(each: Case) -> str:
    return each.name + (f"({', '.join(map(plain, each.params))})" if each.params else "")


def day(milliseconds: int) -> str:
    return f"{datetime.datetime.fromtimestamp(milliseconds / 1000, datetime.UTC):%Y-%m-%d}"


def days(event: Event) -> str:
    first, last = day(min(event.dates)), day(max(event.dates))
    return f"on {first}" if first == last else f"from {first} to {last}"


def differences(line: Line, among: Sequence[Line]) -> str:
    """The fewest facts that tell it from the others of its GPU. Nothing, if it is alone."""

    def facts(each: Line) -> dict[str, str]:
        return {"driver": each.machine.get("driver", ""), **each.params, "machine": ""}

    def distinct(keys: Sequence[str]) -> int:
        return len({tuple(facts(each)[key] for key in keys) for each in among})

    chosen: list[str] = []
    while distinct(chosen) < distinct(list(facts(line))):
        chosen.append(max(facts(line), key=lambda key: distinct([*chosen, key])))
    return ", ".join(
        f"{key} {_shortened(facts(line)[key], [facts(each)[key] for each in among])}" for key in chosen
    )


def _shortened(text: str, among: Sequence[str]) -> str:
    """Its first few words, if no other text begins with them."""
    start = " ".join(text.split()[:2])
    return start if all(each == text or not each.startswith(start) for each in among) else text


class Names:
    """A name for each machine and each line, no longer than is needed to tell it from the others."""

    def __init__(self, lines: Sequence[Line]) -> None:
        by_hardware, by_gpu = defaultdict(list), defaultdict(set)
        for line in lines:
            by_hardware[line.hardware].append(line)
            by_gpu[line.machine.get("gpu")].add(line.hardware)
        self._machines = {
            name: _machine(own[0], is_alone=len(by_gpu[own[0].machine.get("gpu")]) == 1)
            for name, own in by_hardware.items()
        }
        self._differences = {line: differences(line, by_hardware[line.hardware]) for line in lines}

    def machine(self, line: Line) -> str:
        return self._machines[line.hardware]

    def line(self, line: Line) -> str:
        return self.machine(line) + f" ({self._differences[line]})" * bool(self._differences[line])


def _machine(line: Line, *, is_alone: bool) -> str:
    if not (gpu := line.machine.get("gpu")):
        return "The machine with no GPU" if line.has_no_gpu else line.hardware
    if is_alone:
        return gpu
    # People rename a folder to say which machine it is.
    return line.folder if gpu in line.folder else f"{gpu} ({line.hardware})"
