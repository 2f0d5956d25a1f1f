"""The options that name a project's own build, programs and binaries. Several commands take them."""

from typing import Annotated, Any

import typer

from ..subjects.recipe import JIT, TIMEOUT, Recipe


def _option(flag: str, metavar: str | None, help: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=help, rich_help_panel="With no benchmark code")


BuildOption = Annotated[
    str | None, _option("--build", "CMD", "Builds a commit, at the root of its own checkout.")
]
RunOption = Annotated[
    list[str] | None, _option("--run", "CMD", "Time this program, and each of its kernels. May repeat.")
]
ValuesOption = Annotated[
    list[str] | None,
    _option(
        "--values",
        "FILE",
        "Gate the numbers in this JSON, which --run writes. "
        "Where a unit leaves open which way is better, add `:higher` or `:lower`.",
    ),
]
BinariesOption = Annotated[
    list[str] | None,
    _option(
        "--binaries",
        "GLOB",
        f"Read the machine code in these files. `{JIT}` is what Triton or CuPy compiles. May repeat.",
    ),
]
TimeoutOption = Annotated[
    float | None, _option("--timeout", "SECONDS", f"For one run of a command. By default {TIMEOUT:g}.")
]
LimitOption = Annotated[
    float | None,
    _option(
        "--limit",
        "FRACTION",
        "The rise that fails. By default 0.01 for a kernel, 0.05 for --values, and 0 for local memory.",
    ),
]
TurnsOption = Annotated[
    bool | None,
    _option(
        "--turns/--no-turns", None, "Whether the two sides run at once, and take turns. By default they do."
    ),
]
ExplainOption = Annotated[
    bool | None,
    _option(
        "--explain/--no-explain", None, "Whether a failure is profiled, to find its cause. By default it is."
    ),
]


def of(
    build: str | None,
    run: list[str] | None,
    values: list[str] | None,
    binaries: list[str] | None,
    timeout: float | None,
    limit: float | None,
    turns: bool | None = None,
    explain: bool | None = None,
) -> Recipe:
    return Recipe(
        build, tuple(run or ()), tuple(values or ()), tuple(binaries or ()), timeout, limit, turns, explain
    )
