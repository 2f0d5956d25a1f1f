"""Why the GPU is idle for longer: calls that have come or gone, or the host's own work."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..model import Reason, Topic
from ..programs.traces.files import Call
from .account import Account
from .host_time import Rise, rises
from .observation import Observation, Observations, Tally
from .sites import Origin, Site
from .wording import listed, plural

_LEAST_MORE, _LEAST_SHARE = 4, 0.05
_MOSTLY = 2 / 3


class _Count(NamedTuple):
    noun: str
    before: float
    after: float
    tally: Callable[[Observation], Tally]

    @property
    def has_risen(self) -> bool:
        return self.after - self.before >= max(_LEAST_MORE, _LEAST_SHARE * self.before)

    @property
    def has_doubled(self) -> bool:
        return self.after >= 2 * self.before


def reason(account: Account, observations: Observations) -> Reason:
    if account.idle <= 0:
        return Reason(Topic.IDLE, "the GPU is idle for less time", account.idle)
    clauses, evidence, sites = _calls(account, observations)
    host = _host(account, observations)
    elsewhere = sum(
        rise.seconds for rise in host if rise.key not in {(site.file, site.function) for site in sites}
    )
    if host and (not clauses or (elsewhere > _MOSTLY * account.idle and not _has_lost_graphs(account))):
        clauses.insert(0, f"the host takes longer between launches, in {_place(host[0])}")
    evidence += [
        f"The host spends {account.per.seconds(rise.seconds)} more in {_place(rise)}." for rise in host
    ]
    if not clauses:
        clauses = ["no count of calls has risen" + (", and no cause was found" if observations else "")]
    return Reason(
        Topic.IDLE, f"the GPU is idle: {clauses[0]}", account.idle, [*map(_also, clauses[1:]), *evidence]
    )


def _calls(account: Account, observations: Observations) -> tuple[list[str], list[str], set[Site]]:
    """The clauses, their evidence and their lines. Counts that rose alike at one place share a clause."""
    groups = defaultdict(list)
    evidence = []
    risen = [count for count in _counts(account) if count.has_risen]
    for count in sorted(risen, key=lambda count: not count.has_doubled):
        origin = (
            count.tally(observations[1]).rises_from(count.tally(observations[0]))
            if observations
            else Origin()
        )
        groups[account.per.count(count.after - count.before), origin].append(count)
    clauses = []
    for (more, origin), counts in groups.items():
        nouns, per = (
            listed([count.noun if more == "1" else plural(count.noun) for count in counts]),
            account.per,
        )
        ratio = min(count.after / count.before if count.before else math.inf for count in counts)
        times = f" ({ratio:.0f} times as many)" if 2 <= ratio < math.inf else ""
        clauses.append(f"{more} more {nouns}{per}{times}{origin}")
        evidence += [*(_both(count, account) for count in counts), *origin.callers]
    if _has_lost_graphs(account):
        old, new = (account.per.count(work.graph_launches) for work in account.totals)
        gone = observations and [side.steady_calls(account.scope, Call.GRAPH) for side in observations]
        origin = gone[0].rises_from(gone[1]) if gone else Origin()
        clauses.insert(
            0, f"its graph launches fell from {old} to {new}{account.per}, so the host launches each kernel"
        )
        evidence += [f"The base launches the graph{str(origin)[1:]}."] if origin.stacks else []
    return (
        clauses,
        list(dict.fromkeys(evidence)),
        {stack[0] for _, origin in groups for stack in origin.stacks},
    )


def _counts(account: Account) -> list[_Count]:
    """The likelier causes come first."""
    scope, (old, new) = account.scope, account.totals

    def of_calls(noun: str, before: float, after: float, *kinds: Call) -> _Count:
        return _Count(noun, before, after, lambda side: side.steady_calls(scope, *kinds))

    def of_copies(name: str) -> _Count:
        before, after = (
            sum(shape.works[side].launches for shape in account.kernels.get(name, ())) for side in (0, 1)
        )
        return _Count(
            name, before, after, lambda side: side.steady_launches(scope, lambda own: own.name == name)
        )

    kernels = [shape.works for own in account.kernels.values() for shape in own if shape.variant.is_kernel]
    launches = (sum(works[side].launches - works[side].in_graphs for works in kernels) for side in (0, 1))
    return [
        of_calls("wait", old.waits, new.waits, Call.WAIT, Call.BLOCKING_COPY),
        of_copies("copy to the host"),
        of_copies("copy to the device"),
        of_calls("allocation", old.allocations, new.allocations, Call.ALLOCATION),
        of_calls("kernel launch", next(launches), next(launches), Call.LAUNCH),
        of_calls("graph launch", old.graph_launches, new.graph_launches, Call.GRAPH),
    ]


def _has_lost_graphs(account: Account) -> bool:
    old, new = account.totals
    return (
        old.graph_launches > new.graph_launches
        and old.in_graphs - new.in_graphs > _LEAST_SHARE * old.launches
    )


def _host(account: Account, observations: Observations) -> Sequence[Rise]:
    if not observations:
        return []
    old, new = (side.host_ticks(account.scope) for side in observations)
    return rises(old, new, account.idle, lambda tick: (tick.sites[0].file, tick.sites[0].function))


def _place(rise: Rise) -> str:
    site = rise.site
    return f"{site.function} ({site.file}:{site.line})" if site and site.line else str(site)


def _both(count: _Count, account: Account) -> str:
    return f"{plural(count.noun).capitalize()}: {account.per.both(count.before, count.after)}."


def _also(clause: str) -> str:
    return f"Also, {clause}."
