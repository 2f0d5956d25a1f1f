"""What a report says, and in what order, whether it goes to a terminal or to Markdown."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from ..judge.limits import worsening
from ..judge.trailers import FORM
from ..model import Finding, Judgement, Status, Verdict
from ..units import FLAG, count, quantity, some, yes_or_no
from .revisions import Revision

COLUMNS = ("case", "before", "after", "difference", "change", "95% interval", "limit", "")
UNCHANGED = "Unchanged, or not gated and within its noise"
_TITLES = (
    "Blamed",
    "Accepted",
    "Slower, but not blamed",
    "Too noisy to say",
    "Not judged",
    "Faster",
    "New",
    "Gone",
)
_ASIDES = ("Controls that moved", "Changed, but only shown", UNCHANGED)
_KERNELS = 5
NO_GPU = "no GPU"


@dataclass
class Report:
    base: Revision | None = None
    head: Revision | None = None
    gpu: str = ""
    """Its name, or `NO_GPU`."""
    environment: str = ""
    judgement: Judgement = field(default_factory=Judgement)
    warnings: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    selected: int | None = None
    """How many cases the options chose. None if the run stopped before that."""

    @property
    def setting(self) -> str:
        return ", ".join(filter(None, (self.gpu, self.environment)))


def headline(judgement: Judgement) -> str:
    if judgement.verdict is Verdict.NONE:
        return "No verdict"
    if judgement.verdict is Verdict.FAIL:
        return f"Fail: {len(judgement.blamed)} case(s) slower, wrong, lost or loosened"
    accepted = sum(bool(each.accepted) for each in judgement.findings)
    return f"Pass, with {accepted} accepted" if accepted else "Pass: no regression"


def tally(judgement: Judgement) -> str:
    counts = Counter(each.status for each in judgement.findings if each.case.is_gated)
    return f"Gated cases: {', '.join(f'{counts[each]} {each}' for each in Status if counts[each]) or 'none'}."


def measured_on(report: Report, quote: Callable[[str], str] = str) -> str:
    """`quote` is applied to the text from outside."""
    if report.gpu != NO_GPU:
        return f"Measured on {quote(report.setting)}."
    return "Measured without a GPU" + (f", in {quote(report.environment)}." if report.environment else ".")


def sections(judgement: Judgement) -> dict[str, list[Finding]]:
    """Worst first, by section and within each. What neither commit runs is left to `skips`."""
    grouped = defaultdict(list)
    for finding in sorted(judgement.findings, key=_badness, reverse=True):
        if not _is_skipped(finding):
            grouped[_title(finding)].append(finding)
    grouped["Faster"].reverse()
    grouped["Gone"].reverse()
    return {title: grouped[title] for title in _TITLES + _ASIDES if grouped[title]}


def listed(judgement: Judgement) -> tuple[dict[str, list[Finding]], list[Finding]]:
    """The sections that a report lists for a reader, and the unchanged cases, which it sets aside."""
    found = sections(judgement)
    unchanged = found.pop(UNCHANGED, [])
    return {title: _once_a_kernel(findings) for title, findings in found.items()}, unchanged


def _once_a_kernel(findings: list[Finding]) -> list[Finding]:
    """A kernel that is new or gone is so in each of its series. One of them says it."""
    first: dict[object, Finding] = {}
    for each in findings:
        is_repeated = each.case.series.is_optional and each.status in (Status.NEW, Status.LOST)
        first.setdefault(
            (each.case.name.rpartition(".")[0], each.case.params) if is_repeated else each.case, each
        )
    return list(first.values())


def row(finding: Finding) -> tuple[str, ...]:
    unit, limit = finding.case.series.unit, finding.case.series.limit
    before, after = finding.before, finding.after
    suffix = "" if unit == "seconds" else " x" if unit.startswith("x ") else f" {unit}"
    difference = None if before is None or after is None or unit == FLAG else after - before
    return (
        str(finding.case),
        *(
            "" if value is None else yes_or_no(value, unit) or quantity(value, unit) + suffix
            for value in (before, after)
        ),
        "" if difference is None else "+" * (difference > 0) + quantity(difference, unit),
        "" if finding.change is None or unit == FLAG else f"{finding.change:+.1%}",
        "{:+.1%} to {:+.1%}".format(*finding.interval) if finding.interval else "",
        "" if limit is None else f"{100 * limit:g}%",
        "; ".join(
            filter(
                None,
                (
                    "failed" if finding.failed else finding.status,
                    _launches(finding),
                    finding.note,
                    finding.accepted,
                ),
            )
        ),
    )


def skips(judgement: Judgement) -> list[str]:
    """A line for each reason why neither commit runs some cases."""
    cases = defaultdict(list)
    for finding in filter(_is_skipped, judgement.findings):
        cases[finding.note].append(str(finding.case))
    return [
        f"Neither commit runs {count(len(each), 'case')}, since {why}: {some(each)}"
        for why, each in cases.items()
    ]


def machine_code(judgement: Judgement) -> list[str]:
    """For each changed count that has parts: those parts, and the other counts of its class and case."""
    groups = defaultdict(list)
    for each in judgement.findings:
        if each.case.series.exact and each.rounds:
            groups[each.case.name.rpartition(".")[0], each.case.params].append(each)
    lines = []
    for (owner, params), group in groups.items():
        moved = [f"{name} {a:g} → {b:g}" for each in group for name, (a, b) in each.parts.items() if a != b]
        if moved or (any(each.parts for each in group) and any(each.before != each.after for each in group)):
            totals = (
                f"{each.case.name.rpartition('.track_')[2]} {each.before} → {each.after}" for each in group
            )
            label = " ".join(param.strip("'") for param in params) or owner
            lines.append(f"{label}: {', '.join(totals)}; {', '.join(moved) or 'the same opcodes'}")
    return lines


def kernel_times(judgement: Judgement) -> dict[str, list[str]]:
    """For each case that moved: the kernels that got slower or faster, appeared or went, by how much."""
    found = {}
    for finding in sorted(judgement.findings, key=_badness, reverse=True):
        if finding.status in (Status.SLOWER, Status.FASTER) and (times := finding.kernels):
            moves = {name: abs(after - before) for name, (before, after) in times.items()}
            notable = [name for name in moves if moves[name] > max(moves.values()) / 10]
            names = sorted(notable, key=moves.__getitem__, reverse=True)[:_KERNELS]
            found[str(finding.case)] = [f"{_move(*times[name])}: {name:.200}" for name in names]
    return found


def causes(judgement: Judgement) -> dict[str, str]:
    """Each distinct failure, by the first case that met it."""
    first = {each.failed: str(each.case) for each in reversed(judgement.findings) if each.failed}
    return {case: cause for cause, case in first.items()}


def advice(judgement: Judgement) -> str | None:
    if any(not each.failed for each in judgement.blamed):
        return f"If this is intended, put the line `{FORM}` in a commit message. `*` matches any text."
    return None


def printable(text: str) -> str:
    """Without the control characters by which a commit subject could steer a terminal."""
    return "".join(char if char.isprintable() or char == "\n" else " " for char in text)


def as_json(report: Report) -> dict[str, Any]:
    """The keys are those of format 1."""
    judgement = report.judgement
    ordered = [each for findings in sections(judgement).values() for each in findings]
    plain = (
        "status",
        "before",
        "after",
        "change",
        "interval",
        "rounds",
        "note",
        "failed",
        "widened",
        "accepted",
        "launches",
        "samples",
    )
    return {
        "verdict": judgement.verdict.name.lower(),
        **{name: side and asdict(side) for name, side in (("base", report.base), ("head", report.head))},
        "setting": report.setting,
        "selected": report.selected,
        "doubts": judgement.inconclusive,
        "remarks": report.warnings,
        "kernels": machine_code(judgement),
        "seconds": report.seconds,
        "cases": [
            {
                "case": str(each.case),
                **{name: getattr(each, name) for name in plain},
                "unit": each.case.series.unit,
                "limit": each.case.series.limit,
                "higher_is_better": each.case.series.higher_is_better,
                "kernels": each.kernels,
                "warnings": each.warnings,
                "control": each.case.is_control,
                "blamed": each.verdict is Verdict.FAIL,
            }
            for each in (*ordered, *filter(_is_skipped, judgement.findings))
        ],
    }


def _move(before: float, after: float) -> str:
    old, new = quantity(before, "seconds"), quantity(after, "seconds")
    if not (before and after):
        return f"went, {old}" if before else f"appeared, {new}"
    return f"{'slower' if after > before else 'faster'}, {old} → {new}"


def _is_skipped(finding: Finding) -> bool:
    return (
        finding.status is Status.SKIPPED
        and finding.before is None
        and finding.verdict is Verdict.PASS
        and not finding.accepted
    )


def _badness(finding: Finding) -> tuple[bool, bool, float, float]:
    worse_by = -math.inf
    if finding.before is not None and finding.after is not None:
        worse_by = worsening(finding.before, finding.after, finding.case.series.higher_is_better)
    return bool(finding.failed), finding.status is Status.LOST, _cost(finding), worse_by


def _cost(finding: Finding) -> float:
    """The seconds that it adds to a run of a program. A total follows a kernel that explains half of it."""
    if finding.launches:
        return (finding.after or 0) * finding.launches[1] - (finding.before or 0) * finding.launches[0]
    is_total = finding.case.series.is_read and finding.kernels
    return ((finding.after or 0) - (finding.before or 0)) / 2 if is_total else 0


def _launches(finding: Finding) -> str | None:
    if not finding.launches:
        return None
    counts = " → ".join(f"{each:.0f}" for each in dict.fromkeys(filter(None, finding.launches)))
    cost = "+" * (_cost(finding) > 0) + quantity(_cost(finding), "seconds")
    return f"{counts} launch{'' if counts == '1' else 'es'}, {cost} a run"


def _title(finding: Finding) -> str:
    if finding.verdict is Verdict.FAIL:
        return "Blamed"
    if finding.accepted:
        return "Accepted"
    if finding.verdict is Verdict.NONE:
        titles = {Status.SLOWER: "Slower, but not blamed", Status.NOISY: "Too noisy to say"}
        return titles.get(finding.status, "Not judged")
    if finding.status is Status.NEW:
        return "New"
    if finding.status is Status.LOST:
        return "Gone"
    if finding.status not in (Status.SLOWER, Status.FASTER):
        return UNCHANGED
    if finding.case.is_gated:
        return "Faster"
    return "Changed, but only shown" if finding.case.series.limit is None else "Controls that moved"
