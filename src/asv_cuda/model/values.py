"""What one process gave for a case, and all that two commits gave for it."""

import enum
import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from .series import Case


class Detail(enum.StrEnum):
    """A way to break a value down, which can explain its change."""

    PARTS = "parts"
    """What the number is the sum of, such as a count for each opcode."""
    KERNELS = "kernels"
    """The seconds of each kernel in what was timed."""


@dataclass(frozen=True)
class Value:
    number: float
    details: Mapping[Detail, Mapping[str, float]] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    launches: int | None = None
    """Where the number is the time of one launch: how many a run of the program makes."""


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
    def samples(self) -> list[tuple[float, float]]:
        """The base's and the head's number, from each round in which both have one."""
        rounds = zip(self.base.outcomes, self.head.outcomes, strict=False)
        return [(a.number, b.number) for a, b in rounds if isinstance(a, Value) and isinstance(b, Value)]
