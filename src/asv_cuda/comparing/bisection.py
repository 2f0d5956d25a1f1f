"""Find the commits that made something slower. Every step is a comparison, with the gate's own rules."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from .. import git
from ..errors import ForeignCode, MachineFault
from ..judge import limits
from ..model import Case, Finding, Judgement, Status, Verdict
from ..report.findings import is_speed
from ..report.report import Report
from ..subjects.recipe import Recipe
from ..subjects.subject import Subject
from ..units import count, some
from .compare import Options, compare


class _Step(NamedTuple):
    """Where the slowdown grew past the limit."""

    report: Report
    suspects: list[str]
    """One commit, or with those before it that could not be measured."""
    is_gradual: bool
    """Whether it took several commits, none of which is past the limit by itself."""


class _Stopped(Exception):
    """By something that would spoil every other step too."""

    def __init__(self, report: Report) -> None:
        self.report = report


class Bisection:
    def __init__(self, repository: Path, recipe: Recipe | None, options: Options) -> None:
        self._repository, self._recipe, self._options = repository, recipe, options
        self._cases: Collection[Case] = ()
        self._reports: dict[tuple[str, str], Report] = {}
        self._skipped: dict[str, str] = {}
        """The commits that could not be measured, each with the reason."""

    def run(self, good: Subject, bad: Subject) -> Report:
        """The report of the first slow commit, or that of the whole range if nothing in it is slower."""
        start, end = str(good.commit), str(bad.commit)
        try:
            whole = self._compare(start, end)
            self._cases = {
                finding.case for finding in whole.judgement.blamed if finding.status is Status.SLOWER
            }
            if not self._cases:
                return _without_culprit(replace(whole, base=good, head=bad))
            if self._options.project:  # Each benchmark that is left out saves time.
                self._options = replace(
                    self._options, patterns=[f"^{re.escape(str(case))}$" for case in self._cases]
                )
            steps = self._steps(start, end)
        except _Stopped as stopped:
            return stopped.report
        notes = self._notes(steps)
        summary = {
            "steps": [{"commits": step.suspects, "gradual": step.is_gradual} for step in steps],
            "skipped": self._skipped,
            "comparisons": len(self._reports),
        }
        return replace(steps[0].report, conclusions=notes, more_json={"bisect": summary})

    def _steps(self, start: str, end: str) -> list[_Step]:
        """`end` is known to be slower than `start`. After each step, the rest is compared again."""
        listed = git.do(self._repository, "rev-list", "--first-parent", "--reverse", f"{start}..{end}", "--")
        commits = [start, *listed.split()]
        fast, slow = 0, len(commits) - 1
        while untried := [place for place in range(fast + 1, slow) if commits[place] not in self._skipped]:
            middle = min(untried, key=lambda place: abs(2 * place - fast - slow))
            report = self._compare(start, commits[middle])
            if not (findings := self._measured(report)):
                causes = [finding.failed for finding in report.judgement.findings if finding.failed]
                self._skipped[commits[middle]] = [
                    *causes,
                    *report.judgement.inconclusive,
                    "It lacks the cases that got worse.",
                ][0]
            elif any(map(_seems_slower, findings)):
                slow = middle
            else:
                fast = middle
        steps = self._at(start, commits[fast], commits[fast + 1 : slow + 1])
        if commits[slow] != end and self._is_slower(commits[slow], end):
            steps += self._steps(commits[slow], end)
        return steps

    def _at(self, start: str, before: str, suspects: list[str]) -> list[_Step]:
        """The steps at `suspects`, which follow `before`. A merge is followed into a slower branch."""
        if not self._is_slower(before, suspects[-1]):
            commits = git.do(
                self._repository, "rev-list", "--first-parent", "--reverse", f"{start}..{suspects[-1]}", "--"
            )
            return [_Step(self._compare(start, suspects[-1]), commits.split(), is_gradual=True)]
        branch = git.ask(self._repository, "rev-parse", "--verify", "--quiet", f"{suspects[-1]}^2")
        fork = branch and git.ask(self._repository, "merge-base", before, branch)
        if len(suspects) == 1 and branch and fork and fork != branch and self._is_slower(fork, branch):
            return self._steps(fork, branch)
        return [_Step(self._compare(before, suspects[-1]), suspects, is_gradual=False)]

    def _is_slower(self, base: str, head: str) -> bool:
        return any(finding.status is Status.SLOWER for finding in self._measured(self._compare(base, head)))

    def _measured(self, report: Report) -> list[Finding]:
        findings = (finding for finding in report.judgement.findings if finding.case in self._cases)
        return [finding for finding in findings if finding.rounds and not finding.failed]

    def _compare(self, base: str, head: str) -> Report:
        if (base, head) not in self._reports:
            self._options.announce(f"Comparing {base[:8]} with {head[:8]}")
            # Only a commit beside its parent can be the answer, so no other failure is worth profiling.
            is_step = git.ask(self._repository, "rev-parse", f"{head}^") == base
            recipe = self._recipe if is_step or not self._recipe else replace(self._recipe, explain=False)
            old, new = (
                replace(Subject.at(self._repository, commit), recipe=recipe) for commit in (base, head)
            )
            self._reports[base, head] = report = compare(old, new, self._options)
            if report.is_interrupted:
                raise KeyboardInterrupt
            if isinstance(report.stopped_by, MachineFault | ForeignCode | OSError):
                raise _Stopped(report)
        return self._reports[base, head]

    def _notes(self, steps: list[_Step]) -> list[str]:
        notes = [f"{commit[:8]} was skipped. {why.splitlines()[0]}" for commit, why in self._skipped.items()]
        are_speeds = all(is_speed(case.series) for case in self._cases)
        slow, slower, slowdown = (
            ("slow", "slower", "slowdown") if are_speeds else ("bad", "worse", "regression")
        )
        if len(steps) > 1:
            notes.append(f"The {slowdown} came in {len(steps)} steps. This is the report of the first.")
        for number, step in enumerate(steps):
            head = Subject.at(self._repository, step.suspects[-1])
            changes = [
                finding.change for finding in self._measured(step.report) if finding.change is not None
            ]
            size = f" ({max(changes, key=abs):+.1%})" if changes else ""
            if step.is_gradual:
                commits = count(len(step.suspects), "commit")
                what = (
                    f"The {slowdown} built up in several steps, each within the limit, over {commits} up to"
                )
            elif skipped := [commit[:8] for commit in step.suspects[:-1]]:
                what = f"The {slow} commit is {some(skipped)}, which could not be measured, or"
            else:
                what = f"It got {slower} again at" if number else f"The first {slow} commit is"
            notes.append(f"{what} {head.name}{size}: {head.title}")
        return notes


def _seems_slower(finding: Finding) -> bool:
    """A step that is too noisy to say goes by its estimate. The last comparison must still be sure."""
    if finding.status is not Status.NOISY or finding.before is None or finding.after is None:
        return finding.status is Status.SLOWER
    series = finding.case.series
    return bool(limits.is_worse(finding.before, finding.after, series.limit or 0, series.higher_is_better))


def _without_culprit(report: Report) -> Report:
    if report.judgement.verdict is Verdict.PASS:
        return replace(report, conclusions=["Nothing is slower or worse, so there is no commit to look for."])
    findings = [
        replace(finding, verdict=Verdict.NONE) if finding.verdict is Verdict.FAIL else finding
        for finding in report.judgement.findings
    ]
    doubts = [*report.judgement.inconclusive, "Nothing is surely worse, so no commit was looked for."]
    return replace(report, judgement=Judgement(findings, doubts), explanations=[])
