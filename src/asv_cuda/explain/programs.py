"""Explain the blamed cases of a traced program: its time, its start-up and its memory."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from ..model import Explanation, Finding, Topic
from ..programs.matching import Shape
from ..programs.rounds import Rounds
from ..programs.traced_series import Measure, times_of
from ..units import amount, some
from . import idle, kernels, memory, nsight, startup
from .account import Account, adding_up, notable
from .investigation import Investigation
from .kernels import Change
from .nsight import Launch
from .one_launch import Evidence
from .symptoms import Counters
from .wording import percent, took

_MOST_PROFILED = 3


def explanations(
    rounds: Rounds, blamed: Sequence[Finding], announce: Callable[[str], object]
) -> list[Explanation]:
    """One for the whole program's time, or else one for each section's. The costliest comes first."""
    measures = {rounds.about[finding.case].measure: finding for finding in blamed}
    sections = defaultdict(list)
    for finding in blamed:
        if (about := rounds.about[finding.case]).measure not in (Measure.STARTUP, Measure.MEMORY):
            sections[about.section].append(finding)
    if None in sections:
        sections = defaultdict(list, {None: [finding for own in sections.values() for finding in own]})
    times = sorted((_Time(rounds, *entry) for entry in sections.items()), key=lambda time: -time.change)
    slower = [shape for time in times for shape in time.slower_launches][:_MOST_PROFILED]
    names = {variant.parent or variant.name for shape in slower for variant in shape.variants if variant}
    investigation = Investigation(rounds, names, announce, apart=Measure.STARTUP in measures)
    launches = {
        shape: _launches(shape, time, investigation)
        for time in times
        for shape in time.slower_launches
        if shape in slower
    }
    evidence = Evidence(investigation.observations, _counters(launches, investigation), rounds.gpu.capability)

    found = [time.explanation(evidence) for time in times]
    program = rounds.programs[-1].command.program
    if Measure.STARTUP in measures:
        found.append(_of_startup(program, measures[Measure.STARTUP], investigation))
    found.sort(key=lambda own: -own.steps * ((own.after or 0) - (own.before or 0)))
    if Measure.MEMORY in measures:
        found.append(_of_memory(program, measures[Measure.MEMORY], investigation))
    notes = [*investigation.notes, *_advice(rounds, launches, evidence, found)]
    return [replace(found[0], notes=notes), *found[1:]]


class _Time:
    """That of the whole program, or of a section."""

    def __init__(self, rounds: Rounds, section: str | None, blamed: Sequence[Finding]) -> None:
        self._subject, self._blamed = section or rounds.programs[-1].command.program, blamed
        self._abouts = [rounds.about[finding.case] for finding in blamed]
        is_elapsed = any(about[:2] == (times_of(section)[0], section) for about in self._abouts)
        scopes = [scopes[section] for scopes in rounds.scopes if section in scopes]
        self.account = account = Account.of(scopes, has_idle_time=is_elapsed)
        self.change = account.after - account.before
        changes = [*kernels.changes(account), *([Change({}, account.idle)] if is_elapsed else [])]
        labels = {about.kernel for about in self._abouts}
        self._changes = notable(changes, lambda own: own.cost, lambda own: not labels.isdisjoint(own.kernels))
        self._folded = sum(bool(change.cost) for change in changes) - len(self._changes)

    @property
    def slower_launches(self) -> list[Shape]:
        return [worst for change in self._changes if change.cost > 0 and (worst := change.worst)]

    def explanation(self, evidence: Evidence) -> Explanation:
        account, steps = self.account, self.account.per.steps
        reasons = [
            kernels.reason(change, account, evidence)
            if change.kernels
            else idle.reason(account, evidence.observations)
            for change in self._changes
        ]
        before, after, each = account.before / steps, account.after / steps, str(account.per) * (steps > 1)
        old, new = amount(before, "seconds"), amount(after, "seconds")
        busy = f"keeps the GPU busy for {new}{each}, and did for {old}{percent(before, after)}"
        summary = f"{self._subject} {took(before, after, each) if account.has_idle_time else busy}"
        summary += f", over {steps:,} steps." if steps > 1 else "."
        sections = list(dict.fromkeys(about.section for about in self._abouts if about.section))
        if sections and not account.scope.name:
            summary += f" That shows in {some(sections)}."
        # The measures are in the order of what they tell: the elapsed time, then the busy time, then kernels.
        order = list(Measure)
        ranked = sorted(
            zip(self._abouts, self._blamed, strict=True),
            key=lambda pair: order.index(Measure(pair[0].measure)),
        )
        cases = [finding.case for _, finding in ranked]
        return Explanation(
            summary,
            cases,
            adding_up(reasons, self.change, self._folded, steps),
            "seconds",
            before,
            after,
            steps,
        )


def _launches(shape: Shape, time: _Time, investigation: Investigation) -> list[Launch]:
    """One for each side, or none if a side's cannot be told."""
    found = [
        Launch(variant, number)
        for side, variant in zip(investigation.observations or (), shape.variants, strict=False)
        if variant and not variant.parent and (number := side.invocation(time.account.scope, variant))
    ]
    return found if len(found) == 2 else []


def _counters(
    launches: dict[Shape, list[Launch]], investigation: Investigation
) -> dict[Shape, tuple[Counters, Counters]]:
    known = {shape: pair for shape, pair in launches.items() if pair}
    old, new = investigation.count([[pair[side] for pair in known.values()] for side in (0, 1)])
    return {shape: (old[a], new[b]) for shape, (a, b) in known.items() if a in old and b in new}


def _advice(
    rounds: Rounds, launches: dict[Shape, list[Launch]], evidence: Evidence, found: Collection[Explanation]
) -> list[str]:
    lines = []
    if shape := next((shape for shape in launches if shape not in evidence.counters), None):
        number = launches[shape][1].invocation if launches[shape] else 1
        command = nsight.command_line(rounds.programs[-1], shape.variant.parent or shape.variant.name, number)
        lines.append(f"Nsight Compute would tell more. Run this at each commit: {command}")
    is_on_host = any(
        reason.topic in (Topic.IDLE, Topic.STARTUP, Topic.MEMORY)
        for own in found
        for reason in own.reasons[:1]
    )
    if is_on_host and evidence.observations and evidence.observations[1].sites.lacks_lines:
        lines.append("Build the host's code with -g to get its lines, and the functions that were inlined.")
    return lines


def _of_startup(program: str, finding: Finding, investigation: Investigation) -> Explanation:
    before, after = finding.before or 0, finding.after or 0
    reasons = adding_up(startup.reasons(investigation.observations, after - before), after - before)
    return Explanation(
        f"The start-up of {program} {took(before, after)}.", [finding.case], reasons, "seconds", before, after
    )


def _of_memory(program: str, finding: Finding, investigation: Investigation) -> Explanation:
    before, after = finding.before or 0, finding.after or 0
    old, new = amount(before, "bytes"), amount(after, "bytes")
    summary = f"{program} needs {new} of device memory, and needed {old}{percent(before, after)}."
    reasons = adding_up(memory.reasons(investigation.observations, after - before), after - before)
    return Explanation(summary, [finding.case], reasons, "bytes", before, after)
