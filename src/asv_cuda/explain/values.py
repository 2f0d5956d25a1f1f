"""Explain a failure from its findings alone, as those of benchmarks and of `--values` are."""

from collections import defaultdict
from collections.abc import Sequence

from ..model import Detail, Explanation, Finding, Reason, Status, Topic
from ..units import amount, yes_or_no
from .account import adding_up, notable
from .wording import percent, short_name, took


def explanations(blamed: Sequence[Finding]) -> list[Explanation]:
    """The series of one class are one failure for each of its cases, and the time speaks for them."""
    groups = defaultdict(list)
    for finding in blamed:
        groups[finding.case.series.owner, finding.case.params, finding.status].append(finding)
    found = [_of(sorted(group, key=lambda finding: finding.case.series.exact)) for group in groups.values()]
    return sorted(found, key=_severity, reverse=True)


def _of(findings: Sequence[Finding]) -> Explanation:
    first, cases = findings[0], [finding.case for finding in findings]
    before, after, unit = first.before, first.after, first.case.series.unit
    if first.status is not Status.SLOWER or before is None or after is None:
        return Explanation(f"{first.case} cannot pass: {first.note or first.status}.", cases)
    reasons = [Reason(Topic.REST, f"{other.case.series.measure} {_values(other)}") for other in findings[1:]]
    if unit == "seconds" and (times := first.details.get(Detail.KERNELS)):
        kept = notable(times, lambda name: times[name][1] - times[name][0])
        named = [_of_kernel(name, *times[name]) for name in kept]
        reasons = [*adding_up(named, after - before, len(times) - len(kept)), *reasons]
    return Explanation(f"{first.case} {_values(first)}.", cases, reasons, unit, before, after)


def _values(finding: Finding) -> str:
    before, after, unit = finding.before or 0, finding.after or 0, finding.case.series.unit
    if unit == "seconds":
        return took(before, after)
    old, new = (yes_or_no(value, unit) or amount(value, unit) for value in (before, after))
    return f"is {new}, and was {old}{percent(before, after)}"


def _of_kernel(name: str, before: float, after: float) -> Reason:
    what = took(before, after) if before and after else "no longer runs" if before else "is new"
    return Reason(Topic.KERNEL, f"{short_name(name)} {what}", after - before)


def _severity(explanation: Explanation) -> float:
    before, after = explanation.before, explanation.after
    return max(after / before, before / after) if before and after else float("inf")
