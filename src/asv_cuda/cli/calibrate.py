"""`asv-cuda calibrate`"""

import contextlib
import json
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..calibration import load, recorder
from ..calibration import replay as calibration
from ..errors import Problem
from ..machine import gpus
from ..model import Case, select
from ..scheduler.side import Side
from ..store import provenance
from ..subjects.recipe import Recipe
from ..suites import finding
from ..suites.sources import Suite
from ..toolchain import versions
from . import output, recipes

_LOADS: dict[str, Any] = {"idle": contextlib.nullcontext, "loaded": load.busy_cores}
_MOST_FAILED, _MOST_UNDECIDED, _LEAST_CAUGHT = 0.001, 0.05, 0.95


def calibrate(
    rounds: Annotated[
        int,
        typer.Option(
            min=calibration.LEAST_PROCESSES, max=1000, help="Processes, for each of idle and loaded."
        ),
    ] = 40,
    bench: output.BenchOption = None,
    json_file: output.JsonOption = None,
    replay: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Use the rounds that --json saved. Needs no GPU.")
    ] = None,
    folder: output.SuiteOption = None,
    every_kind: Annotated[bool, typer.Option("--all", help="Also asv's own kinds of benchmark.")] = False,
    build: recipes.BuildOption = None,
    run: recipes.RunOption = None,
    values: recipes.ValuesOption = None,
    timeout: recipes.TimeoutOption = None,
    limit: recipes.LimitOption = None,
    turns: recipes.TurnsOption = None,
) -> None:
    """Record rounds, idle and with every core loaded, and estimate how often the gate would err here."""
    recipe = recipes.of(build, run, values, None, timeout, limit, turns).over(None)
    if recipe and (replay or folder or every_kind):
        raise Problem("--replay, --suite and --all are not for a program. Give them without --run.")
    recorded = None
    if recipe:
        recorded = _of_program(recipe, rounds, bench)
    elif not replay:
        recorded = _of_suite(rounds, bench, folder, every_kind)
    try:
        content: Any = json.loads(replay.read_bytes()) if replay else recorded
        output.save(json_file, content)
        recordings = {name: calibration.Recording.from_json(each) for name, each in content["loads"].items()}
        if not recordings:
            raise ValueError("it has no rounds")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise Problem(f"{replay} is not a whole recording ({error!r}). Make one with --json.") from None
    met = [_show(name, recording) for name, recording in recordings.items()]
    if not all(met):
        output.err.print(
            "\nThe gate misses a target here. Quieten the machine, or take the suggested limits."
        )
        raise typer.Exit(1)


def _of_program(recipe: Recipe, processes: int, bench: list[str] | None) -> dict[str, Any]:
    with recorder.sides_of_program(recipe, output.err.print) as sides:
        cases = _timed(select(filter(set(sides[1].cases).__contains__, sides[0].cases), bench))
        return _record(lambda: [Side(side.sources) for side in sides], cases, processes, {})


def _of_suite(
    processes: int, bench: list[str] | None, folder: Path | None, every_kind: bool
) -> dict[str, Any]:
    interpreter = finding.interpreter(folder)
    listed = finding.cases(interpreter, bench, stock=every_kind)
    if every_kind and any(Path().glob("asv.conf.json*")):
        from ..asv_bridge import configuration  # It imports asv, which most commands do without.

        threshold = configuration.GateSettings.of(vars(configuration.load())).threshold
        listed = [
            replace(c, series=replace(c.series, limit=threshold(c))) if c.series.origin.is_asvs else c
            for c in listed
        ]
    cases = _timed(listed)
    if any(case.series.needs_gpu for case in cases):
        gpus.required()
    return _record(
        lambda: [Side(Suite(interpreter).sources(cases)) for _ in range(2)],
        cases,
        processes,
        versions.installed_libraries() if folder else versions.libraries(),
    )


def _timed(cases: list[Case]) -> list[Case]:
    return [case for case in cases if case.series.limit is not None and not case.series.exact]


def _record(
    new_sides: Callable[[], list[Side]], cases: list[Case], processes: int, libraries: dict[str, str]
) -> dict[str, Any]:
    loads = {}
    for name, condition in _LOADS.items():
        with condition(), output.progress(processes // 2 * len(cases)) as step:
            loads[name] = recorder.record(new_sides(), cases, processes // 2, step)
        for line in loads[name]["disturbances"]:
            output.err.print(f"{name}: {line}")
    return {**provenance.machine(gpus.measured(), libraries), "loads": loads}


def _show(name: str, recording: calibration.Recording) -> bool:
    """Returns whether every target is met."""
    table, met = output.table(["of gate runs"], ["rate", "target", ""]), []

    def add(label: str, rate: float, target: str, holds: bool) -> None:
        table.add_row(label, f"{rate:.2%}", target, "ok" if holds else "MISSED")
        met.append(holds)

    def at_most(label: str, rate: float, most: float) -> None:
        add(label, rate, f"at most {100 * most:g}%", rate <= most)

    unchanged = calibration.rates(recording)
    at_most("unchanged code fails", unchanged["failed"], _MOST_FAILED)
    at_most("unchanged code gets no verdict", unchanged["no_verdict"], _MOST_UNDECIDED)
    for limit, plant in recording.plants().items():
        found = calibration.rates(recording, plant)
        label = f"{100 * plant.size:g}% in a case with a limit of {100 * limit:g}% is caught"
        add(label, found["caught"], f"at least {_LEAST_CAUGHT:.0%}", found["caught"] >= _LEAST_CAUGHT)
        at_most("  and another case is blamed", found["blamed_others"], _MOST_FAILED)
    cases, processes = recording.samples.shape
    output.show(
        f"{name}: {processes // 2} rounds of {cases} cases, shuffled {calibration.TRIALS} times", table
    )

    table = output.table(["series"], ["error of one round", "limit", "suggested"])
    for series, (limit, error, suggestion) in recording.suggested_limits().items():
        table.add_row(
            series, f"{error:.2%}", f"{100 * limit:g}%", f"{100 * suggestion:g}%" if suggestion else "none"
        )
    output.show("Limits", table)
    return all(met)
