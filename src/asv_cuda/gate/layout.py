"""What a report says, and in what order, whether it goes to a terminal or to Markdown."""

import math
from collections import Counter, defaultdict
from dataclasses import asdict
from typing import Any

from ..units import quantity
from .acceptance import FORM
from .findings import Finding, Report, Verdict
from .inference import Status

COLUMNS = ("case", "before", "after", "difference", "change", "95% interval", "limit", "")
UNCHANGED = "Unchanged, or not gated and within its noise"
_TITLES = ("Blamed", "Accepted", "Slower, but in doubt", "Too noisy to say", "Faster", "New")
_ASIDES = ("Controls that moved", "Changed, but only shown", UNCHANGED)


def headline(report: Report) -> str:
    if report.verdict is Verdict.NONE:
        return "No verdict"
    if report.verdict is Verdict.FAIL:
        return f"Fail: {len(report.blamed)} case(s) slower, wrong, lost or loosened"
    accepted = sum(bool(each.accepted) for each in report.findings)
    return f"Pass, with {accepted} accepted" if accepted else "Pass: no regression"


def tally(report: Report) -> str:
    counts = Counter(each.status for each in report.findings if each.is_judged)
    return (
        "Gated cases: "
        + (", ".join(f"{counts[each]} {each}" for each in Status if counts[each]) or "none")
        + "."
    )


def sections(report: Report) -> dict[str, list[Finding]]:
    """Worst first, by section and within each."""
    blamed, grouped = {id(each) for each in report.blamed}, defaultdict(list)
    for finding in sorted(report.findings, key=_badness, reverse=True):
        grouped["Blamed" if id(finding) in blamed else _title(finding)].append(finding)
    grouped["Faster"].reverse()
    return {title: grouped[title] for title in _TITLES + _ASIDES if grouped[title]}


def row(finding: Finding) -> tuple[str, ...]:
    unit, limit = finding.case.benchmark["unit"], finding.case.limit
    before, after = finding.before, finding.after
    suffix = "" if unit == "seconds" else " x" if unit.startswith("x ") else f" {unit}"
    difference = None if before is None or after is None else after - before
    return (
        str(finding.case),
        *("" if value is None else quantity(value, unit) + suffix for value in (before, after)),
        "" if difference is None else "+" * (difference > 0) + quantity(difference, unit),
        "" if finding.change is None else f"{finding.change:+.1%}",
        "{:+.1%} to {:+.1%}".format(*finding.interval) if finding.interval else "",
        "" if limit is None else f"{100 * limit:g}%",
        "; ".join(
            filter(None, ("failed" if finding.failed else finding.status, finding.note, finding.accepted))
        ),
    )


def causes(report: Report) -> dict[str, str]:
    """Each distinct failure, by the first case that met it."""
    first = {each.failed: str(each.case) for each in reversed(report.findings) if each.failed}
    return {case: cause for cause, case in first.items()}


def advice(report: Report) -> str | None:
    if any(not each.failed for each in report.blamed):
        return f"If this is intended, end a commit message with the trailer `{FORM}`. `*` matches any text."
    return None


def printable(text: str) -> str:
    """Without the control characters by which a commit subject could steer a terminal."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def as_json(report: Report) -> dict[str, Any]:
    blamed = {id(each) for each in report.blamed}
    return {
        "verdict": report.verdict.name.lower(),
        **{name: side and asdict(side) for name, side in (("base", report.base), ("head", report.head))},
        **{name: getattr(report, name) for name in ("setting", "doubts", "remarks", "kernels", "seconds")},
        "cases": [
            {
                **vars(each),
                "case": str(each.case),
                "unit": each.case.benchmark["unit"],
                "limit": each.case.limit,
                "control": each.case.is_control,
                "blamed": id(each) in blamed,
            }
            for findings in sections(report).values()
            for each in findings
        ],
    }


def _badness(finding: Finding) -> tuple[bool, bool, float]:
    from_zero = finding.before == 0 and bool(finding.after)
    return bool(finding.failed), finding.status is Status.LOST, math.inf if from_zero else finding.change or 0


def _title(finding: Finding) -> str:
    if finding.accepted:
        return "Accepted"
    if finding.status is Status.NEW:
        return "New"
    if finding.is_judged:
        titles = {
            Status.SLOWER: "Slower, but in doubt",
            Status.NOISY: "Too noisy to say",
            Status.FASTER: "Faster",
        }
        return titles.get(finding.status, UNCHANGED)
    if finding.status not in (Status.SLOWER, Status.FASTER):
        return UNCHANGED
    return "Controls that moved" if finding.case.benchmark["gated"] else "Changed, but only shown"
