"""The stored results, as one array for each benchmark of each line."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..model import Series
from ..store.provenance import Run


@dataclass(frozen=True)
class Commit:
    hash: str
    subject: str
    date: int
    """In milliseconds, as asv has it."""
    depth: int
    """How many commits come before it on its branch."""
    revision: int
    """asv's number for it."""


@dataclass(frozen=True)
class Values:
    """Each is [commit, case], with NaN for no value. `low` and `high` are the processes' quartiles."""

    values: NDArray[np.float64]
    low: NDArray[np.float32]
    high: NDArray[np.float32]
    nodes: NDArray[np.int32]
    """A number for each GPU, or for each node where there is none. No node changes a count, so it has 0."""
    error: NDArray[np.float32]
    """The standard error, for `judge.stored.verdict`: 0 for a count, NaN if it is not known."""
    disturbed: NDArray[np.bool_]
    """Whether a timed value is from a run that was throttled, shared its GPU or failed the clock audit.

    As in the gate, such a value has no verdict: give it an infinite error.
    """
    failed: NDArray[np.bool_]
    skipped: NDArray[np.bool_]
    """A case with no value that neither failed nor was skipped was not run."""
    single: NDArray[np.bool_]
    """Whether a timed value is one sample alone, as a control's is after the first commit of a run."""


@dataclass(eq=False)
class Line:
    """One machine with one set of libraries, along one branch."""

    machine: dict[str, str]
    params: dict[str, str]
    """What tells it from the others, and names its graphs."""
    commits: list[Commit]
    series: dict[str, Values] = field(default_factory=dict)
    measured_at: list[int] = field(default_factory=list)
    nodes: dict[str, str] = field(default_factory=dict)
    """Each one's name, by its identity."""
    last_runs: list[Run] = field(default_factory=list)
    """The provenance of the newest commit."""
    without_provenance: list[int] = field(default_factory=list)
    """The places of the commits at which a skip may only be a case that -b left out."""
    behind: int = 0
    """How many commits its branch has after the newest that was measured."""
    folder: str = ""
    """The name of the folder that holds its newest result."""
    log: Sequence[Commit] = ()
    """All the commits of its branch, by depth."""

    @property
    def hardware(self) -> str:
        """The machine's name without its driver. A new driver or library begins a new line of the same."""
        return self.params["machine"].removesuffix(f"_r{self.machine.get('driver')}")

    @property
    def has_no_gpu(self) -> bool:
        """False where that is not known, as in stock asv's results."""
        return self.hardware == "no-gpu"

    @property
    def node_noun(self) -> str:
        return "card" if self.machine.get("gpu") else "node"

    def latest(self, name: str) -> NDArray[np.float64] | None:
        """The values at the newest commit that has any."""
        values = self.series[name].values if name in self.series else np.empty((0, 0))
        filled = np.flatnonzero(np.isfinite(values).any(axis=1))
        return values[filled[-1]] if filled.size else None


@dataclass(frozen=True)
class History:
    suite: dict[str, Series]
    lines: list[Line]
    off_branch: int
    """Results of commits that are on none of the branches."""
    left_out: list[str] = field(default_factory=list)
    """Why each file that asv would pass over was passed over."""
    former: dict[str, str] = field(default_factory=dict)
    """The series that hold values which today's suite has no place for, each with the name that it had."""
