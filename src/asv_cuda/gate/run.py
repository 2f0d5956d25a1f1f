"""One run of the gate, from two names to a report."""

import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from ..errors import Problem
from ..machine import driver, gpus
from ..plugin.workbench import Workbench
from ..rounds import remarks
from ..rounds.cases import Case, select
from ..rounds.runner import Runner, discover
from . import declarations, revisions
from .acceptance import FORM, Acceptance
from .comparison import Comparison
from .findings import Finding, Report
from .inference import RETAKES, ROUNDS

Progress = Callable[[int], AbstractContextManager[Callable[[str], None]]]


def gate(
    base: str, head: str, *, patterns: Sequence[str] | None, static_only: bool, progress: Progress
) -> Report:
    """Whatever stops the run is a doubt in the report, so that it is never taken for a regression."""
    report = Report()
    try:
        _fill(report, base, head, patterns, static_only, progress)
    except (Problem, OSError) as problem:
        report.doubts.append(str(problem))
    except KeyboardInterrupt:
        report.doubts.append("Interrupted.")
    except Exception:
        report.doubts.append(f"The gate itself failed, which is a bug:\n{traceback.format_exc()}")
    return report


def _fill(
    report: Report,
    base: str,
    head: str,
    patterns: Sequence[str] | None,
    static_only: bool,
    progress: Progress,
) -> None:
    began = time.monotonic()
    bench = Workbench()
    report.base, report.head = sides = revisions.sides(bench.repository, base, head)
    gpu = None if static_only else gpus.measured()
    if not static_only and not gpu:
        raise Problem(f"There is no GPU to time anything on: {driver.ABSENT}. `--static-only` needs none.")
    report.setting = f"{gpu.name if gpu else 'codegen only'}, {bench.environment}"

    loosened = _loosened(bench, sides[0].commit, sides[1].commit, report)
    cases = select(discover(bench.interpreter), patterns)
    cases = [case for case in cases if case.name.startswith("codegen.") or not static_only]
    runners = Runner(bench.interpreter), Runner(bench.interpreter)
    retaken: list[str] = []

    def measure(chosen: Sequence[Case]) -> None:
        rounds = 1 if all(case.benchmark["exact"] for case in chosen) else ROUNDS
        with progress(2 * rounds * len(chosen)) as step:
            for number in range(rounds):
                for side in (1, 0) if number % 2 == 0 else (0, 1):  # Head, base, base, head: a drift cancels.
                    bench.install(sides[side].commit)
                    _undisturbed_round(runners[side], chosen, step, retaken)
        report.seconds.setdefault("first_pass", round(time.monotonic() - began, 1))

    Comparison(*runners, measure).fill(report, cases)
    report.findings = _merged(report.findings, loosened)
    report.remarks += remarks.warnings(runners)
    if retaken:
        report.remarks.append(f"{len(retaken)} disturbed round(s) were taken again. The first: {retaken[0]}")
    _accept(report, revisions.trailers(bench.repository, sides[0].commit, sides[1].commit))
    report.seconds["total"] = round(time.monotonic() - began, 1)


def _undisturbed_round(
    runner: Runner, cases: Sequence[Case], step: Callable[[str], None], retaken: list[str]
) -> None:
    """Adds to `retaken` the cause of each round that it throws away."""
    while True:
        earlier = len(runner.conditions)
        runner.run_round(cases, lambda case: step(case.name))
        seen = runner.conditions[earlier:]
        if not (causes := remarks.disturbances(seen)) or len(retaken) == RETAKES:
            return
        runner.forget_round(cases, len(seen))
        retaken.append(causes[0])


def _loosened(bench: Workbench, base: str, head: str, report: Report) -> list[Finding]:
    try:
        before = bench.declared(base)
    except Problem as problem:  # A suite that was broken on the base must not block its fix.
        report.remarks.append(f"Limits were not compared. {problem}")
        before = []
    return list(declarations.loosened(before, bench.declared(head)))


def _merged(measured: list[Finding], loosened: list[Finding]) -> list[Finding]:
    """One finding for each case."""
    findings = {str(each.case): each for each in measured}
    for each in loosened:
        finding = findings.setdefault(str(each.case), each)
        finding.note, finding.widened = each.note, each.widened
        if not each.widened:
            finding.status = each.status
    return list(findings.values())


def _accept(report: Report, trailers: list[str]) -> None:
    for value in trailers:
        if not (acceptance := Acceptance.parse(value)):
            report.remarks.append(f"The trailer {value!r} accepts nothing. Its form is: {FORM}")
            continue
        for finding in report.findings:
            if finding.is_objection and not finding.failed and acceptance.covers(finding.case):
                finding.accepted = acceptance.reason
