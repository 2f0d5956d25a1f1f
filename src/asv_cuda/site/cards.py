"""What the overview says about one event."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from ..judge import steps
from ..judge.changes import Kind
from ..model import Case
from ..units import count
from . import links
from .events import Change, Event
from .history import Commit, History

_SELECTIONS: dict[str, Callable[[Change], object]] = {
    "open": lambda each: each.is_open,
    "accepted": lambda each: each.accepted and not each.undone,
    "undone": lambda change: change.is_worse and change.undone,
    "ended": lambda change: change.is_worse and (change.accepted or change.undone),
    "better": lambda change: not change.is_worse and not change.undoes,
}


@dataclass(frozen=True)
class Row:
    """One case, with its change on each line, the largest first."""

    changes: list[Change]

    @property
    def lead(self) -> Change:
        return self.changes[0]


@dataclass(frozen=True)
class CodeChange:
    case: Case
    before: float
    after: float


@dataclass(frozen=True)
class MachineCode:
    good: Commit
    bad: Commit
    changed: list[CodeChange]
    """The counts that differ between the two, those of the event's own kernels first."""


def rows(event: Event, which: str) -> list[Row]:
    """Of the changes that are "open", "accepted", "undone", "ended" in either way, or "better"."""
    by_case = defaultdict(list)
    for each in filter(_SELECTIONS[which], event.changes):
        by_case[each.case, each.accepted].append(each)
    return [Row(changes) for changes in by_case.values()]


def comparison(change: Change) -> str:
    return links.comparison(change.line, change.good.hash, change.bad.hash)


def sureness(event: Event) -> str:
    """How sure it is that the open changes are real."""
    lead, lines = event.open[0], {each.line for each in event.open}
    if lead.caveat:
        return f"Not sure: {lead.caveat}"
    if lead.case.series.exact:
        return "Certain: these are counts, which have no noise."
    seen = [each for each in event.open if each.case == lead.case]
    if math.isnan(lead.clearance):
        size = "There are too few values to know its noise."
    elif lead.clearance < 100:
        size = f"The largest change is {lead.clearance:.0f} times its standard error."
    else:
        size = "The largest change is over 100 times its standard error."
    if event.kind is Kind.CREEP:
        return f"It grew over several commits, and no one of them stands out. {size}"
    if not lead.earlier and len(seen) == 1:
        size += " It has only one value before it."
    later = max(each.later for each in seen)
    machines = f" {len(lines)} machines or environments saw it." * (len(lines) > 1)
    if later:
        word = "Sure" if later >= steps.CONFIRMING - 1 and not math.isnan(lead.clearance) else "Likely"
        what = "part of it" if lead.is_reduced else "it"
        return f"{word}: {what} has lasted for {count(later, 'more measured commit')}. {size}{machines}"
    return f"Not confirmed yet: no later commit has been measured. {size}{machines}"


def machine_code(event: Event, history: History) -> MachineCode | None:
    """From the line that has counts of machine code nearest to the event's ends. None if no line has any."""
    lead = event.changes[0]
    read = [name for name, each in history.suite.items() if each.exact and each.needs_gpu is False]
    brackets = []
    for line in (each for each in [lead.line, *history.lines] if each.params["branch"] == lead.branch):
        tables = [np.isfinite(line.series[name].values).sum(axis=1) for name in read if name in line.series]
        # Not a commit at which only a few were read, as by asv find.
        counts = np.sum(tables, axis=0)
        places = np.flatnonzero(2 * counts > counts.max()).tolist()
        before = [place for place in places if line.commits[place].depth <= event.good.depth]
        after = [place for place in places if line.commits[place].depth >= event.bad.depth]
        if before and after:
            brackets.append(
                (line.commits[after[0]].depth - line.commits[before[-1]].depth, line, before[-1], after[0])
            )
    if not brackets:
        return None
    _, line, first, last = min(brackets, key=lambda each: each[0])
    pairs = [
        CodeChange(case, *line.series[name].values[[first, last], case.index].tolist())
        for name in read
        if name in line.series
        for case in history.suite[name].cases
    ]
    changed = [each for each in pairs if abs(each.after - each.before) > 0]
    return MachineCode(line.commits[first], line.commits[last], _most_related(changed, lead))


def _most_related(changed: Iterable[CodeChange], lead: Change) -> list[CodeChange]:
    """By the words that their parameters share with the leading case, and with its GPU's architecture."""
    own = _words(lead.case.params)
    architecture = {str(run["gpu"]["capability"]) for run in lead.line.last_runs if run["gpu"]}

    def rank(each: CodeChange) -> tuple[int, bool]:
        words = _words(each.case.params)
        return -len(own & words), architecture.isdisjoint(word.rstrip("af") for word in words)

    return sorted(changed, key=rank)


def _words(params: Sequence[str]) -> set[str]:
    return set(re.findall(r"[^\W_]+", " ".join(params)))
