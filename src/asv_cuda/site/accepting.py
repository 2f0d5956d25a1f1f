"""What accepts the slowdowns of one branch: its commits' trailers, and the file of acceptances."""

import bisect
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from .. import git
from ..errors import Problem
from ..judge import acceptances, trailers
from ..judge.trailers import Trailer
from ..model import Case
from .events import Event
from .history import History


@dataclass(frozen=True)
class Acceptance:
    trailer: Trailer
    depth: int
    """Of the commit that it names, or else of the one that brought it to the branch."""
    source: str
    """Where it is written."""
    looks_back: bool = False
    """Whether it names no commit and is in one that changes no file, and so can only mean an earlier one."""


@dataclass
class Accepting:
    listed: dict[str, list[Acceptance]] = field(default_factory=dict)
    """By branch, oldest first."""
    in_file: list[Trailer] = field(default_factory=list)
    """The lines of the file that name a commit of some branch."""
    unreadable: list[Acceptance] = field(default_factory=list)
    """The trailers that cannot be read, or that name no commit of their branch."""
    warnings: list[str] = field(default_factory=list)

    def within(self, branch: str, case: Case, after: int, up_to: float) -> Iterator[Acceptance]:
        """Those that cover the case, between two depths."""
        listed = self.listed.get(branch, [])
        first, end = (bisect.bisect_right(listed, at, key=lambda each: each.depth) for at in (after, up_to))
        return (each for each in listed[first:end] if each.trailer.covers(case))

    def unused(self, events: Sequence[Event], history: History) -> tuple[list[str], list[str]]:
        """About those that accept nothing: the ones that may be meant for an open event, and the rest."""
        worse = [change for event in events for change in event.changes if change.is_worse]
        used = {
            acceptance.trailer
            for change in worse
            for acceptance in self.within(change.branch, change.case, change.good.depth, change.bad.depth)
        }
        oldest = min((event.good.depth for event in events if event.is_open), default=math.inf)
        missing = [
            f"{acceptance.trailer.text!r}, {acceptance.source}, accepts nothing. Its form is: "
            f"Accept-Slowdown: {acceptances.FORM}, with a commit of that branch."
            for acceptance in self.unreadable
            if acceptance.depth > oldest
        ]
        idle = []
        sources = {own.trailer: own.source for listed in self.listed.values() for own in listed}
        for trailer in (trailer for trailer in sources if trailer.commit and trailer not in used):
            source, commit = sources[trailer][0].upper() + sources[trailer][1:], trailer.commit[:8]
            text = f"{source} accepts nothing: those cases did not get worse at {commit}."
            if meant := next((own for own in worse if own.is_open and trailer.covers(own.case)), None):
                missing.append(f"{text} One did by {meant.suspects[1].hash[:8]}.")
            elif trailer in self.in_file and _is_measured(trailer, history):
                idle.append(text)
        return missing, idle


def _is_measured(trailer: Trailer, history: History) -> bool:
    """Whether it covers some cases, and none has lost its value, which it may be there to accept."""
    newest = [
        values[-1]
        for line in history.lines
        for name, series in line.series.items()
        for case in filter(trailer.covers, history.suite[name].cases)
        if np.isfinite(values := series.values[:, case.index]).any()
    ]
    return bool(newest and np.isfinite(newest).all())


def load(repository: Path, branches: Sequence[str], folder: Path, cases: Sequence[Case]) -> Accepting:
    """`folder` holds asv.conf.json. `warnings` are about the file alone, since a commit cannot be edited."""
    in_file, found, placed = _read(folder / acceptances.FILE), Accepting(), set()
    for branch in branches:
        messages = git.mentioning(repository, branch, "accept.*slow")
        depths = git.landings(repository, branch) if messages or in_file else {}
        written = [(each, each.text, "") for each in in_file] + [
            (each, f"the trailer in {commit[:8]}", commit)
            for commit, message in messages
            for each in trailers.parse([message])
        ]
        listed = []
        for trailer, source, own in written:
            named = [each for each in depths if each.startswith(trailer.commit)] if trailer.commit else [own]
            if own and (len(named) != 1 or not trailer.reason):
                found.unreadable.append(Acceptance(trailer, depths[own], source))
            elif len(named) == 1:
                # An empty commit that came with a merge is about that merge.
                looks_back = not trailer.commit and git.changes_nothing(repository, own)
                listed.append(
                    Acceptance(trailer, depths[named[0]], source, looks_back and _is_alone(own, depths))
                )
                placed.add(trailer)
        found.listed[branch] = sorted(listed, key=lambda each: each.depth)
    for each in in_file:
        if each not in placed:
            where = ", ".join(branches)
            found.warnings.append(f"{each.text} accepts nothing: {each.commit} is no one commit of {where}.")
        elif not any(map(each.covers, cases)):
            found.warnings.append(f"{each.text} accepts nothing: no case matches {each.cases!r}.")
    found.in_file = [each for each in in_file if each in placed]
    return found


def _is_alone(commit: str, depths: dict[str, int]) -> bool:
    return list(depths.values()).count(depths[commit]) == 1


def _read(path: Path) -> list[Trailer]:
    try:
        return acceptances.parse(path.read_text(encoding="utf-8-sig")) if path.exists() else []
    except UnicodeDecodeError:
        raise Problem(f"{path.name} is not UTF-8. Save it as UTF-8.") from None
