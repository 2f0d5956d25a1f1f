"""`asv-cuda gate`"""

from pathlib import Path
from typing import Annotated

import typer

from ..gate import layout, markdown
from ..gate.findings import Report, Verdict
from . import output


def gate(
    base: Annotated[str, typer.Argument(metavar="BASE", help="The branch that HEAD will be merged into.")],
    head: Annotated[str, typer.Argument(metavar="HEAD", help="The branch to judge.")],
    static_only: Annotated[
        bool, typer.Option("--static-only", help="Only the codegen series, which need no GPU.")
    ] = False,
    bench: output.BenchOption = None,
    markdown_file: Annotated[
        Path | None,
        typer.Option(
            "--markdown", metavar="FILE", callback=output.writable, help="Also write a comment here."
        ),
    ] = None,
    json_file: output.JsonOption = None,
) -> None:
    """Compare HEAD with its merge base. Exits 0 to pass, 1 on a regression, and 2 with no verdict."""
    from ..gate import run  # It imports asv, which the other commands do without.

    report = run.gate(base, head, patterns=bench, static_only=static_only, progress=output.progress)
    _show(report)
    try:
        output.write(markdown_file, markdown.render(report))
        output.save(json_file, layout.as_json(report))
    except OSError as error:  # Left to the caller, this would exit 1, which means a regression.
        output.err.print(f"The report cannot be saved: {error}")
        raise typer.Exit(Verdict.NONE) from None
    raise typer.Exit(report.verdict)


def _say(text: str, style: str | None = None) -> None:
    output.out.print(layout.printable(text), style=style, soft_wrap=True)


def _show(report: Report) -> None:
    if report.base and report.head:
        for role, side in (("Head:", report.head), ("Merge base with", report.base)):
            _say(f"{role} {side.name} at {side.commit[:8]}: {side.subject}")
    sections = layout.sections(report)
    unchanged = sections.pop(layout.UNCHANGED, [])
    for title, findings in sections.items():
        _say(f"\n{title} ({len(findings)})", "bold")
        for case, before, after, difference, change, interval, limit, status in map(layout.row, findings):
            # Two lines, since a case's name alone can fill a terminal.
            figures = f"{before or '-'} → {after or '-'}" if before or after else ""
            bounds = interval and f"({interval})", limit and f"limit {limit}"
            _say(f"  {case}\n      {'  '.join(filter(None, (figures, difference, change, *bounds, status)))}")
    if report.kernels:
        _say("\nMachine code", "bold")
        _say("\n".join(f"  {line}" for line in report.kernels))
    for case, cause in layout.causes(report).items():
        _say(f"\n{case} failed:\n{cause}")
    if report.findings:
        _say(f"\n{layout.UNCHANGED}: {len(unchanged)}. {layout.tally(report)}\nMeasured on {report.setting}.")
    for line in filter(None, (*report.remarks, *report.doubts, layout.advice(report))):
        _say(line)
    _say(layout.headline(report), ("bold green", "bold red", "bold yellow")[report.verdict])
