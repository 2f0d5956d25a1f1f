"""Say what lies behind the findings, from their details."""

from collections import defaultdict

from ..model import Detail, Judgement, Status
from ..units import quantity
from .findings import worst_first

_KERNELS = 5


def machine_code(judgement: Judgement) -> list[str]:
    """For each changed count that has parts: those parts, and the other counts of its class and case."""
    groups = defaultdict(list)
    for finding in judgement.findings:
        if finding.case.series.exact and finding.rounds:
            groups[finding.case.series.owner, finding.case.params].append(finding)
    lines = []
    for (owner, params), group in groups.items():
        parts = [part for finding in group for part in finding.details.get(Detail.PARTS, {}).items()]
        moved = [f"{name} {before:g} → {after:g}" for name, (before, after) in parts if before != after]
        if moved or (parts and any(finding.before != finding.after for finding in group)):
            totals = (
                f"{finding.case.series.measure} {finding.before} → {finding.after}" for finding in group
            )
            label = " ".join(param.strip("'") for param in params) or owner
            lines.append(f"{label}: {', '.join(totals)}; {', '.join(moved) or 'the same opcodes'}")
    return lines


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


def _move(before: float, after: float) -> str:
    old, new = quantity(before, "seconds"), quantity(after, "seconds")
    if not (before and after):
        return f"went, {old}" if before else f"appeared, {new}"
    return f"{'slower' if after > before else 'faster'}, {old} → {new}"
