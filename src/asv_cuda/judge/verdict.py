"""Account for every case of a comparison: which need another round, and what is found in the end."""

import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..model import Case, Cause, Detail, Finding, Judgement, Origin, Pair, Record, Status, Value, Verdict
from . import declarations, inference, limits, trades, trailers
from .trailers import Trailer

_ATTEMPTS = 3
"""How often a side may give no value before it is given up. Once may be a disturbed process."""


def is_given_up(record: Record) -> bool:
    """Whether it is of no use to run this side of a case again."""
    return record.measured is None or len(record.misses) >= _ATTEMPTS


@dataclass(frozen=True)
class Judge:
    least_rounds: int = inference.LEAST_ROUNDS
    """For a gated case that is timed."""
    uses_statistics: bool = True
    """Otherwise only those rounds are taken, and their medians are compared as if they were exact."""
    shown_limit: float = 0.03
    """Below this, a change in a time that is only shown is not worth a row."""

    def pending(self, pairs: Sequence[Pair]) -> list[Case]:
        """The cases that need another round."""
        timed = self._timed(pairs)
        changes = inference.compare(self._design(timed), *_samples(timed))
        traded = trades.Trades(timed, changes)
        undecided = {pair.case for pair, is_open in zip(timed, changes.is_open, strict=True) if is_open}
        undecided -= traded.excused.keys()
        wanted = {
            case for pair in pairs if pair.is_selected and pair.terms.trade for case in traded.needs(pair)
        }
        return [
            pair.case
            for pair in pairs
            if pair.case in wanted or self._needs_round(pair, pair.case in undecided)
        ]

    def judge(
        self, pairs: Sequence[Pair], accepting: Sequence[Trailer] = (), disturbed: int = 0
    ) -> Judgement:
        """`disturbed` counts the rounds that saw trouble on the GPU, and were kept."""
        timed = self._timed(pairs)
        design = self._design(timed)
        changes = inference.compare(design, *_samples(timed))
        faults = inference.machine_faults(design, changes.status, disturbed=disturbed)
        rows = {pair.case: row for row, pair in enumerate(timed)}
        findings, inconclusive, traded = [], list(faults), trades.Trades(timed, changes)
        timing = {pair.case.series.owner for pair in timed if pair.is_selected}
        for pair in pairs:
            found: Finding | None
            if refusal := _refusal(pair):
                found = Finding(_strictest(pair), Status.LOST, failed=refusal)
            elif pair.terms.objection:
                found = _objected(pair)
            elif _is_comparable(pair) and pair.is_selected:
                case = _strictest(pair).with_least_limit(math.inf if pair.terms.timed_by in timing else 0)
                found = _by_medians(pair, case, self._limit(case))
                if pair.case in rows:
                    found = traded.applied_to(_by_statistics(found, changes, rows[pair.case]))
                found = self._with_values(pair, found, excused=bool(faults) and pair.case in rows)
            else:
                found = _on_one_side(pair) if _is_optional_and_missing(pair) else _without_values(pair)
            if finding := _with_declarations(pair, found):
                warnings = next((value.warnings for value in pair.head.values if value.warnings), ())
                findings.append(_with_trailers(replace(finding, warnings=warnings), accepting))
        findings = _accepting_only_what_is_explained(findings, pairs, accepting)
        inconclusive += _undecided([finding for finding in findings if finding.verdict is Verdict.NONE])
        if not _compares_anything(pairs):
            inconclusive.append("Nothing was compared: no gated case has a value on both sides.")
        warnings = trailers.unused(accepting, [pair.case for pair in pairs])
        return Judgement(findings, inconclusive, warnings, _changed_kernels(pairs, findings, timing))

    def presumed_after(self, pair: Pair) -> int:
        """As in `inference.Design`."""
        return 0 if pair.terms.needs_proof else max(self.least_rounds, pair.terms.least_rounds)

    def _limit(self, case: Case) -> float:
        shown = 0 if case.series.exact else self.shown_limit
        return shown if case.series.limit is None else case.series.limit

    def _least_rounds(self, pair: Pair) -> int:
        return self.least_rounds if _strictest(pair).is_gated and not _is_exact(pair) else 1

    def _needs_round(self, pair: Pair, is_undecided: bool) -> bool:
        sides = [side for side in (pair.base, pair.head) if not is_given_up(side)]
        if not pair.is_selected or not sides or _is_wrong(pair.head) or _refusal(pair):
            return False
        if _is_optional_and_missing(pair) or pair.terms.objection:
            return not (pair.base.outcomes or pair.head.outcomes)
        if all(side.outcomes and not side.values and not side.failure for side in sides):
            # A skip is tried again only where it would make the case new or lost.
            return bool(pair.base.values or pair.head.values)
        if len(sides) == 1:
            return not sides[0].values
        return is_undecided or len(pair.samples) < self._least_rounds(pair)

    def _timed(self, pairs: Sequence[Pair]) -> list[Pair]:
        if not self.uses_statistics or self.least_rounds < 2:
            return []
        return [
            pair for pair in pairs if _is_comparable(pair) and not (_is_exact(pair) or pair.terms.objection)
        ]

    def _design(self, pairs: Sequence[Pair]) -> inference.Design:
        cases = [_strictest(pair) for pair in pairs]
        has_limit = np.array([case.series.limit is not None for case in cases], bool)
        return inference.Design(
            limits=np.array([self._limit(case) for case in cases], float),
            higher_is_better=np.array([case.series.higher_is_better for case in cases], bool),
            gated=np.array([case.is_gated for case in cases], bool),
            control=np.array([case.is_control and case.series.limit is not None for case in cases], bool),
            among=inference.shares(has_limit, np.array([pair.terms.is_whole for pair in pairs], bool)),
            least_rounds=self.least_rounds,
            presumed_after=np.array(list(map(self.presumed_after, pairs)), int),
        )

    def _with_values(self, pair: Pair, found: Finding, excused: bool) -> Finding:
        """Trouble on the machine excuses a time, but not a count, a wrong result or a lost case."""
        is_gated, is_whole = found.case.is_gated, found.rounds >= self._least_rounds(pair)
        note = next(
            (f"the base gave no value in one process: {miss.reason}" for miss in pair.base.misses), found.note
        )
        if is_gated and found.status is Status.SLOWER and is_whole:
            return replace(found, note=note, verdict=Verdict.NONE if excused else Verdict.FAIL)
        if miss := pair.head.failure or next(iter(pair.head.misses), None):
            return replace(found, note=f"the branch gave no value in one process: {miss.reason}")
        if is_gated and not is_whole:
            reason = "".join(f": {miss.reason}" for miss in pair.base.misses[:1])
            return replace(found, status=Status.NOISY, note=f"the base gave too few values{reason}")
        if not is_gated or found.status in (Status.UNCHANGED, Status.FASTER, Status.TRADED):
            return replace(found, note=note, verdict=Verdict.PASS)
        return replace(found, note=note)


