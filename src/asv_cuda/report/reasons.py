"""Say what lies behind the findings, from their details."""

from collections import defaultdict
from collections.abc import Sequence

from ..model import Detail, Finding, Judgement, Status, Verdict
from ..units import count, quantity, yes_or_no
from . import opcodes
from .findings import worst_first

_KERNELS, _PARTS = 5, 4


def machine_code(judgement: Judgement) -> list[str]:
    """A line for each kernel whose counts changed, or that is new and costly. The largest come first."""
    groups = defaultdict(list)
    for finding in judgement.findings:
        if finding.case.series.exact:
            groups[finding.case.series.owner, finding.case.params].append(finding)
    lines = []
    for group in groups.values():
        label = group[0].case.label
        if costs := [finding for finding in group if _is_new_cost(finding)]:
            lines.append(((False, True, 0.0), f"{label}: new, and {costs[0].note}"))
        elif any(finding.details.get(Detail.PARTS) for finding in group):
            totals = [finding for finding in group if finding.rounds and finding.before != finding.after]
            totals.sort(key=_importance, reverse=True)
            if text := "; ".join(filter(None, (", ".join(map(_total, totals)), _parts(group)))):
                lines.append((_importance(totals[0]) if totals else (False, False, 0.0), f"{label}: {text}"))
    return [line for _, line in sorted(lines, key=lambda entry: entry[0], reverse=True)]


def kernel_times(judgement: Judgement) -> dict[str, list[str]]:
    """For each case that moved: the kernels that got slower or faster, appeared or went, by how much."""
    found = {}
    for finding in worst_first(judgement):
        if finding.status in (Status.SLOWER, Status.FASTER) and (
            times := finding.details.get(Detail.KERNELS)
        ):
            moves = {name: abs(after - before) for name, (before, after) in times.items()}
            notable = [name for name in moves if moves[name] > max(moves.values()) / 10]
            names = sorted(notable, key=moves.__getitem__, reverse=True)[:_KERNELS]
            found[str(finding.case)] = [f"{_move(*times[name])}: {name:.200}" for name in names]
    return found


def failures(judgement: Judgement) -> dict[str, str]:
    """Each distinct failure, by the first case that met it."""
    first = {finding.failed: str(finding.case) for finding in reversed(judgement.findings) if finding.failed}
    return {case: cause for cause, case in first.items()}


def _is_new_cost(finding: Finding) -> bool:
    is_new_kernel = finding.status is Status.NEW and finding.case.series.family == "binaries"
    return bool(is_new_kernel and finding.case.is_gated and finding.after and finding.note)


def _importance(finding: Finding) -> tuple[bool, bool, float]:
    before, after = finding.before or 0, finding.after or 0
    size = abs(after - before) / max(abs(before), abs(after))
    return finding.verdict is Verdict.FAIL, finding.case.is_gated, size


def _total(finding: Finding) -> str:
    series = finding.case.series
    before, after = (
        yes_or_no(value or 0, series.unit) or quantity(value or 0, series.unit)
        for value in (finding.before, finding.after)
    )
    unit = f" {series.unit}" if series.unit in ("bytes", "warps") else ""
    return f"{series.measure.replace('_', ' ')} {before} → {after}{unit}"


def _parts(findings: Sequence[Finding]) -> str:
    """The kinds of instruction whose counts changed the most."""
    before, after = defaultdict[str, float](float), defaultdict[str, float](float)
    for finding in findings:
        for opcode, (old, new) in finding.details.get(Detail.PARTS, {}).items():
            before[opcodes.kind(opcode)] += old
            after[opcodes.kind(opcode)] += new
    moves = {kind: abs(after[kind] - before[kind]) for kind in before if after[kind] != before[kind]}
    kinds = sorted(moves, key=moves.__getitem__, reverse=True)
    listed = ", ".join(f"{kind} {before[kind]:g} → {after[kind]:g}" for kind in kinds[:_PARTS])
    return listed + (f", and {count(len(kinds) - _PARTS, 'smaller change')}" if kinds[_PARTS:] else "")


def _move(before: float, after: float) -> str:
    old, new = quantity(before, "seconds"), quantity(after, "seconds")
    if not (before and after):
        return f"went, {old}" if before else f"appeared, {new}"
    return f"{'slower' if after > before else 'faster'}, {old} → {new}"
