"""A report as a GitHub comment. All text from outside goes in code, where it has no effect."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from ..model import Finding
from ..units import printable
from . import findings, sections
from .report import Report
from .sections import Block, Items, Quoted, Section, Sentences, Table, Text

LIMIT = 30_000
"""Bytes. A comment takes 65,536 characters, and the workflow puts two reports in one."""
_SPAN, _ITEM, _BLOCK = 200, 1500, 6000
_FOLDED_ROWS = 25


def render(report: Report) -> str:
    """Every list is cut to the same length, the longest that fits. The worst come first, so they stay."""
    parts = [
        list(part(report)) for part in (sections.answers, sections.subjects, sections.summary, sections.body)
    ]
    for most in (200, 100, 50, 25, 12, 6, 3, 1):
        blocks = (_section(section, most) for part in parts for section in _first(part, most))
        text = "\n\n".join([f"### asv-cuda: {report.headline}", *blocks]) + "\n"
        if len(text.encode(errors="replace")) <= LIMIT:
            break
    return text


def _first(part: Sequence[Section], most: int) -> list[Section]:
    """There are few tables, but any number of the other kinds."""
    seen = Counter[type]()
    kept = []
    for section in part:
        seen[type(section)] += 1
        if isinstance(section, Table | Sentences) or seen[type(section)] <= most:
            kept.append(section)
    return kept


def _section(section: Section, most: int) -> str:
    match section:
        case Table(title, listed, is_folded):
            rows = min(most, _FOLDED_ROWS) if is_folded else most
            return _headed(f"{title} ({len(listed)})", _table(listed, rows), is_folded)
        case Items(heading, lines, is_folded):
            items = "\n".join(f"- {_span(line, _ITEM)}" for line in lines[:most]) + _more(len(lines) - most)
            return _headed(_text(heading), items, is_folded)
        case Block(text, heading):
            return f"{_text(heading)}\n\n{_fenced(text)}".lstrip()
        case Sentences(sentences):
            return "  \n".join(map(_text, sentences))


def _headed(title: str, content: str, is_folded: bool) -> str:
    return (
        f"<details><summary>{title}</summary>\n\n{content}\n\n</details>"
        if is_folded
        else f"#### {title}\n\n{content}"
    )


def _text(text: Text) -> str:
    return "".join(_span(part) if isinstance(part, Quoted) else part for part in text)


def _table(listed: Sequence[Finding], most: int) -> str:
    def line(cells: Iterable[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    rows = (line(map(_span, findings.row(finding))) for finding in listed[:most])
    rule = line(["---", *["--:"] * (len(findings.COLUMNS) - 2), "---"])
    return "\n".join([line(findings.COLUMNS), rule, *rows]) + _more(len(listed) - most)


def _more(count: int) -> str:
    return f"\n\nAnd {count} more, which the JSON report lists." if count > 0 else ""


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _span(text: str, most: int = _SPAN) -> str:
    text = " ".join(printable(text).split())[:most]
    return text and f"{_fence(text, 1)} {text} {_fence(text, 1)}"


def _fenced(text: str) -> str:
    text = printable(text)[:_BLOCK]
    return f"{_fence(text, 3)}\n{text}\n{_fence(text, 3)}"
