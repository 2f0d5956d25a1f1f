"""What the overview shows of a traced program: its panel, and in an event the parts that moved."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..judge.limits import is_past, relative
from ..programs.traced_series import LIMIT, PARTS, Measure
from ..programs.traces.profile import Count
from . import charts, general, links, programs, wording
from .blocks import Latest, Panel, Table
from .charts import Chart
from .events import Event
from .history import Commit, History, Line
from .programs import Program

_NAMES: dict[Measure | Count, str] = {
    Measure.ELAPSED: "elapsed time",
    Measure.IN_KERNELS: "kernels",
    Measure.IN_COPIES: "copies",
    Measure.IDLE: "idle time",
    Measure.TOTAL: "the GPU's busy time",
    Measure.STARTUP: "start-up",
    Measure.MEMORY: "peak memory",
    Count.KERNEL_LAUNCHES: "kernel launches",
    Count.GRAPH_LAUNCHES: "graph launches",
    Count.WAITS: "waits for the GPU",
    Count.COPIES: "copies to or from the host",
    Count.COPIED_BYTES: "bytes in those copies",
    Count.ALLOCATIONS: "allocations",
    Measure.TESTS: "tests",
}
_ALWAYS = Measure.ELAPSED, *PARTS, Measure.STARTUP, Measure.MEMORY
_MOST_ROWS = 12


class Part(NamedTuple):
    name: str
    before: str
    after: str
    has_moved: bool


class Account(NamedTuple):
    """Of one program, across an event."""

    program: str
    summary: str
    parts: list[Part]


def panel(program: Program, lines: Sequence[Line], latest: Latest) -> Panel:
    drawn = list(filter(None, [split(program)]))
    for measure in (Measure.TOTAL, Measure.STARTUP, Measure.MEMORY):
        title = _NAMES[measure][0].upper() + _NAMES[measure][1:]
        if (case := program.case(measure)) and np.isfinite(program.values(measure)).any():
            drawn.append(general.chart(latest.history, lines, case, title))
    newest = [
        [name, _amount(value, latest.suite[program.name(measure)].unit)]
        for measure, name in _NAMES.items()
        for value in latest.of(program.name(measure)).values()
    ]
    tables = [
        Table("At the newest commit", (), newest),
        _kernels(program, latest),
        _sections(program, latest),
    ]
    intro = (
        "Elapsed time is that of the steady part, and start-up is the rest of the run. Idle time and "
        "start-up move with the host's speed, so they alone blame no commit. The GPU's busy time leaves out "
        "copies to and from the host."
    )
    return Panel(_title(program), intro, drawn, [table for table in tables if table.rows])


def split(program: Program, marked: Sequence[tuple[Commit, Commit]] = ()) -> Chart | None:
    """Its elapsed time through history, as the sum of its parts."""
    elapsed, parts = program.case(Measure.ELAPSED), {_NAMES[part]: program.values(part) for part in PARTS}
    if not elapsed or not charts.shown(program.line, elapsed, marked).size:
        return None
    svg = charts.stacked(program.line, elapsed, parts, marked)
    caption = general.about_nodes([(program.line, elapsed)], marked)
    link = links.case(program.line, elapsed, marked[0][1] if marked else None)
    return Chart("Elapsed time", svg, list(enumerate(parts)), caption, link)


def accounts(event: Event, history: History) -> list[Account]:
    leads = {
        change.case.series.owner: change
        for change in reversed(event.open)
        if programs.is_traced(change.case.series)
    }
    found = []
    for owner, lead in reversed(leads.items()):
        program = Program(history, lead.line, owner)
        ends = [lead.line.commits.index(commit) for commit in (lead.good, lead.bad)]
        pairs = {measure: program.values(measure)[ends].tolist() for measure in _NAMES}
        if len(set(program.test_sets()[ends])) > 1:
            found.append(
                Account(_title(program), "Tests came or went here, so its totals are not compared.", [])
            )
            continue
        changes = [own for own in event.open if own.case.series.owner == owner]
        blamed = {own.case.series.measure for own in changes}
        for own in changes:
            if own.line is lead.line and programs.is_elapsed(own.case.series):
                pairs |= _elapsed_and_idle(pairs, [own.before, own.after])
        moved = _moved(pairs, blamed)
        parts = [
            Part(_NAMES[measure], _amount(before, unit), _amount(after, unit), measure in moved)
            for measure, (before, after) in pairs.items()
            if not math.isnan(before + after) and (measure in _ALWAYS or measure in moved & set(Count))
            for unit in [history.suite[program.name(measure)].unit]
        ]
        named = [_NAMES[measure] for measure in (*PARTS, Measure.STARTUP, Measure.MEMORY) if measure in moved]
        summary = f"What moved: {', '.join(named)}." if named else "No part of the whole moved by much."
        found.append(Account(_title(program), summary, parts))
    return found


def _elapsed_and_idle(
    pairs: dict[Measure | Count, list[float]], elapsed: list[float]
) -> dict[Measure | Count, list[float]]:
    """An event's elapsed time rests on many commits. With two alone, the idle time would be noisy."""
    rest = np.subtract(elapsed, np.add(pairs[Measure.IN_KERNELS], pairs[Measure.IN_COPIES]))
    return {Measure.ELAPSED: elapsed, Measure.IDLE: np.maximum(rest, 0).tolist()}


