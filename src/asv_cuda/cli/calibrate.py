"""`asv-cuda calibrate`"""

import contextlib
import json
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from ..errors import Problem
from ..gate import calibration, load
from ..machine import gpus, watch
from ..model import Case
from ..rounds import suite, summary
from ..rounds.runner import Runner
from ..rounds.sampler import Sampler
from ..store import provenance
from ..toolchain import versions
from . import output

_LOADS: dict[str, Any] = {"idle": contextlib.nullcontext, "loaded": load.every_core}
_MOST_FAILED, _MOST_UNDECIDED, _LEAST_CAUGHT = 0.01, 0.05, 0.95
_NOISIEST = 5


def calibrate(
    rounds: Annotated[
        int, typer.Option(min=calibration.LEAST_ROUNDS, max=1000, help="For each of idle and loaded.")
    ] = 40,
    bench: output.BenchOption = None,
    json_file: output.JsonOption = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use the rounds that --json saved. Needs no GPU.")
    ] = None,
    folder: output.SuiteOption = None,
) -> None:
    """Record rounds, idle and with every core loaded, and estimate how often the gate would err here."""
    try:
        content = json.loads(replay.read_bytes()) if replay else _record(rounds, bench, folder)
        output.save(json_file, content)
        recordings = {name: calibration.Recording.from_json(each) for name, each in content["loads"].items()}
        if not recordings:
            raise ValueError("it has no rounds")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Problem(f"{replay} is not a whole recording ({error!r}). Make one with --json.") from None
    met = [_show(name, recording) for name, recording in recordings.items()]
    if not all(met):
        output.err.print(
            "\nThe gate misses a target here. Quieten the machine, or widen the noisiest limits."
        )
        raise typer.Exit(1)


def _record(rounds: int, bench: list[str] | None, folder: Path | None) -> dict[str, Any]:
    measured_on = provenance.machine(gpus.required(), versions.libraries())
    interpreter = suite.interpreter(folder)
    cases = [c for c in suite.cases(interpreter, bench) if c.series.limit is not None and not c.series.exact]
    loads = {}
    for name, condition in _LOADS.items():
        runner = Runner(Sampler(interpreter))
        with condition(), output.progress(rounds * len(cases)) as step:
            for _ in range(rounds):
                runner.run_round(cases, lambda case: step(case.name))
                if failures := summary.failures({"": runner}):
                    raise Problem("\n".join(failures))
        loads[name] = _as_json(runner, cases)
        for line in loads[name]["disturbances"]:
            output.err.print(f"{name}: {line}")
    return {**measured_on, "loads": loads}


def _as_json(runner: Runner, cases: list[Case]) -> dict[str, Any]:
    timed = [case for case in cases if runner.samples(case)]
    if not timed:
        raise Problem("None of the chosen cases is both gated and timed. Widen --bench.")
    return {
        "disturbed": [bool(watch.disturbances([each])) for each in runner.conditions],
        "disturbances": watch.disturbances(runner.conditions),
        "cases": [
            {
                "case": str(c),
                "limit": c.series.limit,
                "higher_is_better": c.series.higher_is_better,
                "control": c.is_control,
                "samples": runner.samples(c),
            }
            for c in timed
        ],
    }


def _show(name: str, recording: calibration.Recording) -> bool:
    """Returns whether every target is met."""
    table, met = output.table(["of gate runs"], ["rate", "target", ""]), []

    def add(label: str, rate: float, target: str, holds: bool) -> None:
        table.add_row(label, f"{rate:.2%}", target, "ok" if holds else "MISSED")
        met.append(holds)

    def at_most(label: str, rate: float, most: float) -> None:
        add(label, rate, f"at most {most:.0%}", rate <= most)

    unchanged = calibration.rates(recording)
    at_most("unchanged code fails", unchanged["failed"], _MOST_FAILED)
    at_most("unchanged code gets no verdict", unchanged["no_verdict"], _MOST_UNDECIDED)
    for limit, plant in recording.plants().items():
        found = calibration.rates(recording, plant)
        label = f"{100 * plant.size:g}% in a case with a limit of {100 * limit:g}% is caught"
        add(label, found["caught"], f"at least {_LEAST_CAUGHT:.0%}", found["caught"] >= _LEAST_CAUGHT)
        at_most("  and another case is blamed", found["blamed_others"], _MOST_FAILED)
    cases, rounds = recording.samples.shape
    output.show(f"{name}: {rounds} rounds of {cases} cases, shuffled {calibration.TRIALS} times", table)

    table, spreads, limits = (
        output.table(["case"], ["spread", "limit"]),
        recording.spreads(),
        recording.design.limits,
    )
    for index in np.argsort(-spreads / np.maximum(limits, 1e-9))[:_NOISIEST]:
        table.add_row(recording.names[index], f"{spreads[index]:.2%}", f"{100 * limits[index]:g}%")
    output.show("The noisiest for their limits", table)
    return all(met)
