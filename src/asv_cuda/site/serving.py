"""The web server of `asv-cuda serve` and `asv preview`. It listens on loopback alone."""

import contextlib
import functools
from collections.abc import Iterable
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from ..errors import Problem


class _Handler(SimpleHTTPRequestHandler):
    timeout = 30

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):  # The browser has gone on to another page.
            super().handle()

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-cache")  # So that a reload shows the latest publish.
        super().end_headers()

    def log_message(self, format: str, *args: object) -> None:
        """A line for each of the explorer's files would bury the address."""


class Server(ThreadingHTTPServer):
    request_queue_size = 64  # A browser opens more connections at once than the default of 5.

    @property
    def url(self) -> str:
        host, port = self.socket.getsockname()
        return f"http://{host}:{port}/"


def listen(folder: Path, ports: Iterable[int]) -> Server:
    """On the first of those ports that can be used. Port 0 is any that is free."""
    if not (folder / "index.html").is_file():
        raise Problem(f"There is no site in {folder}. Run `asv publish` first.")
    for port in ports:
        try:
            return Server(("127.0.0.1", port), functools.partial(_Handler, directory=str(folder)))
        except (OSError, OverflowError) as error:
            cause = error.strerror if isinstance(error, OSError) else "ports go from 0 to 65535"
    raise Problem(f"Port {port} cannot be used ({cause}). Choose another with --port.")
