"""The lines that would accept a failure, ready to be pasted into a commit message."""

from collections import defaultdict

from ..judge import limits, trailers
from ..model import Case, Explanation, Finding, Verdict
from .report import Report

_MOST_OF_A_SERIES, _LONGEST = 4, 1000


def lines(report: Report, explanation: Explanation) -> list[str]:
    """As few, and as narrow, as will do. There are none where no commit's message would count."""
    if not report.can_be_accepted:
        return []
    findings = {finding.case: finding for finding in report.judgement.findings}
    by_series = defaultdict(list)
    for case in (*explanation.cases, *_suspects(report, explanation)):
        by_series[case.name].append(findings[case])
    kept: list[tuple[Finding, trailers.Trailer]] = []
    # Those with the fewest aliases are the ones that others go by.
    for own in sorted(by_series.values(), key=lambda own: len(own[0].case.aliases)):
        left = [finding for finding in own if not any(_settles(*entry, finding) for entry in kept)]
        if len(left) > _MOST_OF_A_SERIES:
            kept.append((left[0], _trailer(left[0].case.name)))
        else:
            kept += [(finding, _trailer(str(finding.case))) for finding in left]
    return [trailer.text for _, trailer in kept]


def _suspects(report: Report, explanation: Explanation) -> list[Case]:
    """A program's rounds stop at its first sure slowdown. These would be blamed once that is accepted."""

    def is_suspect(finding: Finding) -> bool:
        series, level = finding.case.series, 1 + (finding.change or 0)
        is_worse = limits.is_worse(1, level, series.limit or 0, series.higher_is_better)
        return finding.verdict is Verdict.NONE and bool(is_worse)

    owner = explanation.cases[0].series.owner
    first = next(own for own in report.explanations if own.cases[0].series.owner == owner)
    if explanation is not first or explanation.cases[0].series.family != "run":
        return []
    return [
        own.case for own in report.judgement.findings if own.case.series.owner == owner and is_suspect(own)
    ]


def _settles(named: Finding, trailer: trailers.Trailer, other: Finding) -> bool:
    """A line for a busy time accepts only that much of an elapsed time. Half its limit is left for noise."""
    is_elapsed = [finding.case.series.measure.endswith("elapsed") for finding in (named, other)]
    accepted, rise = ((finding.after or 0) - (finding.before or 0) for finding in (named, other))
    is_explained = rise - accepted <= (other.case.series.limit or 0) / 2 * (other.before or 0)
    is_enough = is_elapsed[0] == is_elapsed[1] or (is_explained and named.case.params == other.case.params)
    return is_enough and trailer.covers(other.case)


def _trailer(name: str) -> trailers.Trailer:
    """`*` stands for what would end the name early, and for the end of one that is very long."""
    name = " ".join(name.replace("'", "").split())
    for dash in ("--", "\u2013", "\u2014"):
        name = name.replace(f" {dash} ", "*")
    name = name if len(name) <= _LONGEST else f"{name[:_LONGEST]}*"
    return trailers.parse([trailers.FORM.replace("CASES", name, 1)])[0]
