"""The `asv-cuda` command."""

import importlib
import sys
from typing import Annotated

import typer

from .. import git
from ..errors import Problem
from ..toolchain import trimming
from ..workspace import python

_MODULES = {
    "measure": "measure",
    "doctor": "doctor",
    "latency": "latency",
    "gate": "comparing",
    "compare": "comparing",
    "bisect": "comparing",
    "calibrate": "calibrate",
    "init": "init",
    "submit": "submit",
    "merge": "merge",
    "serve": "serve",
    "ci": "ci",
}
"""Each command, and the module that has a function of its name."""


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"asv-cuda {version('asv-cuda')}")
        raise typer.Exit


def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Measure CUDA code, and fail the branch that slows it. To follow it through git history, use asv."""
    try:
        trimming.limit()
    except Problem as problem:  # Not with status 1, which from the gate means a regression.
        raise typer.BadParameter(str(problem)) from None


def _app(arguments: list[str]) -> typer.Typer:
    """With only the command that they begin with, so that it does not wait for the others' imports."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback()(_options)
    for name in _MODULES.keys() & arguments[:1] or _MODULES:
        app.command()(getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name))
    return app


def main() -> None:
    try:
        git.leave_hook()
        python.leave_tool()
        _app(sys.argv[1:])()
    except (Problem, OSError) as problem:
        sys.exit(f"asv-cuda: {problem}")
    finally:
        trimming.at_end()
