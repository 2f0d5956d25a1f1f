"""The findings as a reader sees them: under headings, the worst first, each as a row."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection

from ..judge.limits import worsening
from ..model import Case, Detail, Finding, Judgement, Origin, Series, Status, Verdict, is_rate
from ..units import FLAG, MEGABYTE, count, quantity, some, yes_or_no

COLUMNS = ("case", "before", "after", "difference", "change", "95% interval", "limit", "")
UNCHANGED = "Unchanged, or not gated and within its noise"
REPEATS = "Also blamed, for the same causes"
_TRADED = "Traded for a whole that is no slower"
_TITLES = (
    "Blamed",
    "Accepted",
    "Worse, but not blamed",
    "Too noisy to say",
    "Not judged",
    _TRADED,
    "Faster",
    "Better",
    "New",
    "Gone",
)
_ASIDES = ("Controls that moved", "Changed, but only shown", UNCHANGED)


def tally(judgement: Judgement) -> str:
    gated = [finding for finding in judgement.findings if finding.case.is_gated]
    counts = Counter(map(word, sorted(gated, key=lambda finding: list(Status).index(finding.status))))
    listed = ", ".join(f"{number} {status}" for status, number in counts.items())
    return f"Gated cases: {listed or 'none'}."


def word(finding: Finding) -> str:
    """Its status, as befits its unit. Only a time or a rate is slower or faster."""
    series, is_worse = finding.case.series, finding.status is Status.SLOWER
    if finding.status not in (Status.SLOWER, Status.FASTER) or is_speed(series):
        return finding.status
    if series.unit != FLAG and (series.exact or series.unit == "bytes"):
        return "fewer" if is_worse == series.higher_is_better else "more"
    return "worse" if is_worse else "better"


def is_speed(series: Series) -> bool:
    """Whether it can be called slower or faster. A unit such as "x cub" is a ratio of two times."""
    is_ratio = series.unit.startswith("x ")
    return is_ratio or (is_rate(series.unit) if series.higher_is_better else series.is_time)


def worst_first(judgement: Judgement) -> list[Finding]:
    return sorted(judgement.findings, key=_badness, reverse=True)


def in_order(judgement: Judgement) -> list[Finding]:
    """Every finding, as the headings have them, and then the skips."""
    ordered = [finding for findings in _by_title(judgement).values() for finding in findings]
    return [*ordered, *filter(_is_skipped, judgement.findings)]


def _by_title(judgement: Judgement) -> dict[str, list[Finding]]:
    """Worst first, by section and within each. What neither commit runs is left to `skips`."""
    grouped = defaultdict(list)
    for finding in worst_first(judgement):
        if not _is_skipped(finding):
            grouped[_title(finding)].append(finding)
    for title in ("Faster", "Better", "Gone"):
        grouped[title].reverse()
    return {title: grouped[title] for title in _TITLES + _ASIDES if grouped[title]}


def listed(judgement: Judgement, repeats: Collection[Case] = ()) -> dict[str, list[Finding]]:
    """The tables of a report. `repeats` are the blamed cases that another stands for."""
    found = _by_title(judgement)
    blamed = found.pop("Blamed", [])
    found = {
        "Blamed": [finding for finding in blamed if finding.case not in repeats],
        REPEATS: [finding for finding in blamed if finding.case in repeats],
        **found,
    }
    return {title: own if title == UNCHANGED else _once_a_kernel(own) for title, own in found.items() if own}


def _once_a_kernel(findings: list[Finding]) -> list[Finding]:
    """A kernel that is new or gone is so in each of its series. One of them says it."""
    first: dict[object, Finding] = {}
    for finding in findings:
        is_repeated = finding.case.series.is_optional and finding.status in (Status.NEW, Status.LOST)
        first.setdefault(
            (finding.case.series.owner, finding.case.params) if is_repeated else finding.case, finding
        )
    return list(first.values())


def row(finding: Finding) -> tuple[str, ...]:
    unit, limit = finding.case.series.unit, finding.case.series.limit
    before, after = finding.before, finding.after
    if unit == "bytes" and max(before or 0, after or 0) >= MEGABYTE:
        unit, (before, after) = "MB", (value and value / MEGABYTE for value in (before, after))
    suffix = "" if unit in ("seconds", "") else " x" if unit.startswith("x ") else f" {unit}"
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
                    "failed" if finding.failed else word(finding),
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
    is_total = finding.case.series.origin is Origin.PROGRAM and finding.details.get(Detail.KERNELS)
    return ((finding.after or 0) - (finding.before or 0)) / 2 if is_total else 0


def _launches(finding: Finding) -> str | None:
    if not finding.launches:
        return None
    counts = " → ".join(f"{number:.0f}" for number in dict.fromkeys(filter(None, finding.launches)))
    cost = "+" * (_cost(finding) > 0) + quantity(_cost(finding), "seconds")
    return f"{counts} launch{'' if counts == '1' else 'es'}, {cost} a run"


def _title(finding: Finding) -> str:
    if finding.verdict is Verdict.FAIL:
        return "Blamed"
    if finding.accepted:
        return "Accepted"
    if finding.verdict is Verdict.NONE:
        titles = {Status.SLOWER: "Worse, but not blamed", Status.NOISY: "Too noisy to say"}
        return titles.get(finding.status, "Not judged")
    if finding.status is Status.TRADED:
        return _TRADED
    if finding.status is Status.NEW:
        return "New"
    if finding.status is Status.LOST:
        return "Gone"
    if finding.status not in (Status.SLOWER, Status.FASTER):
        return UNCHANGED
    if finding.case.is_gated:
        return "Faster" if is_speed(finding.case.series) else "Better"
    return "Changed, but only shown" if finding.case.series.limit is None else "Controls that moved"
