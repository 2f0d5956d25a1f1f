"""Measure two subjects, round after round, until the judge needs no more."""

import contextlib
import importlib
import time
import traceback
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from ..asv_bridge.checkouts import Project
from ..errors import Problem
from ..explain import explainers, timelines
from ..judge.inference import RETAKES
from ..judge.trailers import Trailer
from ..judge.verdict import Judge, is_given_up
from ..machine import gpus, watch
from ..model import Case, Judgement, Origin, Pair, Status, select
from ..report.report import NO_GPU, Report
from ..scheduler.scheduler import Progress, Scheduler, Wanted
from ..scheduler.side import Side
from ..subjects.subject import Subject
from ..units import by_text, some
from ..workspace import pins
from . import programs, suites
from .prepared import Prepared


@dataclass(frozen=True)
class Options:
    progress: Progress
    announce: Callable[[str], object]
    project: Project | None = None
    """The configuration whose benchmarks are measured, beside the subjects' own recipes."""
    scope: suites.Scope = field(default_factory=suites.Scope)
    judge: Judge = field(default_factory=Judge)
    patterns: Sequence[str] | None = None
    accepting: Sequence[Trailer] = ()
    static_only: bool = False
    requires_gpu: bool = True
    """Otherwise the benchmarks that need one skip where there is none."""
    retries: bool = True
    """Whether to find out if a failed build or program is the head's doing."""
    wants_timelines: bool = False


def compare(base: Subject, head: Subject, options: Options) -> Report:
    """What stops the comparison leaves it with no verdict, so that it is never taken for a regression."""
    report, began = Report(base, head), time.monotonic()
    try:
        with contextlib.ExitStack() as stack:
            parts = _prepare(base, head, options, report, stack)
            old, new = (_side([part[role] for part in parts], is_base=not role) for role in (0, 1))
            comparison = Comparison(old, new, options)
            cases = _selected(comparison.pairs(), options, has_gpu=report.gpu != NO_GPU)
            report.selected = len(cases)
            report.judgement = comparison.run(cases, _pins_check(base, head, parts, options))
            judged = time.monotonic()
            _explain(report, old, new, options)
        report.warnings += report.judgement.warnings
        ends = {"total": time.monotonic(), "first_pass": comparison.first_pass_ended, "verdict": judged}
        report.seconds = {name: round(end - began, 1) for name, end in ends.items()}
    except programs.BrokenBranch as broken:
        report.judgement = broken.judgement
    except (Problem, OSError) as problem:
        report.judgement, report.stopped_by = Judgement(inconclusive=[str(problem)]), problem
    return report


class Comparison:
    def __init__(self, base: Side, head: Side, options: Options) -> None:
        self._base, self._head, self._options = base, head, options
        self._scheduler = Scheduler([base, head], options.progress, retakes=RETAKES)
        self._pairs: dict[Case, Pair] = {}
        self._selected: Collection[Case] = ()
        self._update(head.cases + base.cases)
        self.first_pass_ended = time.monotonic()

    def pairs(self) -> list[Pair]:
        """One for every case that either side knows."""
        return list(self._pairs.values())

    def run(self, selected: Sequence[Case], before_each_round: Callable[[], object] = object) -> Judgement:
        def plan() -> Wanted:
            before_each_round()
            self._update(self._scheduler.seconds[-1] if self._scheduler.seconds else list(self._pairs))
            if len(self._scheduler.seconds) <= self._options.judge.least_rounds:
                self.first_pass_ended = time.monotonic()
            pending = self._options.judge.pending(self.pairs())
            if (
                pending
                and all(case.series.origin is Origin.PROGRAM for case in pending)
                and self._has_slower_program()
            ):
                return {}
            sides = self._base, self._head
            return {case: [side for side in sides if not is_given_up(side.record(case))] for case in pending}

        self._selected = set(selected)
        self._scheduler.run(plan)
        judgement = self._judgement(self.pairs())
        of_cases = by_text({finding.case: finding.warnings for finding in judgement.findings})
        return replace(
            judgement,
            warnings=[*self._scheduler.warnings(), *self._unsteady(), *judgement.warnings, *of_cases],
        )

    def _update(self, cases: Iterable[Case]) -> None:
        for case in cases:
            self._pairs[case] = Pair(
                case, self._base.record(case), self._head.record(case), case in self._selected
            )

    def _judgement(self, pairs: Sequence[Pair]) -> Judgement:
        disturbed = sum(bool(watch.disturbances(conditions)) for conditions in self._scheduler.conditions)
        return self._options.judge.judge(pairs, self._options.accepting, disturbed)

    def _has_slower_program(self) -> bool:
        """A program's round may take minutes, and more of them cannot save the branch.

        The cases of the last round are looked at first, since they are few.
        """
        latest = [self._pairs[case] for taken in self._scheduler.seconds[-1:] for case in taken]
        return all(
            any(
                finding.status is Status.SLOWER
                and finding.interval
                and finding.case.series.origin is Origin.PROGRAM
                for finding in self._judgement(pairs).blamed
            )
            for pairs in (latest, self.pairs())
        )

    def _unsteady(self) -> list[str]:
        varying = [
            str(pair.case)
            for pair in self.pairs()
            if pair.case.is_gated
            and any(len({value.launches for value in side.values}) > 1 for side in (pair.base, pair.head))
        ]
        warning = (
            f"The number of launches differs from run to run for {some(varying):.400}. "
            "That makes the total noisy. Give the program a fixed number of steps."
        )
        return [warning] if varying else []


