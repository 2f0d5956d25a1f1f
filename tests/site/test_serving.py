"""`asv preview`, in this process. test_explorer.py reads its pages from `asv-cuda serve`."""

import socket
from types import SimpleNamespace

import pytest
from asv import util
from asv.commands.preview import Preview

from asv_cuda.plugin import preview
from asv_cuda.site import serving


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs it until it would serve. Returns the address on which it listened."""
    listened = []

    def interrupt(server):
        listened.append(server.socket.getsockname())
        raise KeyboardInterrupt

    def run(port):
        Preview.run(conf=SimpleNamespace(html_dir=str(tmp_path)), port=port, browser=False)
        return listened.pop()

    monkeypatch.setattr(Preview, "run", None)
    monkeypatch.setattr(serving.Server, "serve_forever", interrupt)
    preview.apply()
    (tmp_path / "index.html").touch()
    return run


@pytest.fixture
def taken():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()[1]


def test_it_listens_on_loopback_at_a_free_port_and_prints_that(run, taken, monkeypatch):
    printed = []
    monkeypatch.setattr(preview.log, "info", printed.append)
    monkeypatch.setattr(preview, "_USUAL_PORTS", [taken])
    host, port = run(0)
    assert host == "127.0.0.1" and port != taken
    assert printed[0] == f"Serving at http://127.0.0.1:{port}/"


def test_what_it_cannot_serve_gets_a_message(run, taken, tmp_path):
    for port in (taken, 70_000):
        with pytest.raises(util.UserError, match=f"Port {port} cannot be used .* Choose another"):
            run(port)
    (tmp_path / "index.html").unlink()
    with pytest.raises(util.UserError, match="Run `asv publish` first"):
        run(taken)
