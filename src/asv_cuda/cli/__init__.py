"""The `asv-cuda` command."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from .. import git
from ..errors import Problem
from ..toolchain import trimming
from .calibrate import calibrate
from .comparing import bisect, compare, gate
from .doctor import doctor
from .init import init
from .latency import latency
from .measure import measure
from .merge import merge
from .serve import serve
from .submit import submit

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
for command in (measure, doctor, latency, gate, compare, bisect, calibrate, init, submit, merge, serve):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"asv-cuda {version('asv-cuda')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Measure CUDA code, and fail the branch that slows it. To follow it through git history, use asv."""
    try:
        trimming.limit()
    except Problem as problem:  # Not with status 1, which from the gate means a regression.
        raise typer.BadParameter(str(problem)) from None


def main() -> None:
    try:
        git.leave_hook()
        app()
    except (Problem, OSError) as problem:
        sys.exit(f"asv-cuda: {problem}")
    finally:
        trimming.at_end()
