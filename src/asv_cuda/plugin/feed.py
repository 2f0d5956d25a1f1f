"""asv's regression list and Atom feed, with each benchmark's own limit and only what a commit can cause."""

import html
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from asv import feed, util
from asv.plugins.regressions import _GraphDataFilter

from ..model import Case
from ..site import explorer, links, wording
from ..site.history import Line
from ..site.regressions import Regression, Rule
from ..site.slowdowns import Kind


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
        if case.series.is_stock or any(re.match(pattern, name) for pattern in conf.regressions_thresholds):
            return configured._get_threshold(line, None, str(case)), first
        return case.series.limit, first

    return watch


def write(site: Path, found: Sequence[Regression], project: str, prefix: str | None) -> None:
    blamed = [each for each in found if each.found.kind is not Kind.NODE]
    by_case = defaultdict(list)
    for each in sorted(blamed, key=lambda each: each.found.bad):
        by_case[each.line, each.case].append(each)
    rows = [
        [
            str(case),
            explorer.graph_path(line, case.name),
            line.params,
            case.index if case.params else None,
            group[-1].latest,
            (max if case.series.higher_is_better else min)(each.found.before for each in group),
            [_jump(each) for each in group],
        ]
        for (line, case), group in by_case.items()
    ]
    util.write_json(str(site / "regressions.json"), {"regressions": rows}, compact=True)
    entries = sorted((_entry(each, prefix) for each in blamed), key=lambda entry: entry.updated, reverse=True)
    title = _as_xml(f"{project} performance regressions")
    feed.write_atom(str(site / "regressions.xml"), entries, "Airspeed Velocity", title, f"{project}.asv")


def _jump(each: Regression) -> tuple[int | None, int, float, float]:
    return (
        None if each.commits == 1 else each.good.revision,
        each.bad.revision,
        each.found.before,
        each.found.after,
    )


def _as_xml(text: str) -> str:
    """XML cannot hold most control characters, even escaped."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _entry(each: Regression, prefix: str | None) -> Any:
    before, after = (wording.amount(v, each.case.series.unit) for v in (each.found.before, each.found.after))
    address = html.escape((prefix or "index.html#commit-") + each.bad.hash)
    commit = f'<a href="{address}">{each.bad.hash[:8]}</a> {html.escape(each.bad.subject)}'
    where = commit if each.commits == 1 else f"the {each.commits} commits up to {commit}"
    machine = each.line.machine["machine"]
    # A reader shows an entry again if its id changes, and creep has a new end with every commit.
    places = [] if each.found.kind is Kind.CREEP else [each.good.hash, each.bad.hash]
    return feed.FeedEntry(
        _as_xml(f"{wording.rise(each.found.change)} {each.case}"),
        util.js_timestamp_to_datetime(each.line.measured_at[each.found.bad] or each.bad.date),
        links.explore(each.line, each.case),
        _as_xml(f"{html.escape(f'{before} → {after} on {machine}')}, in {where}"),
        [str(each.case), *each.line.params.values(), *places],
        util.js_timestamp_to_datetime(each.bad.date if places else 0),
    )
