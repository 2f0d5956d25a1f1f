"""All that the explorer knows before it loads a value: the cases, lines, commits and events."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from ...judge import limits, stored
from ...model import Case, Series
from ...programs.traced_series import Measure
from .. import links, programs, wording
from ..events import Change, Event
from ..history import Commit, History
from ..watching import Rule
from . import titles
from .blocks import Layout


def of(
    history: History,
    layouts: Sequence[Layout],
    events: Sequence[Event],
    described: Mapping[str, Any],
    rule: Rule,
    units: Mapping[str, str],
) -> dict[str, Any]:
    """Cases, series and commits refer to each other by their places in its lists."""
    first_lines = {case: layout.line for layout in reversed(layouts) for case in layout.cases}
    cases = _numbered([case for each in history.suite.values() for case in each.cases if case in first_lines])
    series = _numbered([case.name for case in cases])
    names = wording.Names(history.lines)
    commits = _numbered([commit for layout in layouts for commit in layout.line.commits])
    tags = defaultdict(list)
    for tag, revision in described["tags"].items():
        tags[revision].append(tag)
    changes = defaultdict(list)
    for number, event in enumerate(events):
        for change in event.changes:
            changes[change.line].append(_change(change, number, cases, commits))
    watched = {change.case: change.limit for event in events for change in event.changes}
    watched |= {case: ruled[0] for case in cases if (ruled := rule(first_lines[case], case))}
    return {
        "project": described["project"],
        "commitUrl": described["show_commit_url"],
        "judge": {"likely": stored.LIKELY, "sure": stored.SURE, "rounding": limits._ROUNDING},
        "series": [
            _series(history.suite[name], history, described["benchmarks"][name], units) for name in series
        ],
        "cases": [_case(case, series[case.name], watched.get(case), history) for case in cases],
        "commits": [
            [each.hash, each.subject, each.date, each.depth, tags[each.revision]] for each in commits
        ],
        "events": [
            {"anchor": each.anchor, "kind": each.kind, "bad": commits[each.bad], "commits": each.commits}
            for each in events
        ],
        "lines": [
            _line(each, names.line(each.line), cases, commits) | {"changes": changes[each.line]}
            for each in layouts
        ],
    }


def _numbered(items: Sequence[Any]) -> dict[Any, int]:
    return {each: number for number, each in enumerate(dict.fromkeys(items))}


def _successor(series: Series, history: History) -> Series | None:
    """Today's series, if these are its values of an older version, unit or set of parameters."""
    today = history.suite.get(history.former.get(series.name, ""))
    if today and (today.version, today.unit, len(today.axes)) != (
        series.version,
        series.unit,
        len(series.axes),
    ):
        return today
    return None


def _was_gated(case: Case, history: History) -> bool:
    """Whether it is an older version of a case that is gated today."""
    if not (today := _successor(case.series, history)):
        return False
    same = [own for own in today.cases if own.params == case.params]
    return any(own.is_gated for own in same or today.cases)


def _series(
    series: Series, history: History, entry: Mapping[str, Any], units: Mapping[str, str]
) -> dict[str, Any]:
    first, successor = series.cases[0], _successor(series, history)
    is_whole_program = programs.is_traced(series) and not programs.is_of_section(series)
    return {
        "name": series.name,
        "title": entry.get("pretty_name") or titles.of(series, history),
        "unit": series.unit,
        "multipleOf": wording.multiple_of(series.unit, units),
        "axes": list(series.axes),
        "exact": series.exact,
        "isOptional": series.is_optional,
        "higherIsBetter": series.higher_is_better,
        "words": {"worse": wording.direction(first, True), "better": wording.direction(first, False)},
        "isAsvs": series.origin.is_asvs,
        "replacedBy": successor and successor.name,
        "movesWithHost": programs.moves_with_host(series),
        "tests": f"{series.owner}.track_{Measure.TESTS}" if is_whole_program else None,
        "sections": f"{series.owner}.track_{Measure.SECTION_TOTAL}" if is_whole_program else None,
    }


def _case(case: Case, series: int, configured: float | None, history: History) -> dict[str, Any]:
    return {
        "id": str(case),
        "label": wording.case(case),
        "series": series,
        "place": case.index,
        "params": list(map(wording.plain, case.params)),
        "limit": case.series.limit if configured is None else configured,
        "judgedBy": stored.limit(case) if configured is None else configured,
        "isGated": case.is_gated,
        "wasGated": _was_gated(case, history),
        "isControl": case.is_control,
    }


def _line(
    layout: Layout, label: str, cases: Mapping[Case, int], commits: Mapping[Commit, int]
) -> dict[str, Any]:
    line = layout.line
    return {
        "id": links.line_id(line),
        "label": label,
        "hardware": line.hardware,
        "gpu": line.machine.get("gpu", ""),
        "nodeNoun": line.node_noun,
        "params": line.params,
        "about": " · ".join(filter(None, (line.params["machine"], line.machine.get("cpu")))),
        "cases": [cases[each] for each in layout.cases],
        "commits": [commits[each] for each in line.commits],
        "measured": layout.measured,
        "withoutProvenance": line.without_provenance,
        "firstRuns": layout.first_runs,
        "casesPerFile": layout.cases_per_file,
        "commitsPerFile": layout.commits_per_file,
    }


def _change(
    change: Change, number: int, cases: Mapping[Case, int], commits: Mapping[Commit, int]
) -> dict[str, Any]:
    return {
        "case": cases[change.case],
        "event": number,
        "good": commits[change.good],
        "bad": commits[change.bad],
        "suspects": [commits[commit] for commit in change.suspects],
        "undone": change.undone and commits[change.undone],
        "undoes": change.undoes and commits[change.undoes],
        "isGone": change.is_gone,
        "before": change.before,
        "after": change.after,
        "now": change.now,
        "isWorse": bool(change.is_worse),
        "isOpen": bool(change.is_open),
        "accepted": change.accepted,
        "caveat": change.caveat,
    }
