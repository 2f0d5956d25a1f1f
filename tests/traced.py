"""Trace made-up programs, and judge two of them as the gate would, with one run for all the rounds."""

import itertools
import math
import sys
import time

import made_up
from asv_cuda.asv_bridge.benchmarks import entry_of, series_of
from asv_cuda.judge import trailers
from asv_cuda.judge.verdict import Judge
from asv_cuda.model import Pair, Record
from asv_cuda.plugin import programs
from asv_cuda.programs import traced_cases
from asv_cuda.programs.traced_series import TracedSeries
from asv_cuda.programs.traces import injection
from asv_cuda.programs.traces.profile import Profile
from asv_cuda.programs.traces.trace import Trace
from asv_cuda.subjects.recipe import Recipe
from projects import Project, expect, run

START = "import os, signal, subprocess, sys, time\nfrom pretend import *\n"
SERIES = TracedSeries(*Recipe(run=("app",)).commands)


class Tracer:
    def __init__(self, folder, gpu):
        self._folders, self._gpu = (folder / str(number) for number in itertools.count()), gpu

    def trace(self, program):
        """`program` is the body of a script, or the files of a suite for pytest."""
        project = Project(next(self._folders))
        for name, text in ({"app.py": program} if isinstance(program, str) else program).items():
            project.write(name, START + text)
        (folder := project.path / "trace").mkdir()
        variables = injection.variables(folder)
        variables |= self._gpu | {"PYTHONPATH": f"{self._gpu['PYTHONPATH']}:{variables['PYTHONPATH']}"}
        plugins = [f"-pno:{name}" for name in ("xdist", "cacheprovider")]
        arguments = (
            ["-S", "app.py"] if isinstance(program, str) else ["-m", "pytest", "--assert=plain", *plugins]
        )
        began = time.time_ns()
        self.printed = expect(run([sys.executable, *arguments], project.path, variables), 0)
        self.span = began, time.time_ns()
        return Trace(folder, "app")

    def profile(self, program):
        return Profile.of(self.trace(program), *self.span)

    def values(self, program):
        (reading,), _, _ = traced_cases.of_round(
            [SERIES], [self.profile(program)], lambda _: False, in_turns=False
        )
        return {short(case): value.number for case, value in reading.items()}

    def judge(self, before, after, *accepted):
        """Start-up is the same on both sides, since it is by the host's real clock."""
        old, new = (
            self.profile(program) if not isinstance(program, Profile) else program
            for program in (before, after)
        )
        old.startup = new.startup = 100
        return judge(old, new, *accepted)


def judge(old, new, *accepted):
    accepting = trailers.parse(f"Accept-Slowdown: {cases} -- meant" for cases in accepted)
    readings, _, _ = traced_cases.of_round(
        [SERIES] * 2, [old, new], lambda case: bool(trailers.reason_for(case, accepting)), in_turns=True
    )
    return judge_readings(readings, accepting)


def open_in_history(old, new, folder, *, is_backfilled):
    """The cases of the open events, where half of a history's commits have each profile.

    A history that `is_backfilled` was recorded afterwards, so it lists only the kernels of `new`.
    """
    old.startup = new.startup = 100
    readings = [
        traced_cases.of_round([SERIES], [own], lambda _: False, in_turns=False)[0][0] for own in (old, new)
    ]
    listed = readings[1:] if is_backfilled else readings
    entries = programs._joined(
        entry_of(series, 3) for own in listed for series in programs._series_of(own.items())
    )
    results = made_up.Folder(folder, *entries)
    for place, commit in enumerate(made_up.hashes(12)):
        numbers = {case: value.number for case, value in readings[place // 6].items()}
        values = {
            entry["name"]: [numbers.get(case, math.nan) for case in series_of(entry).cases]
            for entry in entries
        }
        results.add(commit, values)
    return {short(change.case) for event in made_up.report(results, 12).events for change in event.open}


def judge_readings(readings, accepting):
    cases = [{case: case for case in reading} for reading in readings]
    rounds = dict.fromkeys(cases[1] | cases[0], 0)

    def pairs():
        def record(side, case):
            return Record(
                None,
                cases[side].get(case),
                (readings[side].get(case),) * rounds[case] * (case in cases[side]),
            )

        return [Pair(case, record(0, case), record(1, case)) for case in rounds]

    while pending := Judge().pending(pairs()):
        assert max(rounds.values()) < 24
        rounds |= {case: rounds[case] + 1 for case in pending}
    return Judge().judge(pairs(), accepting)


def short(case):
    return str(case).removeprefix("run.app.track_").replace("'", "")


def blamed(judgement):
    assert not judgement.inconclusive
    return {short(finding.case) for finding in judgement.blamed}


def statuses(judgement):
    return {short(finding.case): str(finding.status) for finding in judgement.findings}
