"""`asv-cuda measure`"""

import contextlib
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..benchmark import ROUNDS
from ..errors import Problem
from ..machine import gpus
from ..model import Case, select
from ..programs import sources
from ..scheduler import summary
from ..scheduler.scheduler import Scheduler
from ..scheduler.side import Samples, Side
from ..store import provenance
from ..subjects.recipe import Recipe
from ..suites import finding
from ..suites.sources import Suite
from ..toolchain import versions
from ..workspace import builds
from . import output, recipes, results

_Measured = tuple[dict[str, Samples], list[dict[str, Any]]]
"""The samples of each GPU, by where they were taken, and the record of each."""


def measure(
    bench: output.BenchOption = None,
    json_file: output.JsonOption = None,
    rounds: Annotated[int, typer.Option(min=1, max=1000, help="Processes, each giving one sample.")] = ROUNDS,
    all_gpus: Annotated[
        bool, typer.Option("--all-gpus", help="Each visible GPU in turn, not the first.")
    ] = False,
    folder: output.SuiteOption = None,
    build: recipes.BuildOption = None,
    run: recipes.RunOption = None,
    values: recipes.ValuesOption = None,
    binaries: recipes.BinariesOption = None,
    timeout: recipes.TimeoutOption = None,
) -> None:
    """Measure the installed kernels, your suite or your program now. Needs no git repository."""
    if recipe := recipes.of(build, run, values, binaries, timeout, None).over(None):
        if folder or all_gpus:
            raise Problem(
                "--suite and --all-gpus are for benchmarks. Give them without --run and --binaries."
            )
        return _finish(*_of_program(recipe, bench, rounds), json_file)
    return _finish(*_of_suite(folder, bench, rounds, all_gpus), json_file)


def _of_program(recipe: Recipe, bench: list[str] | None, rounds: int) -> _Measured:
    gpu = gpus.measured() if all(each.values for each in recipe.commands) else gpus.required()
    with builds.built(builds.as_it_is(recipe)) as workspace, contextlib.ExitStack() as stack:
        (found,) = sources.of([(recipe, workspace)], stack, gpu=gpu)
        cases = select([case for source in found for case in source.discover()], bench)
        side = Side(found)
        return {"": side.samples}, [_take_rounds(side, cases, rounds, gpu, 0, {})]


def _of_suite(folder: Path | None, bench: list[str] | None, rounds: int, all_gpus: bool) -> _Measured:
    libraries = versions.installed_libraries() if folder else versions.libraries()
    visible = gpus.visible()
    interpreter = finding.interpreter(folder)
    chosen = finding.cases(interpreter, bench)

    taken, records = {}, []
    for ordinal, gpu in enumerate((visible if all_gpus else visible[:1]) or [None]):
        environ = dict(interpreter.environ)
        if ordinal:  # The others stay visible, behind it, as its peers.
            environ["CUDA_VISIBLE_DEVICES"] = ",".join(
                each.uuid for each in visible[ordinal:] + visible[:ordinal]
            )
        side = Side(Suite(replace(interpreter, environ=environ)).sources(chosen))
        taken[f" on GPU {ordinal}" if all_gpus else ""] = side.samples
        records.append(_take_rounds(side, chosen, rounds, gpu, ordinal, libraries))
    return taken, records


def _take_rounds(
    side: Side,
    cases: list[Case],
    rounds: int,
    gpu: gpus.Gpu | None,
    ordinal: int,
    libraries: dict[str, str],
) -> dict[str, Any]:
    """Show the values, and return their record."""
    scheduler = Scheduler([side], lambda number, count: output.progress(count, f"Round {number}: "))
    scheduler.run_rounds(dict.fromkeys(cases, rounds))
    seconds = [defaultdict[str, float](float) for _ in scheduler.seconds]
    for by_family, by_case in zip(seconds, scheduler.seconds, strict=True):
        for case, spent in by_case.items():
            by_family[case.series.family] = round(by_family[case.series.family] + spent, 3)
    described = "".join(f", {name} {version}" for name, version in libraries.items())
    output.out.print((f"GPU {ordinal}: {gpu.name}, driver {gpu.driver}" if gpu else "No GPU") + described)
    results.show(side.samples)
    measured = {
        "processes": side.samples.conditions,
        "round_seconds": seconds,
        "cases": results.as_json(side.samples),
    }
    return {**provenance.machine(gpu, libraries), **measured}


def _finish(taken: dict[str, Samples], records: list[dict[str, Any]], json_file: Path | None) -> None:
    output.save(json_file, {"runs": records})
    failures = summary.failures(taken)
    output.out.print()
    for line in (*summary.skips(taken.values()), *summary.warnings(taken.values()), *failures):
        output.err.print(line)
    if failures:
        raise typer.Exit(1)
