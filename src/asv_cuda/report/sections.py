"""What a report says, and in what order. A format knows only the four kinds of section."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..judge.trailers import FORM
from ..model import Explanation, Finding
from ..subjects.subject import Subject
from ..units import amount
from . import accepting, findings, reasons
from .report import NO_GPU, Report

_MOST_ANSWERS = _FEW = 10


class Quoted(str):
    """Text from outside, which must have no effect on a page."""


Text = tuple[str, ...]


class Table(NamedTuple):
    title: str
    findings: Sequence[Finding]
    is_folded: bool = False


class Items(NamedTuple):
    title: Text
    lines: Sequence[str]
    is_folded: bool = False


class Block(NamedTuple):
    """Lines from outside, shown as they are."""

    text: str
    title: Text = ()


class Sentences(NamedTuple):
    lines: Sequence[Text]


Section = Table | Items | Block | Sentences


def answers(report: Report) -> Iterator[Section]:
    """Why it failed, with which a report opens."""
    for explanation in report.explanations[:_MOST_ANSWERS]:
        yield Block("\n".join(_answer(explanation)))
        if lines := accepting.lines(report, explanation):
            yield Block("\n".join(lines), ("If that is intended, give the reason in a commit message:",))


def _answer(explanation: Explanation) -> Iterator[str]:
    yield explanation.summary
    amounts = [
        "" if reason.amount is None else amount(reason.amount, explanation.unit, signed=True)
        for reason in explanation.reasons
    ]
    width = max(map(len, amounts), default=0)
    for reason, own in zip(explanation.reasons, amounts, strict=True):
        lead = f"  {own:>{width}}  " if width else "  "
        yield lead + reason.text
        yield from (f"{'':{len(lead)}}  {line}" for line in reason.evidence)
    yield from explanation.notes


def subjects(report: Report) -> Iterator[Section]:
    if report.base and report.head:
        yield Sentences([_described("Head:", report.head), _described(report.base_role, report.base)])


def body(report: Report) -> Iterator[Section]:
    judgement = report.judgement
    tables = findings.listed(judgement, report.repeats)
    unchanged = tables.pop(findings.UNCHANGED, [])
    yield from (Table(title, listed, title == findings.REPEATS) for title, listed in tables.items())
    explained = {str(case) for explanation in report.explanations for case in explanation.cases}
    for case, lines in reasons.kernel_times(judgement).items():
        if case not in explained:
            yield Items(("Kernels of ", Quoted(case)), lines)
    if kernels := reasons.machine_code(judgement):
        yield Items(("Machine code",), kernels)
    for case, cause in reasons.failures(judgement).items():
        yield Block(cause, (Quoted(case), " failed:"))
    if skips := findings.skips(judgement):
        yield Items(("Run by neither commit",), skips, is_folded=True)
    if unchanged:
        yield Table(findings.UNCHANGED, unchanged, is_folded=True)


def summary(report: Report) -> Iterator[Section]:
    """What the verdict rests on. It stands next to the headline."""
    judgement = report.judgement
    if judgement.findings:
        yield Sentences([(findings.tally(judgement),), measured_on(report)])
    yield from map(Block, [*report.warnings, *judgement.inconclusive])
    if line := advice(report):
        yield Sentences([(line,)])
    yield from map(Block, report.conclusions)
    if report.untimed and not judgement.blamed:
        yield Items((report.untimed,), judgement.untimed, is_folded=len(judgement.untimed) > _FEW)


def advice(report: Report) -> str | None:
    """For the failures that have no answer of their own."""
    answered = {case for explanation in report.explanations[:_MOST_ANSWERS] for case in explanation.cases}
    if report.can_be_accepted and any(
        not (own.failed or own.case in answered) for own in report.judgement.blamed
    ):
        return f"If this is intended, put the line `{FORM}` in a commit message. `*` matches any text."
    return None


def measured_on(report: Report) -> Text:
    if report.gpu != NO_GPU:
        return "Measured on ", Quoted(report.setting), "."
    return (
        ("Measured without a GPU, in ", Quoted(report.environment), ".")
        if report.environment
        else ("Measured without a GPU.",)
    )


def _described(role: str, subject: Subject) -> Text:
    if not subject.commit:
        return f"{role} ", Quoted(subject.name)
    is_named = subject.is_uncommitted or subject.name == subject.commit[:8]
    return (
        f"{role} ",
        Quoted(subject.name),
        ": " if is_named else f" at {subject.commit[:8]}: ",
        Quoted(subject.title),
    )
