"""What the gate found for each case, and the verdict that follows."""

import enum
from dataclasses import dataclass, field

from ..rounds.cases import Case
from .inference import Status
from .revisions import Revision


class Verdict(enum.IntEnum):
    """Also the exit status."""

    PASS = 0
    FAIL = 1
    NONE = 2


@dataclass
class Finding:
    case: Case
    status: Status
    before: float | None = None
    after: float | None = None
    change: float | None = None
    interval: tuple[float, float] | None = None
    rounds: int = 0
    note: str | None = None
    failed: str | None = None
    """The cause, if the head's case is wrong or did not run. No trailer accepts that."""
    widened: bool = False
    accepted: str | None = None

    @property
    def is_judged(self) -> bool:
        return self.case.benchmark["gated"] and not self.case.is_control

    @property
    def is_timed_regression(self) -> bool:
        return self.status is Status.SLOWER and self.is_judged and not self.case.benchmark["exact"]

    @property
    def is_objection(self) -> bool:
        """Whether it fails the gate, unless it is accepted."""
        return self.widened or self.status is Status.LOST or (self.status is Status.SLOWER and self.is_judged)


@dataclass
class Report:
    base: Revision | None = None
    head: Revision | None = None
    setting: str = ""
    findings: list[Finding] = field(default_factory=list)
    kernels: list[str] = field(default_factory=list)
    """How the machine code changed, a line for each kernel."""
    doubts: list[str] = field(default_factory=list)
    """Why the run cannot pass."""
    spoiled: bool = False
    """Whether one of those doubts is about the machine."""
    remarks: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)

    @property
    def blamed(self) -> list[Finding]:
        """Doubt about the machine excuses a time, but not a count, a wrong result or a lost case."""
        objections = [each for each in self.findings if each.is_objection and not each.accepted]
        return [each for each in objections if not (self.spoiled and each.is_timed_regression)]

    @property
    def verdict(self) -> Verdict:
        return Verdict.FAIL if self.blamed else Verdict.NONE if self.doubts else Verdict.PASS
