"""`asv-cuda gate`, `compare` and `bisect`, which have the same report and exit statuses."""

import signal
import traceback
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated

import typer

from ..errors import Problem
from ..model import Judgement, Verdict
from ..report import as_json, markdown, terminal
from ..report.report import Report
from . import output, recipes

if TYPE_CHECKING:
    from ..comparing.compare import Options

_StaticOnly = Annotated[bool, typer.Option("--static-only", help="Only the series that need no GPU.")]
_EveryKind = Annotated[
    bool | None,
    typer.Option(
        "--all/--no-all",
        help='Also gate asv\'s own time_*, track_*, mem_* and peakmem_*. By default, as "gate_all" says.',
    ),
]
_Markdown = Annotated[
    Path | None,
    typer.Option("--markdown", metavar="FILE", callback=output.writable, help="Also write a comment here."),
]
_Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="By default, asv.conf.json in the working directory.")
]


def gate(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The branch that HEAD will be merged into.")],
    head: Annotated[
        str | None,
        typer.Argument(metavar="[HEAD]", help="The branch to judge. By default, the working tree."),
    ] = None,
    build: recipes.BuildOption = None,
    run: recipes.RunOption = None,
    values: recipes.ValuesOption = None,
    binaries: recipes.BinariesOption = None,
    timeout: recipes.TimeoutOption = None,
    limit: recipes.LimitOption = None,
    static_only: _StaticOnly = False,
    every_kind: _EveryKind = None,
    bench: output.BenchOption = None,
    markdown_file: _Markdown = None,
    json_file: output.JsonOption = None,
    config: _Config = None,
) -> None:
    """Compare HEAD with its merge base. Exits 0 to pass, 1 on a regression, and 2 with no verdict."""
    recipe = recipes.of(build, run, values, binaries, timeout, limit)
    report = _run(
        lambda commands, options: commands.gate(base, head, recipe, config, options),
        bench,
        static_only,
        every_kind,
    )
    _finish(report, markdown_file, json_file)


def compare(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The command to compare with, in quotes.")],
    head: Annotated[str, typer.Argument(metavar="HEAD", help="The command to judge, in quotes.")],
    build: recipes.BuildOption = None,
    values: recipes.ValuesOption = None,
    binaries: recipes.BinariesOption = None,
    timeout: recipes.TimeoutOption = None,
    limit: recipes.LimitOption = None,
    static_only: _StaticOnly = False,
    bench: output.BenchOption = None,
    markdown_file: _Markdown = None,
    json_file: output.JsonOption = None,
) -> None:
    """Compare two commands, in the working directory. Needs no git repository, and exits as the gate does."""
    recipe = recipes.of(build, None, values, binaries, timeout, limit)
    report = _run(
        lambda commands, options: commands.commands(base, head, recipe, options), bench, static_only
    )
    _finish(report, markdown_file, json_file)


def bisect(
    good: Annotated[str, typer.Argument(metavar="GOOD", help="A commit that is fast.")],
    bad: Annotated[str, typer.Argument(metavar="BAD", help="A later one that is slow.")] = "HEAD",
    build: recipes.BuildOption = None,
    run: recipes.RunOption = None,
    values: recipes.ValuesOption = None,
    binaries: recipes.BinariesOption = None,
    timeout: recipes.TimeoutOption = None,
    limit: recipes.LimitOption = None,
    static_only: _StaticOnly = False,
    every_kind: _EveryKind = None,
    bench: output.BenchOption = None,
    markdown_file: _Markdown = None,
    json_file: output.JsonOption = None,
    config: _Config = None,
) -> None:
    """Find the first slow commit. Exits 1 with its report, 0 if nothing is slower, and 2 with no verdict."""
    recipe = recipes.of(build, run, values, binaries, timeout, limit)
    report = _run(
        lambda commands, options: commands.bisect(good, bad, recipe, config, options),
        bench,
        static_only,
        every_kind,
    )
    _finish(report, markdown_file, json_file)


def _run(
    command: Callable[[ModuleType, "Options"], Report],
    patterns: list[str] | None,
    static_only: bool,
    every_kind: bool | None = None,
) -> Report:
    """Whatever stops it gives no verdict. Left to Python it would exit 1, which means a regression."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from ..comparing import commands, suites  # They import asv, which the other commands do without.
        from ..comparing.compare import Options

        options = Options(
            output.round_progress,
            output.err.print,
            scope=suites.Scope(every_kind),
            patterns=patterns,
            static_only=static_only,
        )
        return command(commands, options)
    except ImportError as error:
        cause = f"asv cannot be imported ({error}). Install asv-cuda again."
    except (Problem, OSError) as problem:
        cause = str(problem)
    except KeyboardInterrupt:
        cause = "Interrupted."
    except Exception:
        cause = f"asv-cuda itself failed, which is a bug:\n{traceback.format_exc()}"
    return Report(judgement=Judgement(inconclusive=[cause]))


def _finish(report: Report, markdown_file: Path | None, json_file: Path | None) -> None:
    try:
        for text, style in terminal.render(report):
            output.out.print(text, style=style, soft_wrap=True)
        output.write(markdown_file, markdown.render(report))
        output.save(json_file, as_json.render(report))
    except Exception as error:
        output.err.print(f"The report cannot be saved: {error}")
        raise typer.Exit(Verdict.NONE) from None
    raise typer.Exit(report.judgement.verdict)
