"""`asv-cuda measure`"""

import importlib.util
import os
import re
import time
from collections import defaultdict
from pathlib import Path
from typing import Annotated

import typer

from ..benchmark import ROUNDS
from ..errors import Problem
from ..machine import gpus
from ..rounds import provenance, remarks
from ..rounds.cases import Case, cases_of
from ..rounds.process import Interpreter
from ..rounds.runner import Runner, discover
from ..toolchain import versions
from . import output, results

_REDRAW = 0.1


def measure(
    bench: Annotated[
        list[str] | None,
        typer.Option(
            "--bench", "-b", metavar="REGEX", help="Only the cases that match, as in asv. May repeat."
        ),
    ] = None,
    json_file: output.JsonOption = None,
    rounds: Annotated[int, typer.Option(min=1, max=1000, help="Processes, each giving one sample.")] = ROUNDS,
    all_gpus: Annotated[
        bool, typer.Option("--all-gpus", help="Each visible GPU in turn, not the first.")
    ] = False,
) -> None:
    """Measure the installed kernels now. Needs no git repository."""
    patterns = [_compiled(pattern) for pattern in bench or [""]]
    libraries = versions.libraries()
    visible = gpus.visible()
    cases = [case for benchmark in discover(Interpreter(_suite())) for case in cases_of(benchmark)]
    chosen = [case for case in cases if any(pattern.search(str(case)) for pattern in patterns)]
    if not chosen:
        families = ", ".join(sorted({case.name.partition(".")[0] for case in cases}))
        raise Problem(f"No case matches {' or '.join(map(repr, bench or []))}. Names begin with: {families}.")

    runners, records = {}, []
    for ordinal, gpu in enumerate((visible if all_gpus else visible[:1]) or [None]):
        environ = dict(os.environ)
        if ordinal:  # The others stay visible, behind it, as its peers.
            environ["CUDA_VISIBLE_DEVICES"] = ",".join(
                each.uuid for each in visible[ordinal:] + visible[:ordinal]
            )
        runner = runners[f" on GPU {ordinal}" if all_gpus else ""] = Runner(
            Interpreter(_suite(), environ=environ)
        )
        seconds = _run(runner, chosen, rounds)
        described = ", ".join(f"{name} {version}" for name, version in libraries.items())
        output.out.print(
            f"{f'GPU {ordinal}: {gpu.name}, driver {gpu.driver}' if gpu else 'No GPU'}, {described}"
        )
        results.show(runner)
        measured = {
            "processes": runner.conditions,
            "round_seconds": seconds,
            "cases": results.as_json(runner),
        }
        records.append({**provenance.machine(gpu, libraries), **measured})

    output.save(json_file, {"runs": records})
    failures = remarks.failures(runners)
    output.out.print()
    for line in (*remarks.skips(runners.values()), *remarks.warnings(runners.values()), *failures):
        output.err.print(line)
    if failures:
        raise typer.Exit(1)


def _compiled(pattern: str) -> re.Pattern[str]:
    try:
        return re.compile(pattern)
    except re.error as error:
        raise Problem(
            f"{pattern!r} is not a regular expression ({error}). Escape brackets, as in \\(."
        ) from None


def _suite() -> Path:
    """The checkout's folder if this is an editable install, whose own copy of the suite is stale."""
    checkout = Path(__file__).resolve().parents[3]
    if (checkout / "src/asv_cuda").is_dir() and (checkout / "benchmarks").is_dir():
        return checkout / "benchmarks"
    spec = importlib.util.find_spec("asv_cuda_suite")
    if spec is None or spec.origin is None:
        raise Problem("The benchmark suite is missing. Install asv-cuda again.")
    return Path(spec.origin).parent


def _run(runner: Runner, cases: list[Case], rounds: int) -> list[dict[str, float]]:
    """Returns each round's seconds by family. A round's first family pays for starting the process."""
    spent = []
    with output.progress() as progress:
        task = progress.add_task("", total=rounds * len(cases))
        redrawn = 0.0
        for number in range(1, rounds + 1):
            seconds: dict[str, float] = defaultdict(float)
            try:
                for case in cases:
                    family, began = case.name.partition(".")[0], time.monotonic()
                    redraw = began - redrawn > _REDRAW
                    redrawn = began if redraw else redrawn
                    progress.update(
                        task, advance=1, description=f"Round {number}/{rounds} {family}", refresh=redraw
                    )
                    runner.run(case)
                    seconds[family] += time.monotonic() - began
            finally:
                runner.end_round()
            spent.append({family: round(value, 3) for family, value in seconds.items()})
    return spent
