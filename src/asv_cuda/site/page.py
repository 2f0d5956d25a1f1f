"""Our overview page: one file that opens from anywhere. Its only script reads values off the charts."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import jinja2
from markupsafe import Markup

from ..judge import acceptances
from ..judge.changes import Kind
from ..units import count
from . import cards, charts, general, links, summary, wording
from .blocks import Latest, Panel
from .charts import Chart
from .events import Event
from .history import History, Line
from .own_panels import OwnPanels
from .standing import Standing

_HERE = Path(__file__).parent
# These keep the page under 1 MB however long the history is, and however many machines it has.
_MOST_CARDS, _MOST_BRIEF, _MOST_CHARTS = 10, 80, 24
_PANEL_BYTES, _LEAST_BYTES = 450_000, 20_000  # for all machines, and for one


@dataclass(frozen=True)
class Report:
    """All that the page shows."""

    project: str
    history: History
    events: Sequence[Event]
    standings: Sequence[Standing]
    warnings: Sequence[str]
    prefix: str | None
    """What goes before a commit's hash to link it."""


def write(path: Path, report: Report, own: OwnPanels) -> None:
    history, events = report.history, report.events
    names = wording.Names(history.lines)
    by_hardware = defaultdict(list)
    for line in history.lines:
        by_hardware[line.hardware].append(line)

    def chart(event: Event) -> Chart:
        lead = event.changes[0]
        lines = [each for each in by_hardware[lead.line.hardware] if each.params["branch"] == lead.branch]
        lines.sort(key=lambda each: each is not lead.line)
        return general.chart(lines, lead.case, marked=[lead.suspects], units=own.units)

    script = (_HERE / "page.js").read_text(encoding="utf-8")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE), autoescape=True, undefined=jinja2.StrictUndefined
    )
    templates.globals |= {"say": wording, "count": count, "links": links, "cards": cards, "names": names}
    templates.globals |= {"prefix": report.prefix, "history": history, "units": own.units, "chart_of": chart}
    templates.globals |= {"colours": charts.SERIES_COLOURS, "acceptances": acceptances.FILE}
    lists = _lists(events)
    text = templates.get_template("page.html").render(
        project=report.project,
        notices=summary.notices(events, report.standings, report.warnings, names),
        standings=report.standings,
        off_branch=history.off_branch,
        lists=lists,
        ids=_ids(lists),
        most_cards=_MOST_CARDS,
        most_brief=_MOST_BRIEF,
        sections=_sections(list(by_hardware.values()), history, own, templates),
        script=Markup(script),
        digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    path.write_text(text, encoding="utf-8", errors="replace")


def _lists(events: Sequence[Event]) -> dict[str, list[Event]]:
    """The events under each heading, in the page's order. A trade is both accepted and an improvement."""
    ended = [each for each in events if not each.is_open]
    return {
        "open": [each for each in events if each.is_open and each.kind is not Kind.NODE],
        "unsure": [each for each in events if each.is_open and each.kind is Kind.NODE],
        "accepted": [each for each in events if any(c.accepted and not c.undone for c in each.changes)],
        "better": [each for each in events if any(not c.is_worse for c in each.changes)],
        "undone": [each for each in ended if any(c.undone for c in each.changes)],
    }


def _ids(lists: dict[str, list[Event]]) -> dict[tuple[str, str], list[str]]:
    """By heading and anchor. An id goes to the first entry that has a claim to it."""
    taken: set[str] = set()
    ids = {}
    for heading, events in lists.items():
        for each in events:
            claims = dict.fromkeys([each.anchor, f"event-{each.bad.hash[:8]}"])
            ids[heading, each.anchor] = [claim for claim in claims if claim not in taken]
            taken.update(claims)
    return ids


def _sections(
    groups: Sequence[list[Line]], history: History, own: OwnPanels, templates: jinja2.Environment
) -> list[tuple[Line, Markup]]:
    """The panels of each GPU model on each CPU model, while there is room. Tables are dropped first."""
    sections: list[tuple[Line, Markup]] = []
    room = _PANEL_BYTES
    for lines in groups:
        panels = (
            _panels(lines, history, own, max(2, _MOST_CHARTS // len(groups))) if room > _LEAST_BYTES else []
        )
        only_charts = [replace(each, tables=()) for each in panels if each.charts]
        texts = (templates.get_template("panels.html").render(panels=each) for each in (panels, only_charts))
        text = next((each for each in texts if len(each.encode(errors="replace")) <= room), "")
        room -= len(text.encode(errors="replace"))
        sections.append((lines[0], Markup(text)))
    return sections


def _panels(lines: list[Line], history: History, own: OwnPanels, most_charts: int) -> list[Panel]:
    latest = Latest(lines[0], history.suite, units=own.units)
    shown = [general.history(lines, history.suite, own, most_charts), *own.panels(latest)]
    shown += [general.newest_values(latest), general.conditions(lines)]
    return [panel for panel in shown if panel.charts or panel.tables]
