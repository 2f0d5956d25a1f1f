"""What a report says, and in what order. A format knows only the four kinds of section."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..model import Finding
from ..subjects.subject import Subject
from . import findings, reasons
from .report import NO_GPU, Report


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


def subjects(report: Report) -> Iterator[Section]:
    if report.base and report.head:
        yield Sentences([_described("Head:", report.head), _described(report.base_role, report.base)])


def body(report: Report) -> Iterator[Section]:
    judgement = report.judgement
    for explanation in report.explanations:
        lines = [line for reason in explanation.reasons for line in (reason.text, *reason.evidence)]
        yield Block("\n  ".join([explanation.summary, *lines]))
    tables, unchanged = findings.listed(judgement)
    yield from (Table(title, listed) for title, listed in tables.items())
    for case, lines in reasons.kernel_times(judgement).items():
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
    if (
        not report.conclusions
        and report.head
        and report.head.commit
        and (advice := findings.advice(judgement))
    ):
        yield Sentences([(advice,)])
    yield from map(Block, report.conclusions)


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
