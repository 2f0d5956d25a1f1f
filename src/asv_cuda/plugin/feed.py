"""asv's regression list and Atom feed. They hold the overview's open events that a commit is blamed for."""

import html
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asv import feed, util
from asv.plugins.regressions import _GraphDataFilter

from ..asv_bridge import settings
from ..errors import Problem
from ..judge.changes import Kind
from ..model import Case
from ..site import cards, explorer, wording
from ..site.events import Change, Event
from ..site.history import Line
from ..site.report import Report
from ..site.watching import Rule

_ADDRESS = "ASV_CUDA_SITE_URL"
_MOST_CASES = 20


def rule(conf: Any, repo: Any, revisions: dict[str, int]) -> Rule:
    """`regressions_thresholds` and `regressions_first_commits` apply as asv documents them."""
    configured = _GraphDataFilter(conf, repo, revisions)

    def watch(line: Line, case: Case) -> tuple[float, int] | None:
        if case.series.limit is None or case.is_control:
            return None
        first = configured._get_start_revision(line, None, str(case))
        if first is None:
            return None
        name = f"{case}@{line.params['branch']}"
        if case.series.origin.is_asvs or any(
            re.match(pattern, name) for pattern in conf.regressions_thresholds
        ):
            return configured._get_threshold(line, None, str(case)), first
        return case.series.limit, first

    return watch


def overview_address(conf: Any) -> str:
    """Absolute if the site's address is known."""
    if not (site := getattr(conf, "site_url", None) or os.environ.get(_ADDRESS)):
        return "index.html"
    if not settings.is_address(site):
        raise Problem(f"{_ADDRESS} is {site!r}. Write {settings.ADDRESS}.")
    return f"{site.removesuffix('index.html').rstrip('/')}/index.html"


def write(site: Path, report: Report, project: str, prefix: str | None, overview: str) -> None:
    blamed = [each for each in report.events if each.is_open and each.kind.blames_commit]
    util.write_json(str(site / "regressions.json"), {"regressions": _rows(blamed)}, compact=True)
    names = wording.Names(report.history.lines)
    feed.write_atom(
        str(site / "regressions.xml"),
        [_entry(each, names, prefix, overview) for each in blamed],
        "Airspeed Velocity",
        _as_xml(f"{project} performance regressions"),
        _as_xml(f"{project}.asv"),
        link=overview,
    )


def _rows(events: Sequence[Event]) -> list[list[Any]]:
    by_case = defaultdict(list)
    for each in (change for event in reversed(events) for change in event.open):
        by_case[each.line, each.case].append(each)
    return [
        [
            str(case),
            explorer.graph_path(line, case.name),
            line.params,
            case.index if case.params else None,
            group[-1].latest,
            (max if case.series.higher_is_better else min)(each.before for each in group),
            [_jump(each) for each in group],
        ]
        for (line, case), group in by_case.items()
    ]


def _jump(each: Change) -> tuple[int | None, int, float, float]:
    good, bad = each.suspects
    return None if bad.depth - good.depth == 1 else good.revision, bad.revision, each.before, each.after


def _as_xml(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _entry(event: Event, names: wording.Names, prefix: str | None, overview: str) -> Any:
    rows, link = cards.rows(event, "open"), f"{overview}#{event.anchor}"
    lead, more = rows[0].lead, f" and {len(rows) - 1} more" * (len(rows) > 1)
    items = "".join(f"<li>{html.escape(_described(each.lead, names))}</li>" for each in rows[:_MOST_CASES])
    address = html.escape(prefix + event.bad.hash if prefix else link)
    place = f'<a href="{address}">{wording.place(event)}</a>'
    where = f"{wording.worse(event.open).capitalize()} {place} {html.escape(event.bad.subject)}"
    measured = max(each.line.measured_at[each.line.commits.index(each.bad)] for each in event.open)
    # A reader shows an entry again if its id changes, and creep has a new end with every commit.
    is_step = event.kind is Kind.STEP
    return feed.FeedEntry(
        _as_xml(f"{wording.rise(lead.size)} {lead.case}{more}"),
        util.js_timestamp_to_datetime(measured or event.bad.date),
        link,
        _as_xml(f"<p>{where}</p><p>{html.escape(cards.sureness(event))}</p><ul>{items}</ul>"),
        [event.bad.hash] if is_step else [_as_xml(str(lead.case)), *map(_as_xml, lead.line.params.values())],
        util.js_timestamp_to_datetime(event.bad.date if is_step else 0),
    )


def _described(each: Change, names: wording.Names) -> str:
    before, after = (wording.amount(value, each.case.series.unit) for value in (each.before, each.now))
    rest = f", which is what is left of {wording.rise(each.first_size)}" * each.is_reduced
    return f"{wording.rise(each.size)} {each.case}: {before} → {after} on {names.line(each.line)}{rest}"