def _changed_kernels(
    pairs: Sequence[Pair], findings: Sequence[Finding], timing: Collection[str]
) -> dict[str, bool]:
    """`timing` has the owners of the series that were timed.

    A benchmark shows a changed kernel by its opcodes. Nothing says which series time it, unless none does.
    """
    of_suite = {
        finding.case.label: False
        for finding in findings
        if finding.case.series.origin is Origin.DECLARED and not timing
        if any(before != after for before, after in finding.details.get(Detail.PARTS, {}).values())
    }
    return of_suite | {
        pair.terms.changed_kernel: pair.terms.timed_by in timing
        for pair in pairs
        if pair.terms.changed_kernel and pair.is_selected
    }


def _strictest(pair: Pair) -> Case:
    """The case as it was run, unless the branch itself has committed a tighter limit for it."""
    run, own = pair.head.measured or pair.case, pair.head.declared
    if own and not declarations.redefinition(own.series, run.series):
        run = min(run, own, key=declarations.limit_of)
    return run.with_least_limit(pair.terms.least_limit)


def _is_exact(pair: Pair) -> bool:
    return all(side.measured.series.exact for side in (pair.base, pair.head) if side.measured)


def _is_wrong(record: Record) -> bool:
    return record.failure is not None and record.failure.cause is Cause.WRONG


def _refusal(pair: Pair) -> str | None:
    sides = {"base": pair.base.failure, "branch": pair.head.failure}
    return next(
        (
            f"On the {side}: {miss.reason}"
            for side, miss in sides.items()
            if miss and miss.cause is Cause.REFUSED
        ),
        None,
    )


def _is_lost(head: Record) -> bool:
    return _is_wrong(head) or len(head.misses) > 1 or not head.values


def _fails_alone(pair: Pair) -> bool:
    """Whether the head failed more than once in a round in which the base worked."""
    rounds = zip(pair.base.outcomes, pair.head.outcomes, strict=False)
    return sum(isinstance(base, Value) and not isinstance(head, Value) for base, head in rounds) > 1


