"""`asv-cuda serve`"""

import contextlib
from pathlib import Path
from typing import Annotated

import typer

from . import output


def serve(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default, asv.conf.json's html.")
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any that is free.")] = 8000,
) -> None:
    """Show the published site to this machine alone, until Ctrl-C."""
    from ..site import serving  # Only now, since the other commands need no web server.

    if folder is None:
        from ..asv_bridge import configuration  # It imports asv, which most commands do without.

        folder = Path(configuration.load().html_dir)
    with serving.listen(folder, [port]) as server, contextlib.suppress(KeyboardInterrupt):
        output.out.print(server.url)
        server.serve_forever()
