"""Why a comparison failed, as its report opens."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from .series import Case


class Topic(enum.StrEnum):
    """What a reason is about."""

    KERNEL = "kernel"
    COPIES = "copies"
    IDLE = "idle"
    STARTUP = "startup"
    MEMORY = "memory"
    MACHINE_CODE = "machine code"
    REST = "rest"
    """All that is too small to name, or that nothing accounts for."""


@dataclass(frozen=True)
class Reason:
    topic: Topic
    text: str
    amount: float | None = None
    """Its part of the change, in the unit of its explanation."""
    evidence: Sequence[str] = ()


@dataclass(frozen=True)
class Explanation:
    """One failure, however many cases show it."""

    summary: str
    cases: Sequence[Case]
    """The blamed ones that it accounts for. The first stands for them all."""
    reasons: Sequence[Reason] = ()
    """The costliest first. Their amounts add up to `after` less `before`."""
    unit: str = "seconds"
    before: float | None = None
    after: float | None = None
    steps: int = 1
    """The values are for one of this many steps in a run."""
    notes: Sequence[str] = ()
    """What could not be found out, and how it could be."""