def _is_optional_and_missing(pair: Pair) -> bool:
    """Whether a side lacks a case that may be lacking, always or in some rounds. A failure is not that."""
    sides = pair.base, pair.head
    is_lacking = any(side.misses or not side.measured for side in sides)
    return pair.case.series.is_optional and is_lacking and not any(side.failure for side in sides)


def _is_comparable(pair: Pair) -> bool:
    old, new = pair.base.measured, pair.head.measured
    if (
        not (old and new and pair.samples)
        or _is_lost(pair.head)
        or _is_optional_and_missing(pair)
        or _refusal(pair)
    ):
        return False
    return not declarations.redefinition(old.series, new.series)


def _compares_anything(pairs: Sequence[Pair]) -> bool:
    """A gated case must have been compared. If none was selected, any case that is not a control will do."""
    subjects = [pair for pair in pairs if pair.is_selected and not _strictest(pair).is_control]
    return any(map(_is_comparable, [pair for pair in subjects if _strictest(pair).is_gated] or subjects))


def _samples(pairs: Sequence[Pair]) -> tuple[inference.Array, inference.Array]:
    table = np.full((len(pairs), max((len(pair.samples) for pair in pairs), default=0), 2), np.nan)
    for row, pair in zip(table, pairs, strict=True):
        row[: len(pair.samples)] = pair.samples
    return table[..., 0], table[..., 1]


def _median(record: Record) -> float | None:
    return statistics.median(value.number for value in record.values) if record.values else None


def _details(pair: Pair) -> Mapping[Detail, Mapping[str, tuple[float, float]]]:
    def median(record: Record, tag: Detail, name: str) -> float:
        return statistics.median(value.details.get(tag, {}).get(name, 0) for value in record.values)

    values = pair.base.values + pair.head.values
    names = {tag: sorted({name for value in values for name in value.details.get(tag, ())}) for tag in Detail}
    return {
        tag: {name: (median(pair.base, tag, name), median(pair.head, tag, name)) for name in names[tag]}
        for tag in Detail
    }


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None


def _by_medians(pair: Pair, case: Case, limit: float) -> Finding:
    before, after = map(statistics.median, zip(*pair.samples, strict=True))
    worse, better = (
        limits.is_worse(*order, limit, case.series.higher_is_better)
        for order in ((before, after), (after, before))
    )
    status = Status.SLOWER if worse else Status.FASTER if better else Status.UNCHANGED
    change = _finite(limits.relative(after - before, before)) if before else None
    return Finding(
        case,
        status,
        before,
        after,
        change,
        None,
        len(pair.samples),
        _details(pair),
        pair.samples,
        _launches(pair),
        note=pair.terms.note,
        is_rough=pair.terms.is_rough,
    )


def _launches(pair: Pair) -> tuple[float, float] | None:
    before, after = (
        statistics.median([value.launches or 0 for value in side.values] or [0])
        for side in (pair.base, pair.head)
    )
    return (before, after) if before or after else None


def _on_one_side(pair: Pair) -> Finding | None:
    """Such a case is named, and passes. What it is a part of, such as a program's total time, is judged."""
    before, after = _median(pair.base), _median(pair.head)
    status = Status.LOST if after is None else Status.NEW if before is None else Status.SKIPPED
    note = "only some runs have it" if status is Status.SKIPPED else pair.terms.note
    found = Finding(
        pair.case, status, before, after, launches=_launches(pair), note=note, verdict=Verdict.PASS
    )
    return found if pair.is_selected else None


def _objected(pair: Pair) -> Finding | None:
    before, after = _median(pair.base), _median(pair.head)
    status = Status.LOST if after is None else Status.CHANGED
    found = Finding(pair.case, status, before, after, note=pair.terms.objection, verdict=Verdict.FAIL)
    return found if pair.is_selected else None


def _by_statistics(found: Finding, changes: inference.Changes, row: int) -> Finding:
    estimate, low, high = (_finite(each[row]) for each in (changes.estimate, changes.low, changes.high))
    return replace(
        found,
        status=Status(changes.status[row]),
        change=found.change if estimate is None else estimate,
        interval=None if low is None or high is None else (low, high),
    )


