"""`asv-cuda gate`, `compare` and `bisect`, which have the same report and exit statuses."""

import signal
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import Problem
from ..model import Judgement, Verdict
from ..report import as_json, markdown, terminal
from ..report.report import Report
from . import output, recipes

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
_Trace = Annotated[
    Path | None,
    typer.Option(
        "--trace", metavar="FILE", callback=output.writable, help="Also write both timelines, for Perfetto."
    ),
]
_Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="By default, asv.conf.json in the working directory.")
]


def _for_commits(name: str, first: Any, second: Any, help: str) -> Callable[..., None]:
    """The command that takes two commits, which `first` and `second` describe, and the gate's options."""

    def command(
        base: Annotated[str, first],
        head: Annotated[str | None, second] = None,
        build: recipes.BuildOption = None,
        run: recipes.RunOption = None,
        values: recipes.ValuesOption = None,
        binaries: recipes.BinariesOption = None,
        timeout: recipes.TimeoutOption = None,
        limit: recipes.LimitOption = None,
        turns: recipes.TurnsOption = None,
        explain: recipes.ExplainOption = None,
        static_only: _StaticOnly = False,
        every_kind: _EveryKind = None,
        bench: output.BenchOption = None,
        markdown_file: _Markdown = None,
        json_file: output.JsonOption = None,
        trace_file: _Trace = None,
        config: _Config = None,
    ) -> None:
        recipe = recipes.of(build, run, values, binaries, timeout, limit, turns, explain)
        report = _run(name, (base, head, recipe, config), bench, static_only, bool(trace_file), every_kind)
        _finish(report, markdown_file, json_file, trace_file)

    command.__name__, command.__doc__ = name, help
    return command


gate = _for_commits(
    "gate",
    typer.Argument(metavar="BASE", help="The branch that HEAD will be merged into."),
    typer.Argument(metavar="[HEAD]", help="The branch to judge. By default, the working tree as it is."),
    "Compare HEAD with its merge base. Exits 0 to pass, 1 on a regression, and 2 with no verdict.",
)
bisect = _for_commits(
    "bisect",
    typer.Argument(metavar="GOOD", help="A commit that is fast."),
    typer.Argument(metavar="[BAD]", help="A later one that is slow. By default, HEAD."),
    "Find the first slow commit. Exits 1 with its report, 0 if nothing is slower, and 2 with no verdict.",
)


def compare(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The command to compare with, in quotes.")],
    head: Annotated[str, typer.Argument(metavar="HEAD", help="The command to judge, in quotes.")],
    build: recipes.BuildOption = None,
    values: recipes.ValuesOption = None,
    binaries: recipes.BinariesOption = None,
    timeout: recipes.TimeoutOption = None,
    limit: recipes.LimitOption = None,
    turns: recipes.TurnsOption = None,
    explain: recipes.ExplainOption = None,
    static_only: _StaticOnly = False,
    bench: output.BenchOption = None,
    markdown_file: _Markdown = None,
    json_file: output.JsonOption = None,
    trace_file: _Trace = None,
) -> None:
    """Compare two commands, in the working directory. Needs no git repository, and exits as the gate does."""
    recipe = recipes.of(build, None, values, binaries, timeout, limit, turns, explain)
    report = _run("two_commands", (base, head, recipe), bench, static_only, bool(trace_file))
    _finish(report, markdown_file, json_file, trace_file)


def _run(
    name: str,
    arguments: tuple[object, ...],
    patterns: list[str] | None,
    static_only: bool,
    wants_timelines: bool,
    every_kind: bool | None = None,
) -> Report:
    """Call that function of `commands`. What stops it gives no verdict, since 1 means a regression."""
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
            wants_timelines=wants_timelines,
        )
        return getattr(commands, name)(*arguments, options)
    except ImportError as error:
        cause = f"asv cannot be imported ({error}). Install asv-cuda again."
    except (Problem, OSError) as problem:
        cause = str(problem)
    except KeyboardInterrupt:
        cause = "Interrupted."
    except Exception:
        cause = f"asv-cuda itself failed, which is a bug:\n{traceback.format_exc()}"
    return Report(judgement=Judgement(inconclusive=[cause]))


def _finish(
    report: Report, markdown_file: Path | None, json_file: Path | None, trace_file: Path | None
) -> None:
    try:
        for text, style in terminal.render(report):
            output.out.print(text, style=style, soft_wrap=True)
        output.write(markdown_file, markdown.render(report))
        output.save(json_file, as_json.render(report))
        if report.timelines:
            output.write(trace_file, report.timelines)
    except Exception as error:
        output.err.print(f"The report cannot be saved: {error}")
        raise typer.Exit(Verdict.NONE) from None
    raise typer.Exit(report.judgement.verdict)
