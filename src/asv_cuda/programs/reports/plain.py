"""The formats that people write themselves: github-action-benchmark's list, and Bencher Metric Format.

Neither says which way is better. That comes from the unit, or else from the user.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...model import is_rate
from .measures import SECONDS, TIME, Entry, Measure, Unreadable, number, of_unit, slug

_BENCHERS_OWN = {
    "latency": TIME._replace(scale=SECONDS["ns"]),
    "throughput": Measure("", "ops/s", True),
    "build_time": TIME,
    "file_size": Measure("", "bytes", False),
}
_DURATION = re.compile(r"(\w+_)?(latency|(compile|compilation|build|run|wall|elapsed)_time)")
_CENTRES = "value", "typical", "median", "p50", "mean"
_LIMIT_OF_SCORES = 0.005
"""For a number of no known kind. A speed's limit would let an accuracy fall from 91 to 87."""

Directions = Mapping[str | None, bool]


def listed(report: list[Any], said: Directions) -> Iterator[Entry]:
    for place, entry in enumerate(report, 1):
        for key in ("name", "unit", "value"):
            if not isinstance(entry, dict) or key not in entry:
                raise Unreadable(f'has no "{key}" in its entry {place}.')
        name, unit = (" ".join(str(entry[key]).split()) for key in ("name", "unit"))
        measure = _directed(by_unit := of_unit(unit), said, name, unit)
        if measure.higher_is_better != by_unit.higher_is_better:  # One unit, such as %, may serve both.
            kind = "score" if measure.higher_is_better else "cost"
            measure = measure._replace(name=slug(f"{kind} {measure.name}"))
        yield Entry(measure, name, number(entry["value"], name))


def is_benchers(report: Any) -> bool:
    """Version 0 has an object of measures for each benchmark, and version 1 a list of variants."""
    return isinstance(report, dict) and all(
        isinstance(variant, dict) and all(isinstance(part, dict) for part in variant.values())
        for own in report.values()
        for variant in (own if isinstance(own, list) else [own])
    )


def bencher(report: dict[str, Any], said: Directions) -> Iterator[Entry]:
    for benchmark, own in report.items():
        for variant in own if isinstance(own, list) else [{"measures": own}]:
            parameters = (f"{key}={value}" for key, value in sorted(variant.get("parameters", {}).items()))
            name = " ".join([benchmark, *parameters])
            for title, metrics in variant["measures"].items():
                if not (centre := next((key for key in _CENTRES if key in metrics), None)):
                    raise Unreadable(f'has no "value" for the {title!r:.80} of {name!r:.80}.')
                measure = _bencher_measure(title)
                measure = _directed(measure, said, title, measure.name)
                yield Entry(measure, name, number(metrics[centre], name))


def _bencher_measure(title: str) -> Measure:
    """Only the server knows the unit of a measure of the user's own, unless its name is one."""
    name = slug(title.replace("/", " per ")).casefold()
    measure = _BENCHERS_OWN.get(name) or of_unit(name.replace("_", " "))
    if measure.higher_is_better is None:
        measure = Measure(name, "", False if _DURATION.fullmatch(name) else None)
    return measure._replace(name=name, title=title)


def _directed(measure: Measure, said: Directions, *names: str) -> Measure:
    if measure.higher_is_better is None and not is_rate(measure.unit):
        measure = measure._replace(limit=_LIMIT_OF_SCORES)
    known = *map(said.get, names), measure.higher_is_better, said.get(None)
    return measure._replace(higher_is_better=next((higher for higher in known if higher is not None), None))
