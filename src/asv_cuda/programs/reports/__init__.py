"""The JSON that a command writes for `--values`, as cases."""

import json
import math
import shlex
import statistics
from collections import Counter, defaultdict
from pathlib import Path

from ...errors import ProgramFailure
from ...model import Case, Cause, Missing, Origin, Outcome, Series, Value, is_rate
from ...subjects.recipe import Command
from ...units import some
from . import harnesses, plain
from .measures import Entry, Measure, Unreadable

_MOST_BYTES = 500e6
_FORMATS = (
    'Write a list such as [{"name": "decode", "unit": "tokens/s", "value": 1234.5}]. '
    "The JSON of Bencher, NVBench, Google Benchmark and pytest-benchmark is read too."
)


def outcomes(command: Command, path: Path, limit: float | None) -> dict[Case, Outcome]:
    about = f"{command.values}, which `{command.text}` should write,"
    if not path.is_file() or path.stat().st_size > _MOST_BYTES:
        raise ProgramFailure(f"{about} is missing or over 500 MB. Name it from the repository's root.")
    try:
        entries = _entries(command, path.read_bytes())
    except Unreadable as fault:
        raise ProgramFailure(f"{about} {fault}\n{_FORMATS}") from None
    if open_ones := [entry for entry in entries if entry.measure.higher_is_better is None]:
        raise ProgramFailure(_ask_for_direction(str(command.values), open_ones))
    measures: dict[str, Measure] = {}
    repeats: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        measures.setdefault(entry.measure.name, entry.measure)
        repeats[entry.measure.name][repr(entry.benchmark)].append(entry)
    found: dict[Case, Outcome] = {}
    for name, benchmarks in repeats.items():
        series = Series(
            f"run.{command.label}.track_{name}",
            measures[name].unit,
            command.version,
            measures[name].limit if limit is None else limit,
            {"benchmark": list(benchmarks)},
            higher_is_better=bool(measures[name].higher_is_better),
            needs_gpu=None,
            origin=Origin.PROGRAM,
        )
        found |= {case: _outcome(series, benchmarks[case.params[0]]) for case in series.cases}
    if not any(isinstance(outcome, Value) for outcome in found.values()):
        reasons = [outcome.reason for outcome in found.values() if isinstance(outcome, Missing)]
        raise ProgramFailure(f"{about} has no value. Check the command's filter. {[*reasons, _FORMATS][0]}")
    return found


def _entries(command: Command, data: bytes) -> list[Entry]:
    try:
        report = json.loads(data)
        if isinstance(report, list):
            entries = list(plain.listed(report, command.higher_is_better))
        elif plain.is_benchers(report) and "benchmarks" not in report:
            entries = list(plain.bencher(report, command.higher_is_better))
        else:
            return list(harnesses.entries(report))
    except json.JSONDecodeError as error:
        place = f"at line {error.lineno}, column {error.colno}"
        raise Unreadable(f"is not JSON {place}." if data.strip() else "is empty.") from None
    except UnicodeDecodeError:
        raise Unreadable("is not UTF-8.") from None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise Unreadable("is in no format that --values reads.") from None
    # These formats have no repetitions, and a mean of two benchmarks could hide a slowdown of one.
    for (_, name), times in Counter((entry.measure.name, entry.benchmark) for entry in entries).items():
        if times > 1:
            raise Unreadable(f"has {name!r:.80} {times} times. Give each value a name of its own.")
    return entries


def _ask_for_direction(file: str, entries: list[Entry]) -> str:
    names = list(dict.fromkeys(entry.measure.title or entry.benchmark for entry in entries))
    listed = some([f"{name!r:.80}" for name in names])
    question = f"{file} does not say whether higher or lower is better for {listed}."
    cure = f"Say which, as in --values {shlex.quote(f'{file}:higher')}"
    if len(names) == 1:
        return f"{question} {cure}, or :lower."
    return f"{question} {cure}, or for each: {shlex.quote(f'{file}:{names[0]}=higher,{names[1]}=lower')}."


def _outcome(series: Series, repeats: list[Entry]) -> Outcome:
    """Repetitions in one process are one sample."""
    is_speed = series.is_time or (is_rate(series.unit) and series.higher_is_better)
    numbers = []
    for measure, _, value in repeats:
        if isinstance(value, Missing):
            return value
        if is_speed and not 0 < value < math.inf:
            return Missing(
                Cause.FAILED, f"It gave {value:g}, which is no time or rate. Was its work removed?"
            )
        if not math.isfinite(value):
            return Missing(Cause.FAILED, f"It gave {value:g}, which cannot be compared.")
        numbers.append(value * measure.scale)
    return Value(statistics.fmean(numbers))
