"""`asv preview` listens on loopback alone. asv's own prints 127.0.0.1, and listens on every interface."""

import contextlib
import webbrowser
from pathlib import Path
from typing import Any

from asv import util
from asv.commands.preview import Preview
from asv.console import log

from ..errors import Problem

_USUAL_PORTS = range(8080, 8085)


def _preview(conf: Any, port: int = 0, browser: bool = False) -> None:
    from ..site import serving  # Only now, since the other commands need no web server.

    try:
        server = serving.listen(Path(conf.html_dir), [port] if port else [*_USUAL_PORTS, 0])
    except Problem as problem:
        raise util.UserError(str(problem)) from None
    with server, contextlib.suppress(KeyboardInterrupt):
        log.info(f"Serving at {server.url}")
        if browser:
            webbrowser.open(server.url)
        log.info("Press ^C to abort\n")
        server.serve_forever()


def apply() -> None:
    Preview.run = staticmethod(_preview)
