"""What a reader copies from an event: commands that narrow or explain it, and lines that accept it."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..judge.changes import Kind
from ..judge.trailers import Trailer
from ..model import Case, Origin
from . import wording
from .events import Change, Event

_MOST_TRIED = 20_000  # pairs of a slower case and another, beyond which no shorter lines are looked for


class Command(NamedTuple):
    title: str
    text: str


def next_steps(event: Event) -> list[Command]:
    """The first is the one to run."""
    case, ends = _pinned(event).case, (event.good.hash[:12], event.bad.hash[:12])
    if case.series.origin is Origin.PROGRAM and case.series.family == "run":
        # Only a comparison pairs a program's runs, and says why they differ.
        title, name = (
            ("Find the commit, and the cause", "bisect") if event.commits > 1 else ("Find the cause", "gate")
        )
        steps = [(title, ["asv-cuda", name, *ends, "-b", f"^{_escaped(case.series.owner)}[.]"])]
    elif event.kind is Kind.STEP and event.commits > 1:
        inverted = ["--invert"] * case.series.higher_is_better
        steps = [("Narrow it to one commit", ["asv", "find", *inverted, _range(event), _pattern(case)])]
    else:
        every_kind = ["--all"] * case.series.origin.is_asvs
        steps = [("Check it on one GPU", ["asv-cuda", "gate", *ends, *every_kind, "-b", _pattern(case)])]
    if event.commits == 1 and any(change.suspects != (event.good, event.bad) for change in event.open):
        steps.append(("Measure its other cases at this commit", ["asv", "run", _range(event)]))
    return [Command(title, shlex.join(words)) for title, words in steps]


def acceptance(event: Event) -> str:
    """Lines that cover the event's open cases. A `*` takes in no case that could be blamed and is not."""
    by_series = defaultdict(list)
    for case in dict.fromkeys(change.case for change in event.open):
        by_series[case.name].append(case)
    names = (name for cases in by_series.values() for name in _names(cases))
    return "\n".join(f"{_readable(name)} at {event.bad.hash[:8]} -- REASON" for name in names)


def _names(slower: Sequence[Case]) -> Iterator[str]:
    """For cases of one series."""
    series = slower[0].series
    others = [case for case in set(series.cases) - set(slower) if case.is_gated]
    if len(slower) > 1 and not others:
        yield series.name
        return
    left = list(slower)
    while left:
        params, covered = list(map(wording.plain, left[0].params)), left[:1]
        for place in range(len(params)) if len(slower) * len(others) < _MOST_TRIED else ():
            wider = [*params[:place], "*", *params[place + 1 :]]
            covers = Trailer("", f"{series.name}({', '.join(wider)})", "any").covers
            if len(more := list(filter(covers, left))) > len(covered) and not any(map(covers, others)):
                params, covered = wider, more
        yield series.name + f"({', '.join(params)})" * bool(params)
        left = [case for case in left if case not in covered]


def _readable(name: str) -> str:
    """`*` stands for a dash that would end the name early."""
    return re.sub(" (--|\u2013|\u2014) ", "*", " ".join(name.split()))


def _pinned(event: Event) -> Change:
    """The largest open change whose range is the event's own."""
    return next((own for own in event.open if own.suspects == (event.good, event.bad)), event.open[0])


def _range(event: Event) -> str:
    """With its good commit, which git would leave out, and which asv find needs to compare with."""
    return f"{event.good.hash[:12]}~..{event.bad.hash[:12]}" if event.good.depth else event.bad.hash[:12]


def _pattern(case: Case) -> str:
    """For asv, it matches just this case."""
    return f"^{_escaped(str(case))}$"


def _escaped(text: str) -> str:
    """A dot stands for each quote, which is awkward in a shell."""
    return re.sub(r"[][\\^$*+?{}|()]", r"\\\g<0>", text).replace("'", ".")
