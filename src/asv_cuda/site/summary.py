"""The top of the overview: whether anything needs action, and what that answer leaves out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ..judge.changes import Kind
from ..units import count
from . import programs, standing, wording
from .events import Event
from .report import Report
from .standing import Gap, Standing
from .wording import Names

Tone = Literal["bad", "warn", "plain", "good"]
_MOST_NAMED = 3


@dataclass(frozen=True)
class Notice:
    tone: Tone
    text: str
    anchor: str = ""
    """The id of the place that says more."""


def notices(report: Report, names: Names) -> list[Notice]:
    """The headline, and then each thing that it rests on, most urgent first."""
    standings, warnings = report.standings, report.warnings
    if not standings:
        first = Notice("warn", "There are no results yet. Run asv run, and publish again.")
        return [first, *(Notice("warn", each) for each in warnings[:_MOST_NAMED])]
    current = [each for each in standings if each.is_current]
    found = [
        *_of_events(report.events),
        *_of_host(report.host_steps),
        *_of_runs(current, names),
        *(Notice("warn", each) for each in warnings[:_MOST_NAMED]),
        *(Notice("plain", remark) for remark in report.remarks[:_MOST_NAMED]),
    ]
    if len(warnings) > _MOST_NAMED:
        found.append(Notice("warn", f"asv publish printed {len(warnings) - _MOST_NAMED} more such warnings."))
    found.sort(key=lambda each: ("bad", "warn", "plain").index(each.tone))
    gap = standing.gap(standings)
    return [
        _headline(found, current, gap, report.host_steps),
        *found,
        *_of_age(standings, names),
        *_of_gap(gap, names),
    ]


def _headline(
    found: Sequence[Notice], current: Sequence[Standing], gap: Gap | None, host_steps: Sequence[Event]
) -> Notice:
    """Green only if the newest commits were measured, and most cases and each program have a verdict."""
    tones = {each.tone for each in found}
    compared = sum(each.compared for each in current)
    undecided = sum(len(each.noisy) + len(each.suspects) + len(each.new) for each in current)
    if "bad" in tones:
        return Notice("bad", "Action is needed.")
    if "warn" in tones:
        return Notice("warn", "No commit is known to be slower, but something needs a look.")
    if host_steps:
        return Notice("plain", "No commit is known to be slower.")
    if not compared and not any(each.noisy or each.suspects for each in current):
        return Notice("plain", "There is nothing to compare yet.")
    if compared < undecided:
        return Notice("plain", "No slowdown was found, but most cases have no verdict yet.")
    if any(programs.is_elapsed(case.series) for each in current for case in (*each.noisy, *each.suspects)):
        return Notice("plain", "No slowdown was found, but the elapsed time is too noisy for a verdict.")
    if all(each.line.has_no_gpu for each in current):
        return Notice("plain", "Nothing needs action, but no GPU was timed.")
    if any(each.is_stale for each in current):
        return Notice("plain", "Nothing needs action in the commits that were measured.")
    if gap and gap.is_recent:
        return Notice("plain", "Nothing needs action in the commits that were compared.")
    return Notice("good", "Nothing needs action.")


def _of_events(events: Sequence[Event]) -> Iterator[Notice]:
    for kind, what in (
        (Kind.STEP, "got {}"),
        (Kind.CREEP, "crept past the limit"),
        (Kind.LIKELY, "likely got {}"),
        (Kind.NODE, "got {} where the machine changed too"),
    ):
        if own := [each for each in events if each.kind is kind and each.is_open]:
            cases = count(len({change.case for each in own for change in each.open}), "case")
            when = f", in {len(own)} events. The newest is" if len(own) > 1 else ""
            verb = what.format(wording.worse(change for event in own for change in event.open))
            text = f"{cases} {verb}{when} {wording.place(own[0])}, {wording.days(own[0])}."
            yield Notice("bad" if kind.blames_commit else "warn", text, own[0].anchor)


def _of_host(steps: Sequence[Event]) -> Iterator[Notice]:
    """The largest stands for all. It needs a look only if it has doubled a time, which drift seldom does."""
    if steps:
        event = max(steps, key=lambda own: own.open[0].worsening)
        lead, more = event.open[0], f" So may {count(len(steps) - 1, 'smaller step')}." * (len(steps) > 1)
        text = (
            f"{wording.case(lead.case)} rose by {lead.size:.0%} {wording.place(event)}, on the host alone. "
            f"That may be the host's speed.{more}"
        )
        yield Notice("warn" if lead.worsening > 1 and lead.later > 1 else "plain", text, event.anchor)


def _of_runs(current: Sequence[Standing], names: Names) -> Iterator[Notice]:
    def where(having: Sequence[Standing]) -> str:
        named = list(dict.fromkeys(names.machine(each.line) for each in having))
        return ", ".join(named) if len(named) <= _MOST_NAMED else f"{len(named)} machines"

    if having := [each for each in current if each.failures]:
        cases = {case for each in having for failure in each.failures for case in failure.cases}
        yield Notice("bad", f"{count(len(cases), 'case')} failed on {where(having)}.", "failures")
    if having := [each for each in current if each.disturbances]:
        why = " ".join(having[0].disturbances)
        yield Notice("warn", f"The newest run on {where(having)} cannot be trusted. {why}", "machines")
    if having := [each for each in current if each.lost]:
        lost = count(len({case for each in having for case in each.lost}), "case")
        yield Notice(
            "warn",
            f"{lost} that had a value on {where(having)} got none at the newest commit there.",
            "machines",
        )
    if having := [each for each in current if each.suspects]:
        suspects = count(len({case for each in having for case in each.suspects}), "case")
        yield Notice(
            "plain",
            f"{suspects} on {where(having)} may be past the limit, but noise leaves it open.",
            "machines",
        )


def _of_age(standings: Sequence[Standing], names: Names) -> Iterator[Notice]:
    live = [each for each in standings if not each.is_replaced]
    if len(live) <= _MOST_NAMED:
        for each in live:
            ending = ", and another machine took over." if each.is_retired else "."
            yield Notice(
                "warn" if each.is_overdue else "plain",
                f"{names.line(each.line)} is {wording.behind(each.line)}{ending}",
            )
    else:
        stale = sum(each.is_overdue for each in live)
        newest = min((each.line for each in live), key=lambda line: line.behind)
        text = f"Of {len(live)} machines and environments, the freshest is {wording.behind(newest)}"
        yield Notice(
            "warn" if stale else "plain",
            text + f", and {stale} of them went stale" * bool(stale) + ".",
            "machines",
        )


def _of_gap(gap: Gap | None, names: Names) -> Iterator[Notice]:
    if gap:
        good, bad = gap.good.hash[:8], gap.line.commits[0].hash[:8]
        where = f"at {bad}" if gap.commits == 1 else f"in the {gap.commits} commits up to {bad}"
        yield Notice(
            "plain",
            f"A slowdown {where} would not show, since no machine measured both sides. "
            f"To compare them, run asv run '{good}^!' on {names.line(gap.line)}.",
        )
