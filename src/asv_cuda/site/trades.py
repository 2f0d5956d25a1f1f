"""Excuse a program's kernel, or its GPU's busy time, where work has moved and the whole is no slower.

The gate passes such a commit, as after fusing or batching, so it must not be an open event afterwards.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..judge.changes import Kind
from ..judge.limits import is_worse
from ..programs.matching import SAME_SCALE
from ..programs.traced_series import LIMIT, Measure, times_of
from ..programs.traces.profile import Count
from ..programs.traces.steady import FEWEST_LAUNCHES
from . import programs
from .events import Change, Found
from .history import History
from .programs import Program

_OF_GPU = Measure.TOTAL, Measure.KERNEL, Measure.SHAPE, Measure.SECTION_TOTAL, Measure.SECTION_KERNEL
_REASON = "work moved here, and the whole is no slower."


def excuse(found: Sequence[Found], history: History) -> list[Found]:
    gains = [change for kind, change, _ in found if kind is Kind.STEP and not change.is_worse]

    def is_traded(kind: Kind, change: Change) -> bool:
        series = change.case.series
        if kind is not Kind.STEP or not change.is_worse or change.accepted:
            return False
        if not programs.is_traced(series) or series.measure not in _OF_GPU:
            return False
        step = _Step(Program(history, change.line, series.owner), change)
        return step.has_moved() and (step.is_faster(gains) or step.is_repaid())

    return [
        entry._replace(change=replace(entry.change, accepted=_REASON))
        if is_traded(entry.kind, entry.change)
        else entry
        for entry in found
    ]


class _Step:
    """A program at the two ends of a change. Each array has those as its last axis."""

    def __init__(self, program: Program, change: Change) -> None:
        self._program, self._change = program, change
        self._ends = [change.line.commits.index(commit) for commit in (change.good, change.bad)]
        self._section: tuple[str, ...] = ()
        if programs.is_of_section(change.case.series):
            is_kernel = change.case.series.measure == Measure.SECTION_KERNEL
            self._section = tuple(map(repr, change.case.aliases[-1:])) if is_kernel else change.case.params
        self._elapsed, self._busy = times_of(self._section[0] if self._section else None)
        self._launches = program.by_kernel(Measure.LAUNCHES, self._ends)
        self._seconds = self._launches * program.by_kernel(Measure.KERNEL, self._ends)

    def has_moved(self) -> bool:
        """Whether launches came, went, or moved into a graph or an overlap. Fewer steps are no such move."""
        if np.ptp(self._program.test_sets()[self._ends]):  # Nor are other tests.
            return False
        old, new = self._launches[self._launches.max(axis=1) >= FEWEST_LAUNCHES].T
        if (old != new).any():
            return not old.all() or bool((new / old).max() > SAME_SCALE * (new / old).min())
        counts = (self._values(count) for count in (Count.KERNEL_LAUNCHES, Count.GRAPH_LAUNCHES))
        return self._saved() > 0 or any(abs(after - before) >= FEWEST_LAUNCHES for before, after in counts)

    def is_faster(self, gains: Sequence[Change]) -> bool:
        """A gain in elapsed time is listed only if the host's drift cannot be its cause."""
        elapsed = self._program.case(self._elapsed, self._section)
        return any(
            gain.case == elapsed and gain.line is self._change.line and gain.overlaps(self._change)
            for gain in gains
        )

    def is_repaid(self) -> bool:
        """Whether the GPU has no more to do, and the launches that went took half of what kernels lost."""
        before, after = self._values(self._busy, self._section)
        # Launches are counted only for the whole. So a section must gain, to show that those were its own.
        if not (is_worse(after, before, LIMIT) if self._section else after <= before * (1 + LIMIT)):
            return False
        old, new = self._launches.T
        freed = self._saved() + (self._seconds[:, 0] * (1 - np.minimum(1, new / np.maximum(old, 1)))).sum()
        return bool(freed > 0 and 2 * freed >= self._loss())

    def _saved(self) -> float:
        """The busy time that went, beyond what the kernels account for, if it is more than noise.

        It is that of a new overlap, or of a kernel that was gone before the history was recorded.
        """
        total = self._values(Measure.TOTAL)
        before, after = total - self._seconds.sum(axis=0)
        return float(before - after) if before - after > LIMIT * total[0] else 0

    def _loss(self) -> float:
        """In seconds. A shape has no count of launches, so its whole kernel stands for it."""
        case, kernels = self._change.case, self._program.gated_kernels()
        is_own = [kernel == case or str(kernel) in case.aliases for kernel in kernels]
        return float(np.diff(self._seconds[is_own].sum(axis=0))[0])

    def _values(self, measure: Measure | Count, params: tuple[str, ...] = ()) -> np.ndarray:
        return self._program.values(measure, params)[self._ends]
