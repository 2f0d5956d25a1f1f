"""What one process gave for a case, and all that two commits gave for it."""

import enum
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from .series import Case


class Detail(enum.StrEnum):
    """A way to break a value down, which can explain its change."""

    PARTS = "parts"
    """What the number is the sum of, such as a count for each opcode."""
    KERNELS = "kernels"
    """The seconds of each kernel in what was timed."""


@dataclass(frozen=True)
class Trade:
    """The branch has moved work around this value, so it may be worse if the whole is no slower."""

    elapsed: Case
    busy: Case
    """The whole's two times."""
    is_repaid: bool
    """Whether the launches that went took long enough to explain the loss."""
    is_gpu_bound: bool


@dataclass(frozen=True)
class Terms:
    """What a source knows about a value that bears on how it is judged."""

    least_limit: float = 0
    """A smaller relative change is nobody's doing, or does not matter. If infinite, it is only shown."""
    needs_proof: bool = True
    """Whether it must be shown to be within its limit. Otherwise it passes unless it seems to be past it."""
    least_rounds: int = 0
    is_whole: bool = False
    """Whether it is of a whole program. Those few get half of a run's chance of a false alarm."""
    is_rough: bool = False
    """Whether the two sides could not take turns at it."""
    trade: Trade | None = None
    busy: Case | None = None
    """Of an elapsed time: the GPU's busy time in it. To accept that is to accept as much of this."""
    timed_by: str | None = None
    """Of a kernel's machine code: the owner of the series that time it, which then decide."""
    changed_kernel: str | None = None
    """Of a kernel's machine code: the kernel's name, if the base has no such code."""
    objection: str | None = None
    """Why the branch may not pass, whatever the value."""
    note: str | None = None


@dataclass(frozen=True)
class Value:
    number: float
    details: Mapping[Detail, Mapping[str, float]] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    launches: int | None = None
    """Where the number is the time of one launch: how many a run of the program makes."""
    terms: Terms = Terms()


class Cause(enum.StrEnum):
    SKIPPED = "skipped"
    FAILED = "failed"
    WRONG = "wrong"
    """The case ran, and its check found a wrong result."""
    REFUSED = "refused"
    """No value can be trusted, and the commit may not be the cause, as when it ran another copy's code."""


@dataclass(frozen=True)
class Missing:
    """A value that is not there, and why."""

    cause: Cause
    reason: str

    @property
    def is_failure(self) -> bool:
        return self.cause is not Cause.SKIPPED


Outcome = Value | Missing


@dataclass(frozen=True)
class Record:
    """What one commit says about one case."""

    declared: Case | None = None
    """As the commit's own suite declares it, if that does."""
    measured: Case | None = None
    """As the suite that ran it declares it. None if no suite can run it at this commit."""
    outcomes: tuple[Outcome, ...] = ()
    """One for each round."""

    @functools.cached_property
    def values(self) -> list[Value]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, Value)]

    @functools.cached_property
    def misses(self) -> list[Missing]:
        return [outcome for outcome in self.outcomes if isinstance(outcome, Missing)]

    @property
    def failure(self) -> Missing | None:
        """The first refusal, or else the first wrong result, or else the first failure."""
        causes = Cause.REFUSED, Cause.WRONG, Cause.FAILED
        return next((miss for cause in causes for miss in self.misses if miss.cause is cause), None)


@dataclass(frozen=True)
class Pair:
    """One case on both sides of a comparison."""

    case: Case
    base: Record
    head: Record
    is_selected: bool = True
    """False if the user left it out. Its declarations are still compared."""

    @functools.cached_property
    def terms(self) -> Terms:
        """The latest, with the widest limit that any round has called for."""
        listed = [value.terms for value in self.head.values or self.base.values] or [Terms()]
        widest = max(terms.least_limit for terms in listed)
        return listed[-1] if listed[-1].least_limit == widest else replace(listed[-1], least_limit=widest)

    @functools.cached_property
    def samples(self) -> list[tuple[float, float]]:
        """The base's and the head's number, from each round in which both have one."""
        rounds = zip(self.base.outcomes, self.head.outcomes, strict=False)
        return [(a.number, b.number) for a, b in rounds if isinstance(a, Value) and isinstance(b, Value)]
