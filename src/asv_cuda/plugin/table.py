"""The findings of `asv continuous`, in the table that asv prints."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from asv import util
from asv.console import log
from tabulate import tabulate

from ..model import Finding, Status, Verdict
from ..report import findings, reasons, sections, terminal
from ..report.report import Report
from ..units import clipped, printable

_MARKS = {Status.SLOWER: "+", Status.FASTER: "-", Status.CHANGED: "x"}
_GROUPS = {
    "-*": "Benchmarks that have improved:",
    " ": "Benchmarks that have stayed the same:",
    "+!": "Benchmarks that have got worse:",
    "x": "Benchmarks that are not comparable:",
}
_BRIEF = 6  # lines of what cannot fail the comparison


def show(reports: Mapping[str, Report], titles: Sequence[str], options: Mapping[str, Any]) -> None:
    """`reports` are by environment, and `titles` name the two commits."""
    found = {env: report.judgement for env, report in reports.items()}
    is_verbose = log.is_debug_enabled()
    only_changed = options.get("only_changed", True) and not is_verbose
    rows, named = defaultdict(list), defaultdict(list)
    for env, judgement in found.items():
        for finding in judgement.findings:
            name = printable(f"{finding.case} [{env}]" if len(found) > 1 else str(finding.case))
            if not only_changed or _mark(finding) in "+-!" or finding.verdict is not Verdict.PASS:
                rows[finding.case.series.limit is not None].append((finding, name))
            if heading := _heading(finding):
                named[heading].append(
                    f"{name}: {printable(finding.accepted or finding.note or '')}".rstrip(": ")
                )
    log.flush()
    for text, _ in (line for report in reports.values() for line in terminal.answers(report)):
        print(printable(text))
    for is_gated, title in ((False, "Shown only. These never fail the comparison:"), (True, "Gated:")):
        if ordered := _sorted(rows[is_gated], options.get("sort", "ratio")):
            most = _BRIEF if only_changed and not is_gated else len(ordered)
            print(f"\n{title}")
            _print_tables(ordered[:most], titles, options.get("split", False), only_changed)
            if ordered[most:]:
                print(f"And {len(ordered[most:])} more. --verbose shows them.")
    for heading, lines in named.items():
        print(
            f"\n{heading}\n{clipped(lines, len(lines) if is_verbose else 4 * _BRIEF, '--verbose shows them')}"
        )
    print()
    for report in reports.values():
        judgement = report.judgement
        skips = findings.skips(judgement)
        lines = [clipped(skips, len(skips) if is_verbose else _BRIEF, "--verbose shows them")]
        lines += [f"{case} failed:\n{cause}" for case, cause in reasons.failures(judgement).items()]
        for line in filter(
            None, (*lines, findings.tally(judgement), *judgement.inconclusive, sections.advice(report))
        ):
            print(printable(line))


def _heading(finding: Finding) -> str | None:
    """For a case of which the table's figures do not say enough."""
    if finding.accepted:
        return "Accepted:"
    if finding.failed or (not finding.note and finding.status is not Status.NEW):
        return None
    if finding.status is Status.SKIPPED and finding.verdict is Verdict.PASS:
        return None
    return {Status.LOST: "Measured before, and skipped now:", Status.NEW: "New:"}.get(
        finding.status, "Notes:"
    )


def _mark(finding: Finding) -> str:
    return "!" if finding.failed else "*" if finding.failed_on_base else _MARKS.get(finding.status, " ")


def _ratio(finding: Finding) -> float | None:
    return finding.after / finding.before if finding.before and finding.after is not None else None


def _sorted(rows: list[tuple[Finding, str]], by: str) -> list[tuple[Finding, str]]:
    if by != "ratio":
        return sorted(rows, key=lambda row: row[1])
    return sorted(
        rows, key=lambda row: math.inf if (ratio := _ratio(row[0])) is None else ratio, reverse=True
    )


def _print_tables(rows: list[tuple[Finding, str]], titles: Sequence[str], split: bool, is_bare: bool) -> None:
    headers = ["Change", f"Before {titles[0]}", f"After {titles[1]}", "Ratio", "Benchmark (Parameter)"]
    for marks, title in (_GROUPS if split else {"".join(_GROUPS): "All benchmarks:"}).items():
        if cells := [[*_cells(each), name] for each, name in rows if _mark(each) in marks]:
            print("" if is_bare else f"\n{title}\n\n", end="")
            print(tabulate(cells, headers, tablefmt="github", disable_numparse=True))


def _cells(finding: Finding) -> list[str]:
    """asv prints None as "failed", and NaN as "n/a"."""
    sides = (finding.before, finding.failed_on_base), (finding.after, finding.failed)
    values = (None if failed else math.nan if value is None else value for value, failed in sides)
    ratio = "n/a" if (number := _ratio(finding)) is None else f"{number:.2f}"
    figures = (util.human_value(value, finding.case.series.unit) for value in values)
    return [_mark(finding), *figures, "~" * (finding.status is Status.NOISY) + ratio]
