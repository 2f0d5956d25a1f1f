"""Our overview page: one file with no script, so that it opens from anywhere."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2

from ..units import count
from . import charts, general, links, wording
from .blocks import Latest, Panel
from .charts import Chart
from .history import Commit, History, Line
from .own_panels import OwnPanels
from .regressions import Regression
from .slowdowns import Kind

# These keep the page small however bad the news is. The regression list has the rest.
_MOST_EVENTS, _MOST_CASES, _MOST_CHARTS = 20, 40, 4


@dataclass(frozen=True)
class Event:
    """The cases that got slower at one place in a line's history, worst first."""

    worst: Regression
    shown: list[Regression]
    more: int
    where: str
    chart: Chart | None


@dataclass(frozen=True)
class Section:
    """One GPU model on one CPU model, with a line for each driver and set of libraries."""

    title: str
    lines: list[Line]
    counts: dict[str, int]
    """Of the cases, by the name of the kind of slowdown."""
    events: dict[str, list[Event]]
    unlisted: bool
    accepted: int
    failures: int
    panels: list[Panel]

    @property
    def commits(self) -> int:
        return len({commit.hash for line in self.lines for commit in line.commits})


def write(
    path: Path,
    history: History,
    found: Sequence[Regression],
    own: OwnPanels,
    project: str,
    prefix: str | None,
) -> None:
    """`prefix` goes before a commit's hash to link it. With none, a commit links to the page's own list."""
    groups = defaultdict(list)
    for line in history.lines:
        groups[line.machine["machine"].removesuffix(f"_r{line.machine.get('driver')}")].append(line)
    sections = [
        _section(lines, history, found, own, _title(name, lines[0], history))
        for name, lines in groups.items()
    ]
    commits: dict[str, Commit] = {commit.hash: commit for line in history.lines for commit in line.commits}
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    templates = jinja2.Environment(loader=loader, autoescape=True, undefined=jinja2.StrictUndefined)
    text = templates.get_template("page.html").render(
        project=project,
        sections=sections,
        prefix=prefix,
        commits=sorted(commits.values(), key=lambda commit: -commit.revision),
        say=wording,
        count=count,
        links=links,
        colours=charts.SERIES_COLOURS,
    )
    path.write_text(text, encoding="utf-8", errors="replace")


def _title(name: str, line: Line, history: History) -> str:
    if not (gpu := line.machine.get("gpu")):
        return "No GPU" if name == "no-gpu" else name
    alike = {
        each.machine["machine"].rpartition("_r")[0]
        for each in history.lines
        if each.machine.get("gpu") == gpu
    }
    return gpu if len(alike) == 1 else f"{gpu} ({name})"


def _section(
    lines: list[Line], history: History, found: Sequence[Regression], own: OwnPanels, title: str
) -> Section:
    latest = Latest(lines[0], history.suite)
    shown = [general.history(lines, history.suite, own.headlines), *own.panels(latest)]
    shown += [general.newest_values(latest), general.conditions(lines)]
    by_kind = {
        kind.name: [each for each in found if each.found.kind is kind and each.line in lines] for kind in Kind
    }
    unexcused = {each.case for each in by_kind["STEP"] if not each.accepted}
    return Section(
        title,
        lines,
        counts={kind: len({each.case for each in group}) for kind, group in by_kind.items()},
        events={kind: _events(group, lines) for kind, group in by_kind.items()},
        unlisted=any(
            len({(each.line, each.good, each.bad) for each in group}) > _MOST_EVENTS
            for group in by_kind.values()
        ),
        accepted=len({each.case for each in by_kind["STEP"] if each.accepted} - unexcused),
        failures=sum(int(row[-1]) for row in general.reasons(lines[0], "failed")),
        panels=[panel for panel in shown if panel.charts or panel.tables],
    )


def _events(found: list[Regression], lines: list[Line]) -> list[Event]:
    places = defaultdict(list)
    # Times first: a register more is a larger share than most slowdowns, and matters less.
    for each in sorted(found, key=lambda each: (each.case.series.exact, -abs(each.found.change))):
        places[each.line, each.good, each.bad].append(each)
    events: list[Event] = []
    for (line, good, bad), group in list(places.items())[:_MOST_EVENTS]:
        is_drawn = len(events) < _MOST_CHARTS
        chart = general.chart(lines, group[0].case, marked=[(good, bad)]) if is_drawn else None
        more = max(0, len(group) - _MOST_CASES)
        events.append(Event(group[0], group[:_MOST_CASES], more, wording.differences(line, lines), chart))
    return events
