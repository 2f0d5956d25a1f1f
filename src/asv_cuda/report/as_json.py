"""A report as JSON, in format 1."""

from dataclasses import asdict
from typing import Any

from ..model import Detail, Explanation, Finding, Verdict
from ..subjects.subject import Subject
from . import accepting, findings, reasons
from .report import Report

_AS_THEY_ARE = (
    "status before after change interval rounds note failed widened accepted launches samples warnings"
)


def render(report: Report) -> dict[str, Any]:
    judgement = report.judgement
    return {
        "verdict": judgement.verdict.name.lower(),
        "base": _subject(report.base),
        "head": _subject(report.head),
        "setting": report.setting,
        "selected": report.selected,
        "explanations": [_explanation(report, explanation) for explanation in report.explanations],
        "doubts": judgement.inconclusive,
        "remarks": report.warnings,
        "kernels": reasons.machine_code(judgement),
        "untimed": {"summary": report.untimed, "kernels": judgement.untimed},
        "seconds": report.seconds,
        "cases": list(map(_case, findings.in_order(judgement))),
        **report.more_json,
    }


def _subject(subject: Subject | None) -> dict[str, Any] | None:
    return {"name": subject.name, "commit": subject.commit, "subject": subject.title} if subject else None


def _explanation(report: Report, explanation: Explanation) -> dict[str, Any]:
    return {
        **{
            name: getattr(explanation, name)
            for name in ("summary", "unit", "before", "after", "steps", "notes")
        },
        "causes": list(map(asdict, explanation.reasons)),
        "cases": list(map(str, explanation.cases)),
        "accept": accepting.lines(report, explanation),
    }


def _case(finding: Finding) -> dict[str, Any]:
    series = finding.case.series
    return {
        "case": str(finding.case),
        **{name: getattr(finding, name) for name in _AS_THEY_ARE.split()},
        **{name: getattr(series, name) for name in ("unit", "limit", "higher_is_better")},
        "finding": findings.word(finding),
        "kernels": finding.details.get(Detail.KERNELS, {}),
        "control": finding.case.is_control,
        "blamed": finding.verdict is Verdict.FAIL,
    }
