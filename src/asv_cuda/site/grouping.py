"""Gather changes into events."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ..judge.changes import Kind
from .accepting import Accepting
from .events import Change, Event, Found
from .history import Commit


@dataclass
class _Group:
    good: Commit
    bad: Commit
    changes: list[Change]

    @property
    def commits(self) -> int:
        return self.bad.depth - self.good.depth

    def overlaps(self, other: "_Group") -> bool:
        return self.good.depth < other.bad.depth and other.good.depth < self.bad.depth


def events(found: Iterable[Found], accepting: Accepting) -> list[Event]:
    """Newest first."""
    by_place = defaultdict(list)
    for kind, change, _ in found:
        by_place[change.branch, kind].append(change)
    groups: dict[tuple[Kind, str], _Group] = {}
    for (branch, kind), changes in by_place.items():
        own = _overlapping(changes) if kind is Kind.CREEP else _joined(_narrowed(changes))
        if kind is not Kind.CREEP:
            _accept_afterwards(own, accepting, branch)
        for group in own:
            if kind is not Kind.CREEP:
                group.good, group.bad = min(group.changes, key=_tightness).suspects
            # Branches share their early commits.
            if (first := groups.setdefault((kind, group.bad.hash), group)) is not group:
                first.changes += group.changes
    listed = [
        Event(kind, group.good, group.bad, tuple(sorted(group.changes, key=_rank)))
        for (kind, _), group in groups.items()
    ]
    return sorted(listed, key=lambda each: (-each.bad.revision, list(Kind).index(each.kind)))


def _tightness(change: Change) -> tuple[bool, bool, int]:
    """An event has the narrowest range of its open changes. One that only got better pins down no blame."""
    good, bad = change.suspects
    return not change.is_open, not change.is_worse, bad.depth - good.depth


def _rank(change: Change) -> tuple[bool, bool, bool, float]:
    """Times before counts: a register more is a larger share than most slowdowns, and matters less."""
    size = change.worsening if change.is_worse else -change.worsening
    return not change.is_open, not change.is_worse, change.case.series.exact, -size


def _alone(change: Change) -> _Group:
    return _Group(change.good, change.bad, [change])


def _narrowed(changes: Sequence[Change]) -> list[_Group]:
    """Where one case moved the same way on several lines, the cause is in the commits that they share."""
    by_case: dict[object, list[_Group]] = defaultdict(list)
    for new in sorted(map(_alone, changes), key=lambda each: each.commits):
        (change,) = new.changes
        groups = by_case[change.case, change.is_worse]
        if old := next((each for each in groups if each.overlaps(new)), None):
            old.good = max(old.good, new.good, key=lambda commit: commit.depth)
            old.bad = min(old.bad, new.bad, key=lambda commit: commit.depth)
            old.changes.append(change)
        else:
            groups.append(new)
    narrowed = [group for groups in by_case.values() for group in groups]
    for group in narrowed:
        group.changes = [replace(each, narrowed=(group.good, group.bad)) for each in group.changes]
    return narrowed


def _joined(groups: Sequence[_Group]) -> list[_Group]:
    """Cases are one event if they were first seen at one commit, or if one's range stands for the other's."""
    joined: dict[Commit, _Group] = {}
    for new in sorted(groups, key=lambda each: each.commits):
        if old := joined.get(new.bad) or next(
            (each for each in joined.values() if _narrows(each, new)), None
        ):
            old.changes += new.changes
        else:
            joined[new.bad] = new
    return list(joined.values())


def _narrows(inner: _Group, outer: _Group) -> bool:
    """Whether it is most of that range, or a part at which one line measured only some cases."""
    if inner.good.depth < outer.good.depth or outer.bad.depth < inner.bad.depth:
        return False
    ways = {(each.line, each.is_worse) for each in inner.changes}
    return 2 * inner.commits > outer.commits or any(
        (each.line, each.is_worse) in ways for each in outer.changes
    )


def _overlapping(changes: Sequence[Change]) -> list[_Group]:
    """Creep has no sharp ends, so all that overlaps the largest is one event, with the range of that one."""
    groups: list[_Group] = []
    for new in map(_alone, sorted(changes, key=_rank)):
        if old := next((each for each in groups if each.overlaps(new)), None):
            old.changes += new.changes
        else:
            groups.append(new)
    return groups


def _accept_afterwards(groups: Sequence[_Group], accepting: Accepting, branch: str) -> None:
    """A trailer that names no commit, in one that changes nothing, accepts the last event that it covers.

    In any other commit it may have been written for that commit's own slowdown, so it only gets a hint.
    """
    ordered = sorted(groups, key=lambda each: -each.bad.depth)
    for each in (each for each in accepting.listed.get(branch, ()) if not each.trailer.commit):
        for group in (group for group in ordered if group.good.depth < each.depth):
            covered = [change.is_worse and each.trailer.covers(change.case) for change in group.changes]
            if not any(covered):
                continue
            hint = f'To accept this, {each.source} would have to say "at {group.bad.hash[:8]}".'
            for place, change in enumerate(group.changes):
                if covered[place] and change.is_open:
                    accepted = each.trailer.reason if each.looks_back else None
                    group.changes[place] = replace(change, accepted=accepted, hint="" if accepted else hint)
            break
