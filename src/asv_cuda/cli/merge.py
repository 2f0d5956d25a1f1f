"""`asv-cuda merge`"""

from pathlib import Path
from typing import Annotated

import typer

from ..store import merge as gathering
from . import output


def merge(
    folders: Annotated[
        list[Path],
        typer.Argument(
            metavar="DIR...", exists=True, file_okay=False, help="Results folders, or their parent."
        ),
    ],
    into: Annotated[
        Path | None, typer.Option(metavar="DIR", file_okay=False, help="By default, asv.conf.json's results.")
    ] = None,
    keep_stored: Annotated[
        bool,
        typer.Option("--keep-stored", help="Of two measurements of one thing, keep the first and go on."),
    ] = False,
) -> None:
    """Gather other folders' results into this one's. A corrupt or conflicting file changes nothing."""
    if into is None:
        from ..asv_bridge import configuration  # It imports asv, which most commands do without.

        into = Path(configuration.load().results_dir)
    summary = gathering.merge(folders, into, keep_stored=keep_stored)
    for conflict in summary.passed_over:
        output.err.print(f"{conflict}. The latter was kept.")
    counts = f"{summary.added} added, {summary.extended} extended, {summary.present} already there"
    output.out.print(f"Result files in {into}: {counts}.", soft_wrap=True)