def _moved(pairs: dict[Measure | Count, list[float]], blamed: set[str]) -> set[Measure | Count]:
    """The host moves idle time and copies, so those count only as much of an elapsed time that did rise."""
    rises = {measure: after - before for measure, (before, after) in pairs.items()}
    moved: set[Measure | Count] = {measure for measure in pairs if measure in blamed}
    noiseless: list[Measure | Count] = [*Count, Measure.IN_KERNELS]
    moved |= {own for own in noiseless if is_past(abs(relative(rises[own], pairs[own][0])), LIMIT)}
    for whole in (Measure.ELAPSED, Measure.SECTION_ELAPSED):
        if whole in blamed:
            moved |= {part for part in PARTS if 4 * rises[part] > rises[Measure.ELAPSED] > 0}
    if Measure.TOTAL in blamed and 2 * rises[Measure.IN_KERNELS] < rises[Measure.TOTAL]:
        moved.add(Measure.IN_COPIES)
    return moved


def _title(program: Program) -> str:
    return f"Program: {program.owner.removeprefix('run.')}"


def _amount(value: float, unit: str) -> str:
    """A count's row already says of what."""
    return wording.amount(value, unit if unit in ("seconds", "bytes") else "unit")


def _kernels(program: Program, latest: Latest) -> Table:
    means, launches = (latest.of(program.name(measure)) for measure in (Measure.KERNEL, Measure.LAUNCHES))
    totals = {key: mean * launches.get(key, 0) for key, mean in means.items()}
    rows = [
        [
            key[0],
            *(
                _amount(*cell)
                for cell in (
                    (totals[key] or math.nan, "seconds"),
                    (launches.get(key, math.nan), ""),
                    (means[key], "seconds"),
                )
            ),
        ]
        for key in sorted(totals, key=lambda key: -totals[key])
    ]
    return _cut("Kernels and copies", ("", "in all", "launches", "each"), rows)


def _sections(program: Program, latest: Latest) -> Table:
    elapsed, busy = (latest.of(program.name(own)) for own in (Measure.SECTION_ELAPSED, Measure.SECTION_TOTAL))
    rows = [
        [key[0], _amount(elapsed[key], "seconds"), _amount(busy.get(key, math.nan), "seconds")]
        for key in sorted(elapsed, key=lambda key: -elapsed[key])
    ]
    return _cut("Tests and ranges", ("", "elapsed", "GPU busy"), rows)


def _cut(title: str, head: Sequence[str], rows: Sequence[Sequence[str]]) -> Table:
    note = f"The explorer has {len(rows) - _MOST_ROWS} shorter ones." if rows[_MOST_ROWS:] else ""
    return Table(title, head, [[row[0][:200], *row[1:]] for row in rows[:_MOST_ROWS]], note=note)