def _without_values(pair: Pair) -> Finding | None:
    """The finding for a case whose two sides cannot be compared. None if it was not asked for."""
    if not pair.is_selected:
        return None
    base, head = pair.base, pair.head
    found = Finding(
        _strictest(pair), Status.LOST, _median(base), failed_on_base=bool(base.failure and not base.values)
    )
    if _is_lost(head) and head.failure:
        # What fails on the base too, or in a control, may be the machine's doing.
        failed_together = base.failure and base.values and not _fails_alone(pair)
        was_failing = failed_together or (found.failed_on_base and (base.declared or not head.declared))
        is_excused = found.case.is_control or (was_failing and not _is_wrong(head))
        note = "it fails on the base too" if was_failing else None
        verdict = Verdict.NONE if is_excused else Verdict.FAIL
        return replace(found, failed=head.failure.reason, note=note, verdict=verdict)
    if _is_lost(head):
        reason = next((miss.reason for miss in head.misses), "the branch has no such case")
        if base.values:
            return replace(found, note=reason, verdict=Verdict.FAIL)
        was_tried = all(side.misses or not side.measured for side in (base, head))
        verdict = Verdict.PASS if was_tried else Verdict.NONE
        return replace(found, status=Status.SKIPPED, note=reason, verdict=verdict)
    found = replace(found, after=_median(head))
    if base.measured and head.measured and base.values:
        if note := declarations.redefinition(base.measured.series, head.measured.series):
            return replace(found, status=Status.CHANGED, before=None, note=note, verdict=Verdict.FAIL)
        return replace(found, status=Status.NOISY, note="no round gave a value on both sides")
    why = next((miss.reason for miss in base.misses), None)
    note = why and (f"it failed on the base: {why}" if base.failure else f"the base skips it: {why}")
    is_sound = is_given_up(base) and not head.misses
    return replace(found, status=Status.NEW, note=note, verdict=Verdict.PASS if is_sound else Verdict.NONE)


def _with_declarations(pair: Pair, found: Finding | None) -> Finding | None:
    """Fail a case that the branch takes out of the suite, redefines or loosens, even if it was not run."""
    old, new = pair.base.declared, pair.head.declared
    if old is None:
        return found
    objection = replace(found or Finding(new or old, Status.UNCHANGED), verdict=Verdict.FAIL)
    if new is None:
        return replace(objection, status=Status.LOST, note="removed from the suite")
    redefined, widened = declarations.redefinition(old.series, new.series), declarations.widening(old, new)
    if not (redefined or widened):
        return found
    if redefined and objection.status not in (Status.SLOWER, Status.LOST):
        objection = replace(objection, status=Status.CHANGED)
    notes = dict.fromkeys(filter(None, (redefined, widened, objection.note)))
    return replace(objection, note="; ".join(notes), widened=bool(widened))


def _with_trailers(finding: Finding, accepting: Sequence[Trailer]) -> Finding:
    if finding.verdict is Verdict.PASS or finding.failed:
        return finding
    reason = trailers.reason_for(finding.case, accepting)
    return replace(finding, accepted=reason, verdict=Verdict.PASS) if reason else finding


def _accepting_only_what_is_explained(
    findings: list[Finding], pairs: Sequence[Pair], accepting: Sequence[Trailer]
) -> list[Finding]:
    """A line that accepts the GPU's busy time accepts no more of the elapsed time than that accounts for."""
    busy_cases = {pair.case: pair.terms.busy for pair in pairs}
    rises = {finding.case: (finding.after or 0) - (finding.before or 0) for finding in findings}

    def checked(finding: Finding) -> Finding:
        case, busy = finding.case, busy_cases.get(finding.case)
        if not (finding.accepted and finding.status is Status.SLOWER and busy and busy in rises):
            return finding
        own_names = [
            name for name in case.aliases if not name.startswith(busy.name) and not name.endswith("total")
        ]
        direct = replace(case, series=replace(case.series, aliases={"".join(case.params): own_names}))
        allowed_rise = (case.series.limit or 0) * (finding.before or 0)
        if trailers.reason_for(direct, accepting) or rises[case] - rises[busy] <= allowed_rise:
            return finding
        return replace(
            finding,
            accepted=None,
            note="the GPU's time, which is accepted, explains only a part",
            verdict=Verdict.FAIL,
        )

    return list(map(checked, findings))


def _undecided(findings: Sequence[Finding]) -> list[str]:
    noisy = sum(finding.status is Status.NOISY for finding in findings)
    failing = sum(finding.status not in (Status.NOISY, Status.SLOWER) for finding in findings)
    return [
        *[f"{noisy} case(s) may be past their limit, but are too noisy to say."] * bool(noisy),
        *[f"{failing} case(s) gave no value in some processes, and not surely through the branch."]
        * bool(failing),
    ]