def _prepare(
    base: Subject, head: Subject, options: Options, report: Report, stack: contextlib.ExitStack
) -> list[list[Prepared]]:
    """The two sides of the suite, and those of the program, as far as there are any."""
    background = stack.enter_context(ThreadPoolExecutor())  # Each takes a third of a second.
    background.submit(importlib.import_module, "scipy.special")
    finding_gpu = background.submit(lambda: None if options.static_only else gpus.measured())
    parts = []
    if project := options.project:
        if (base.recipe or head.recipe) and not project.has_suite([str(base.commit), str(head.commit)]):
            parts.append([Prepared([], {}, None)] * 2)
        else:
            report.environment = project.environment
            parts.append(suites.prepare(project, base, head, options.scope, report.warnings))
    report.gpu = gpu.name if (gpu := finding_gpu.result()) else NO_GPU
    if base.recipe or head.recipe:
        has_suite = any(source.cases for part in parts for side in part for source in side.sources)
        builder = programs.Programs([base, head], stack, options.announce, report.warnings)
        parts.append(
            builder.prepare(
                gpu,
                options.accepting,
                static_only=options.static_only,
                shares_gpu=has_suite,
                retries=options.retries,
            )
        )
    return parts


def _explain(report: Report, base: Side, head: Side, options: Options) -> None:
    """Nothing that goes wrong here may take the verdict away."""
    try:
        for explanation in explainers.explain(report.judgement, base.sources, head.sources, options.announce):
            report.explanations.append(explanation)
        if options.wants_timelines:
            report.timelines = timelines.record(head.sources, report.warnings.append)
    except KeyboardInterrupt:
        report.is_interrupted = True
        report.warnings.append("Explaining was interrupted. The verdict stands.")
    except (Problem, OSError) as problem:
        report.warnings.append(f"Explaining failed, and the verdict stands. {problem}")
    except Exception:
        report.warnings.append(
            f"Explaining failed, which is a bug. The verdict stands.\n{traceback.format_exc()}"
        )


def _side(parts: Sequence[Prepared], *, is_base: bool) -> Side:
    declared = {case: case for part in parts for case in part.declared.values()}
    return Side([source for part in parts for source in part.sources], declared, is_base=is_base)


def _pins_check(
    base: Subject, head: Subject, parts: Sequence[Sequence[Prepared]], options: Options
) -> Callable[[], None]:
    changes = (
        pins.changed(base.repository, base.commit, head.commit)
        if base.repository and base.commit and head.commit
        else {}
    )

    def check() -> None:
        for place, (old, new) in enumerate(parts if changes else ()):
            pins.require_installed(
                changes, old.files_read, new.files_read, is_suite=bool(options.project) and not place
            )

    return check


def _selected(listed: Sequence[Pair], options: Options, *, has_gpu: bool) -> list[Case]:
    pairs = {pair.case: pair for pair in listed}
    if options.static_only and not pairs:
        return []
    cases = [
        case
        for case in select(pairs, options.patterns)
        if (not options.static_only or False in _needs_gpu(pairs[case]))
        and (options.patterns or _can_matter(pairs[case]))
    ]
    if options.requires_gpu and not has_gpu and any(_needs_gpu(pairs[case]) == {True} for case in cases):
        raise Problem(programs.NO_GPU)
    return cases


def _declarations(pair: Pair) -> list[Case]:
    """What each commit says. If only one counted, a branch could take a case out of the gate."""
    return [case for side in (pair.base, pair.head) for case in (side.declared, side.measured) if case]


def _needs_gpu(pair: Pair) -> set[bool | None]:
    return {case.series.needs_gpu for case in _declarations(pair)}


def _can_matter(pair: Pair) -> bool:
    """A control with no limit says nothing about the commits, or about the machine's steadiness."""
    return not all(case.is_control and case.series.limit is None for case in _declarations(pair))
