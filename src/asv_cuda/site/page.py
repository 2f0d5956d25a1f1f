"""Our overview page: one file that opens from anywhere. It is whole without its script."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import jinja2
from markupsafe import Markup

from ..judge import acceptances
from ..judge.changes import Kind
from ..programs.traced_series import Measure
from ..units import count
from . import cards, charts, commands, general, links, program_panels, programs, summary, wording
from .blocks import Latest, Panel
from .charts import Chart
from .events import Event
from .history import History, Line
from .own_panels import OwnPanels
from .programs import Program
from .report import Report

_HERE = Path(__file__).parent
# These keep the page under 1 MB however long the history is, and however many machines it has.
_MOST_CARDS, _MOST_BRIEF, _MOST_CHARTS = 10, 80, 24
_PANEL_BYTES, _LEAST_BYTES = 650_000, 20_000  # for all machines, and for one


def write(path: Path, report: Report, project: str, prefix: str | None, own: OwnPanels) -> None:
    """`prefix` goes before a commit's hash to link it."""
    history = report.history
    names = wording.Names(history.lines)
    by_hardware = defaultdict(list)
    for line in history.lines:
        by_hardware[line.hardware].append(line)

    def chart(event: Event) -> Chart:
        lead = event.changes[0]
        lines = [each for each in by_hardware[lead.line.hardware] if each.params["branch"] == lead.branch]
        lines.sort(key=lambda each: each is not lead.line)
        series, marked = lead.case.series, [lead.suspects]
        elapsed = f"{series.owner}.track_{Measure.ELAPSED}"
        has_elapsed = programs.is_traced(series) and any(change.case.name == elapsed for change in event.open)
        split = has_elapsed and program_panels.split(Program(history, lead.line, series.owner), marked)
        return split or general.chart(history, lines, lead.case, marked=marked, units=own.units)

    script = (_HERE / "page.js").read_text(encoding="utf-8")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.globals |= {"say": wording, "count": count, "links": links, "cards": cards, "names": names}
    templates.globals |= {"prefix": prefix, "history": history, "units": own.units, "chart_of": chart}
    templates.globals |= {"colours": charts.SERIES_COLOURS, "acceptances": acceptances.FILE}
    templates.globals |= {"commands": commands, "accounts": program_panels.accounts}
    lists = _lists(report)
    text = templates.get_template("page.html").render(
        project=project,
        notices=summary.notices(report, names),
        standings=report.standings,
        off_branch=history.off_branch,
        lists=lists,
        ids=_ids(lists, report.events),
        worse={
            key: wording.worse(change for event in events for change in event.open).capitalize()
            for key, events in lists.items()
        },
        most_cards=_MOST_CARDS,
        most_brief=_MOST_BRIEF,
        sections=_sections(list(by_hardware.values()), history, own, templates),
        script=Markup(script),
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.write_text(text, encoding="utf-8", errors="replace")


def _lists(report: Report) -> dict[str, list[Event]]:
    """The events under each heading, in the page's order. A trade is both accepted and an improvement."""
    events = report.events
    return {
        "open": [event for event in events if event.is_open and event.kind.blames_commit],
        "likely": [event for event in events if event.is_open and event.kind is Kind.LIKELY],
        "unsure": [event for event in events if event.is_open and event.kind is Kind.NODE],
        "host": list(report.host_steps),
        "accepted": [event for event in events if cards.rows(event, "accepted")],
        "better": [event for event in events if cards.rows(event, "better")],
        "undone": [event for event in events if not event.is_open and cards.rows(event, "undone")],
    }


def _ids(lists: dict[str, list[Event]], events: Sequence[Event]) -> dict[tuple[str, str], list[str]]:
    """By heading and anchor. An id goes to the first entry that has a claim to it.

    An event that only takes back a slowdown has no entry, so its id leads to that slowdown.
    """
    listed = {event.anchor for own in lists.values() for event in own}
    returns = defaultdict(list)
    for event in (event for event in events if event.anchor not in listed):
        returns[event.changes[0].case, event.changes[0].undoes].append(event.anchor)
    taken: set[str] = set()
    ids = {}
    for heading, own in lists.items():
        for event in own:
            claims = [event.anchor, f"event-{event.bad.hash[:8]}"]
            claims += [
                anchor for change in event.changes for anchor in returns.get((change.case, change.bad), ())
            ]
            ids[heading, event.anchor] = [claim for claim in dict.fromkeys(claims) if claim not in taken]
            taken.update(claims)
    return ids


def _sections(
    groups: Sequence[list[Line]], history: History, own: OwnPanels, templates: jinja2.Environment
) -> list[tuple[Line, Markup, bool]]:
    """The panels of each GPU model on each CPU model, and whether they are the first of that GPU model.

    Those come first and share the room, and each has at least a chart. The others get what is left.
    """
    firsts = {lines[0].machine.get("gpu") or lines[0].hardware: lines for lines in reversed(groups)}
    leading = [lines for lines in groups if lines in firsts.values()]
    sections, room = [], _PANEL_BYTES
    for place, lines in enumerate([*leading, *(lines for lines in groups if lines not in leading)]):
        leads, text = place < len(leading), ""
        share = room // max(1, len(leading) - place)
        if leads or share > _LEAST_BYTES:
            for panels in _ever_shorter(_panels(lines, history, own, max(2, _MOST_CHARTS // len(groups)))):
                text = templates.get_template("panels.html").render(panels=panels)
                if len(text.encode(errors="replace")) <= share:
                    break
        room -= len(text.encode(errors="replace"))
        sections.append((lines[0], Markup(text), leads))
    return sections


def _ever_shorter(panels: list[Panel]) -> Iterator[list[Panel]]:
    yield panels
    in_view = (replace(panel, tables=[own for own in panel.tables if not own.folded]) for panel in panels)
    yield [panel for panel in in_view if panel.charts or panel.tables]
    drawn = [replace(panel, tables=()) for panel in panels if panel.charts]
    yield from (drawn[:kept] for kept in range(len(drawn), 0, -1))
    yield [replace(panel, charts=panel.charts[:1]) for panel in drawn[:1]]


def _panels(lines: list[Line], history: History, own: OwnPanels, most_charts: int) -> list[Panel]:
    latest = Latest(lines[0], history, units=own.units)
    shown = [program_panels.panel(program, lines, latest) for program in Program.on(history, lines[0])]
    shown += [general.headlines(history, lines, own, most_charts), *own.panels(latest)]
    shown += [general.newest_values(latest), general.former_values(latest), general.conditions(lines)]
    return [panel for panel in shown if panel.charts or panel.tables]
