"""All that is found in a history. The overview, the explorer and the feed each show this."""

from collections.abc import Sequence
from dataclasses import dataclass

from ..judge.changes import Kind
from . import grouping, standing, watching
from .accepting import Accepting
from .events import Event
from .history import History
from .standing import Standing


@dataclass(frozen=True)
class Report:
    history: History
    events: Sequence[Event]
    host_steps: Sequence[Event]
    """Where a program's time on the host rose and has stayed so, with nothing to lay that to a commit."""
    standings: Sequence[Standing]
    warnings: Sequence[str]
    remarks: Sequence[str]
    """About the acceptances that have no effect, and do no harm."""

    @classmethod
    def of(
        cls, history: History, rule: watching.Rule, accepting: Accepting, *, is_whole: bool = True
    ) -> "Report":
        """Unless the history `is_whole`, an acceptance may be for a commit that was left out."""
        found = grouping.events(watching.find(history, rule, accepting), accepting)
        events = [event for event in found if event.kind is not Kind.HOST]
        standings = standing.of(history, rule, found, accepting)
        missing, idle = accepting.unused(found, history) if is_whole else ([], [])
        return cls(
            history,
            events,
            [event for event in found if event.kind is Kind.HOST and event.is_open],
            standings,
            [*history.left_out, *accepting.warnings, *missing],
            idle,
        )
