"""`asv-cuda measure`"""

from dataclasses import replace
from typing import Annotated

import typer

from ..benchmark import ROUNDS
from ..machine import gpus
from ..rounds import suite, summary
from ..rounds.runner import Runner
from ..rounds.sampler import Sampler
from ..store import provenance
from ..toolchain import versions
from . import output, results


def measure(
    bench: output.BenchOption = None,
    json_file: output.JsonOption = None,
    rounds: Annotated[int, typer.Option(min=1, max=1000, help="Processes, each giving one sample.")] = ROUNDS,
    all_gpus: Annotated[
        bool, typer.Option("--all-gpus", help="Each visible GPU in turn, not the first.")
    ] = False,
    folder: output.SuiteOption = None,
) -> None:
    """Measure the installed kernels now. Needs no git repository."""
    libraries = versions.libraries()
    visible = gpus.visible()
    interpreter = suite.interpreter(folder)
    chosen = suite.cases(interpreter, bench)

    runners, records = {}, []
    for ordinal, gpu in enumerate((visible if all_gpus else visible[:1]) or [None]):
        environ = dict(interpreter.environ)
        if ordinal:  # The others stay visible, behind it, as its peers.
            environ["CUDA_VISIBLE_DEVICES"] = ",".join(
                each.uuid for each in visible[ordinal:] + visible[:ordinal]
            )
        runner = runners[f" on GPU {ordinal}" if all_gpus else ""] = Runner(
            Sampler(replace(interpreter, environ=environ))
        )
        with output.progress(rounds * len(chosen)) as step:
            seconds = [runner.run_round(chosen, lambda case: step(case.name)) for _ in range(rounds)]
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
    failures = summary.failures(runners)
    output.out.print()
    for line in (*summary.skips(runners.values()), *summary.warnings(runners.values()), *failures):
        output.err.print(line)
    if failures:
        raise typer.Exit(1)
