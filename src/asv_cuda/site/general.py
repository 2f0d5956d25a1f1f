"""The panels that any suite has: its history, its newest values, and what it was measured on."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from ..machine import watch
from ..model import Case
from . import charts, links, programs, wording
from .blocks import Latest, Panel, Table
from .charts import Chart
from .history import Commit, History, Line
from .own_panels import OwnPanels

_MOST_CHARTS, _MOST_TABLES = 9, 60


def chart(
    history: History,
    lines: Sequence[Line],
    case: Case,
    title: str = "",
    marked: Sequence[tuple[Commit, Commit]] = (),
    units: Mapping[str, str] | None = None,
) -> Chart:
    """With a line for each earlier version of the case that has its unit."""
    versions = _versions(history, case)
    traces = [(line, own) for own in versions for line in lines if charts.shown(line, own, marked).size]
    traces = traces[: charts.SERIES_COLOURS]
    names = [
        ", ".join(
            filter(None, [wording.differences(line, lines), own.name.removeprefix(case.name).strip(" []")])
        )
        for line, own in traces
    ]
    legend = list(enumerate(name or "today's version" for name in names)) if any(names) else []
    unit, ratio = case.series.unit, wording.ratio(case.series.unit, units or {})
    title = title or wording.case(case) + ("" if ratio or unit in ("seconds", "unit") else f", {unit}")
    title += " (higher is better)" * case.series.higher_is_better
    caption = f"{ratio} {about_nodes(traces, marked)}".strip()
    link = links.case(*traces[0], marked[0][1] if marked else None)
    return Chart(title, charts.history(traces, marked), legend, caption, link)


def about_nodes(traces: Sequence[tuple[Line, Case]], marked: Sequence[tuple[Commit, Commit]]) -> str:
    for line, case in traces:
        nodes = line.series[case.name].nodes[charts.shown(line, case, marked), case.index]
        if charts.takeovers(nodes).size:
            return f"At a dotted upright line, another {line.node_noun} took over."
        if len(set(nodes.tolist())) > 1:
            return f"From {len(set(nodes.tolist()))} {line.node_noun}s in turn."
    return ""


def _versions(history: History, case: Case) -> list[Case]:
    """The case, and then its earlier versions that have its unit."""
    former = (history.suite[name] for name, was in history.former.items() if was == case.name)
    alike = (series for series in former if series.unit == case.series.unit)
    return [case, *(own for series in alike for own in series.cases if own.params == case.params)]


def headlines(history: History, lines: Sequence[Line], own: OwnPanels, most: int) -> Panel:
    """The suite's headline cases. If it names none, a case of each series in turn, gated times first."""

    def has(case: Case) -> bool:
        versions = _versions(history, case)
        return any(charts.shown(line, version).size for line in lines for version in versions)

    listed = [series for name, series in history.suite.items() if name not in history.former]
    named = {wording.case(case): case for series in listed for case in series.cases}
    chosen = [
        (named[name], title) for name, title in own.headlines.items() if name in named and has(named[name])
    ]
    if not chosen:
        ranked = sorted(listed, key=lambda series: (series.exact, series.limit is None))
        having = [filter(has, series.cases) for series in ranked if not programs.is_traced(series)]
        in_turn = (case for turn in itertools.zip_longest(*having) for case in turn if case)
        chosen = [(case, "") for case in itertools.islice(in_turn, min(most, _MOST_CHARTS))]
    intro = (
        f"The newest {charts.MOST_POINTS} values at most. Lower is better, unless a title says otherwise. "
        "A band is the middle half of the processes."
    )
    return Panel(
        "History", intro, [chart(history, lines, case, title, units=own.units) for case, title in chosen]
    )


def newest_values(latest: Latest) -> Panel:
    """Every benchmark of today's suite that no other panel has shown."""
    are_extra = bool(latest.asked)
    names = [
        name for name in latest.line.series if name not in latest.asked and name not in latest.history.former
    ]
    return _listing("The other series" if are_extra else "Newest values", "", names, latest, are_extra)


def former_values(latest: Latest) -> Panel:
    names = [name for name in latest.line.series if name in latest.history.former]
    intro = (
        "The last values of another version or unit, or of what the suite has no more. They are compared "
        "with nothing. The explorer has their history, under these names."
    )
    return _listing("Earlier series", intro, names, latest, are_folded=True)


def _listing(title: str, intro: str, names: Sequence[str], latest: Latest, are_folded: bool) -> Panel:
    alone = [
        [_with_ratio(name, latest), wording.amount(value, latest.suite[name].unit)]
        for name in names
        if not latest.suite[name].axes
        for value in latest.of(name).values()
    ]
    tables = (
        [Table("Without parameters" if are_folded else "", (), alone, folded=are_folded)] if alone else []
    )
    for name in (name for name in names if latest.suite[name].axes):
        is_long = len(latest.suite[name].cases) > 24
        tables += filter(None, [latest.table(name, name, folded=are_folded or is_long)])
    more = f"The explorer has {len(tables) - _MOST_TABLES} more." if len(tables) > _MOST_TABLES else ""
    return Panel(title, f"{intro} {more}".strip(), (), tables[:_MOST_TABLES])


def _with_ratio(name: str, latest: Latest) -> str:
    ratio = wording.ratio(latest.suite[name].unit, latest.units)
    return f"{name}. {ratio}" if ratio else name


def conditions(lines: Sequence[Line]) -> Panel:
    tables = [
        Table(wording.differences(line, lines), (), _facts(line), 2, line is not lines[0]) for line in lines
    ]
    for kind in ("warnings", "skipped"):
        if rows := _reasons(lines[0], kind):
            tables.append(Table(f"{kind.title()} at the newest commit", ("why", "cases"), rows))
    seen = [each for run in lines[0].last_runs for each in run["processes"]]
    return Panel("Measured on", " ".join(watch.warnings(seen)), (), tables)


def _reasons(line: Line, kind: str) -> list[list[str]]:
    """Why cases were "skipped" or have "warnings", at the newest commit."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for run in line.last_runs:
        for reason, group in run.get(kind, {}).items():
            for name, indices in group.items():
                found[reason][name.partition(".")[0]] += len(indices)
    rows = [[f"{', '.join(cases)}: {reason[:500]}", str(cases.total())] for reason, cases in found.items()]
    return rows[:_MOST_TABLES]


def _facts(line: Line) -> list[list[str]]:
    run = line.last_runs[-1] if line.last_runs else {}
    gpu = run.get("gpu")
    nodes = [
        " ".join(dict.fromkeys(filter(None, (name, identity[:12])))) for identity, name in line.nodes.items()
    ]
    facts = {
        "GPU": gpu and f"{gpu['name']}, sm_{gpu['capability']}",
        "driver": gpu and f"{gpu['driver']}, for CUDA {gpu['cuda']}",
        "CPU": run.get("cpu") or line.machine.get("cpu"),
        "software": ", ".join(f"{k} {v}" for k, v in line.params.items() if k not in ("machine", "branch")),
        "nodes": ", ".join(nodes[:8]) + (f" and {len(nodes) - 8} more" if len(nodes) > 8 else ""),
        "commits": f"{len(line.commits)} of {line.params['branch']}, up to {line.commits[-1].hash[:8]}",
        "last measured": wording.day(max(line.measured_at) or line.commits[-1].date),
    }
    return [[name, value] for name, value in facts.items() if value]
