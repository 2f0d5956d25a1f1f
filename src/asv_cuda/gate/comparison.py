"""Turn two runners' outcomes into findings."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ..rounds import remarks
from ..rounds.cases import Case
from ..rounds.runner import Runner
from . import inference
from .findings import Finding, Report
from .inference import ROUNDS, Status

_SHOWN_LIMIT = 0.03  # Below this, a change in a time that is only shown is not worth a row.


def design_of(cases: Sequence[Case]) -> inference.Design:
    return inference.Design(
        limits=np.array([_SHOWN_LIMIT if case.limit is None else case.limit for case in cases]),
        gated=np.array([case.benchmark["gated"] for case in cases], bool),
        control=np.array([case.is_control for case in cases], bool),
    )


class Comparison:
    """`measure` runs ROUNDS more interleaved rounds of some cases, on both runners."""

    def __init__(self, base: Runner, head: Runner, measure: Callable[[Sequence[Case]], None]) -> None:
        self._base, self._head, self._measure = base, head, measure
        self.doubts: list[str] = []
        self.spoilers: list[str] = []

    def fill(self, report: Report, cases: Sequence[Case]) -> None:
        report.findings = self._findings(cases)
        report.kernels = self._kernels(cases)
        report.doubts += self.spoilers + self.doubts
        report.spoiled = bool(self.spoilers)

    def _findings(self, cases: Sequence[Case]) -> list[Finding]:
        self._measure(cases)
        timed = self._timed([case for case in cases if self._has_both(case) and not case.benchmark["exact"]])
        found = []
        for case in cases:
            if self._has_both(case):
                found.append(timed.get(case) or self._counted(case))
            elif finding := self._one_sided(case):
                found.append(finding)
        subjects = [case for case in cases if not case.is_control]
        if not any(self._has_both(case) or self._base.outcomes[case][-1].failed for case in subjects):
            self.doubts.append(
                "Nothing was compared: no case that a commit can change has a value on both sides."
            )
        return found

    def _kernels(self, cases: Sequence[Case]) -> list[str]:
        """For each changed count that has parts: those parts, and the other counts of its class and case."""
        groups = defaultdict(list)
        for case in cases:
            if case.benchmark["exact"] and self._has_both(case):
                groups[case.name.rpartition(".")[0], case.params].append(case)
        lines = []
        for (_, params), group in groups.items():
            pairs = [(case, self._base.outcomes[case][0], self._head.outcomes[case][0]) for case in group]
            if any(old.parts for _, old, _ in pairs) and any(old != new for _, old, new in pairs):
                totals = [
                    f"{case.name.rpartition('.track_')[2]} {a.value} → {b.value}" for case, a, b in pairs
                ]
                parts = [text for _, old, new in pairs for text in _moved(old.parts or {}, new.parts or {})]
                label = " ".join(param.strip("'") for param in params)
                lines.append(f"{label}: {', '.join(totals)}; {', '.join(parts) or 'the same opcodes'}")
        return lines

    def _has_both(self, case: Case) -> bool:
        return bool(self._base.samples(case) and self._head.samples(case))

    def _last_rounds(self, cases: Sequence[Case]) -> inference.Rounds:
        """A case that has failed since its first rounds is reported as that. Ones hold its place here."""
        before, after = (
            np.array(
                [side.samples(case)[-ROUNDS:] if self._has_both(case) else [1.0] * ROUNDS for case in cases]
            )
            for side in (self._base, self._head)
        )
        return before, after

    def _timed(self, cases: Sequence[Case]) -> dict[Case, Finding]:
        if not cases:
            return {}

        def again(indices: inference.Array) -> inference.Rounds:
            suspects = [cases[index] for index in indices]
            self._measure(suspects)
            return self._last_rounds(suspects)

        design = design_of(cases)
        changes = inference.decide(design, self._last_rounds(cases), again)
        processes = self._base.conditions + self._head.conditions
        disturbed = sum(bool(remarks.disturbances([each])) for each in processes)
        self.spoilers += inference.spoilers(design, changes, disturbed=disturbed)
        self.doubts += inference.doubts(design, changes)
        return {
            case: Finding(
                case,
                changes.status[index],
                before=statistics.median(self._base.samples(case)),
                after=statistics.median(self._head.samples(case)),
                change=float(changes.estimate[index]),
                interval=(float(changes.low[index]), float(changes.high[index])),
                rounds=len(self._head.samples(case)),
            )
            for index, case in enumerate(cases)
            if self._has_both(case)
        }

    def _counted(self, case: Case) -> Finding:
        (before,), (after,) = self._base.samples(case), self._head.samples(case)
        past = abs(after - before) > (case.limit or 0) * before
        status = Status.UNCHANGED if not past else Status.SLOWER if after > before else Status.FASTER
        return Finding(case, status, before, after, change=after / before - 1 if before else None, rounds=1)

    def _one_sided(self, case: Case) -> Finding | None:
        old, new = self._base.outcomes[case][-1], self._head.outcomes[case][-1]
        if new.value is not None:
            note = "it failed on the base" if old.failed else None
            return Finding(case, Status.NEW, after=statistics.median(self._head.samples(case)), note=note)
        if old.value is None and not new.failed:
            return None
        if case.is_control:
            self.spoilers.append(f"The control {case} gave no value: {new.failed or new.skipped}")
            return None
        before = None if old.value is None else statistics.median(self._base.samples(case))
        return Finding(case, Status.LOST, before, note=new.skipped, failed=new.failed)


def _moved(old: dict[str, int], new: dict[str, int]) -> list[str]:
    counts = {name: (old.get(name, 0), new.get(name, 0)) for name in sorted({*old, *new})}
    return [f"{name} {before} → {after}" for name, (before, after) in counts.items() if before != after]
