"""A report as lines for a terminal, each with its style."""

from collections.abc import Iterator

from ..model import Finding
from ..units import printable
from . import findings, sections
from .report import Report
from .sections import Block, Items, Section, Sentences, Table

_ROWS = 200
_Line = tuple[str, str | None]


def render(report: Report) -> Iterator[_Line]:
    lines = [
        line for section in (*sections.subjects(report), *sections.body(report)) for line in _lines(section)
    ]
    lines += [("", None)] if lines else []
    lines += [line for section in sections.summary(report) for line in _lines(section)]
    yield from ((printable(text), style) for text, style in (*answers(report), *lines))
    yield report.headline, ("bold green", "bold red", "bold yellow")[report.judgement.verdict]


def answers(report: Report) -> Iterator[_Line]:
    for section in sections.answers(report):
        yield from ((text.lstrip("\n"), style) for text, style in _lines(section))
        yield "", None


def _lines(section: Section) -> Iterator[_Line]:
    match section:
        case Table(title, listed, is_folded=True):
            yield f"\n{title}: {len(listed)}", None
        case Table(title, listed):
            yield f"\n{title} ({len(listed)})", "bold"
            yield from _indented(list(map(_row, listed[:_ROWS])), len(listed))
        case Items(heading, lines):
            yield f"\n{''.join(heading)}", "bold"
            yield from _indented(list(lines[:_ROWS]), len(lines))
        case Block(text, heading):
            yield (f"\n{''.join(heading)}\n{text}" if heading else text), None
        case Sentences(sentences):
            yield from (("".join(sentence), None) for sentence in sentences)


def _indented(rows: list[str], total: int) -> Iterator[_Line]:
    yield from ((f"  {row}", None) for row in rows)
    if total > len(rows):
        yield f"  And {total - len(rows)} more, which --json lists.", None


def _row(finding: Finding) -> str:
    """Two lines, since a case's name alone can fill a terminal."""
    case, before, after, difference, change, interval, limit, status = findings.row(finding)
    figures = f"{before or '-'} → {after or '-'}" if before or after else ""
    bounds = interval and f"({interval})", limit and f"limit {limit}"
    return f"{case}\n      {'  '.join(filter(None, (figures, difference, change, *bounds, status)))}"
