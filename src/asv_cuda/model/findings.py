"""What the judge found for each case, and the verdict that follows."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .series import Case
from .values import Detail


class Status(enum.StrEnum):
    SLOWER = "slower"
    """Worse, in the direction of its series."""
    FASTER = "faster"
    UNCHANGED = "unchanged"
    TRADED = "traded"
    """Worse, where the branch has moved work and the whole is no slower."""
    NOISY = "too noisy to say"
    NEW = "new"
    LOST = "lost"
    CHANGED = "changed"
    """The branch gives the series another version, unit or direction."""
    SKIPPED = "skipped"
    """Neither commit runs it on this machine."""


class Verdict(enum.IntEnum):
    """Also the gate's exit status."""

    PASS = 0
    FAIL = 1
    NONE = 2


@dataclass(frozen=True)
class Finding:
    case: Case
    status: Status
    before: float | None = None
    after: float | None = None
    change: float | None = None
    """The value's relative change, whichever direction is better. `interval` is its 95% interval."""
    interval: tuple[float, float] | None = None
    rounds: int = 0
    details: Mapping[Detail, Mapping[str, tuple[float, float]]] = field(default_factory=dict)
    """Each entry of the value's details, before and after. One that a side lacks has zero."""
    samples: Sequence[tuple[float, float]] = ()
    """The base's and the head's value in each round."""
    launches: tuple[float, float] | None = None
    """Where the value is the time of one launch: how many a run makes, before and after."""
    warnings: Sequence[str] = ()
    """What the head's timers and checks said about the value."""
    note: str | None = None
    failed: str | None = None
    """The cause, if the head's case is wrong or did not run. No trailer accepts that."""
    failed_on_base: bool = False
    """Whether the base's case failed in every process, so that it has no value."""
    widened: bool = False
    """Whether the branch loosened its limit."""
    is_rough: bool = False
    """Whether it is a program's time on the host, at which the two sides could not take turns."""
    accepted: str | None = None
    """The reason in the trailer that accepts it."""
    verdict: Verdict = Verdict.NONE
    """For this case alone. A case has no verdict unless a rule gives it one."""


@dataclass(frozen=True)
class Judgement:
    findings: Sequence[Finding] = ()
    inconclusive: Sequence[str] = ()
    """Why the comparison cannot pass, though no commit is to blame."""
    warnings: Sequence[str] = ()
    changed_kernels: Mapping[str, bool] = field(default_factory=dict)
    """The kernels whose machine code is new or differs, and whether each was timed."""

    @property
    def untimed(self) -> list[str]:
        """Changed kernels that may be slower, for all that the comparison knows."""
        return sorted(name for name, was_timed in self.changed_kernels.items() if not was_timed)

    @property
    def blamed(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.verdict is Verdict.FAIL]

    @property
    def verdict(self) -> Verdict:
        verdicts = {finding.verdict for finding in self.findings}
        if Verdict.FAIL in verdicts:
            return Verdict.FAIL
        return Verdict.PASS if verdicts == {Verdict.PASS} and not self.inconclusive else Verdict.NONE
