"""What the commands share in showing and saving their results."""

import json
import os
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Table

from ..errors import Problem
from ..files import replacing

JSON_FORMAT = 1
# Markup is off, so that brackets in a name or an error stay text.
out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def _writable(path: Path | None) -> Path | None:
    """Checked first, so that a slip in the path does not cost the measurement."""
    if path is None:
        return None
    if path.exists() and not path.is_file():
        raise Problem(f"{path} is not a plain file. Give --json a file's name.")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise Problem(
            f"{path} cannot be written, since {path.parent} is not a writable folder. Choose another."
        )
    return path


JsonOption = Annotated[
    Path | None,
    typer.Option("--json", metavar="FILE", callback=_writable, help="Also write the results here."),
]


def save(path: Path | None, content: dict[str, Any]) -> None:
    if path:
        with replacing(path.resolve()) as scratch:
            scratch.write_text(json.dumps({"format": JSON_FORMAT, **content}, indent=1) + "\n")


def progress() -> Progress:
    # Redrawn by its caller, between measurements: a thread that did so would run during them.
    return Progress(console=err, transient=True, auto_refresh=False, disable=not err.is_terminal)


def table(labels: list[str], values: list[str]) -> Table:
    """Columns of labels on the left, and of values, aligned right."""
    result = Table(box=box.SIMPLE_HEAD, show_header=any(labels + values), show_edge=False)
    for header in labels:
        result.add_column(header, overflow="fold")
    for header in values:
        result.add_column(header, justify="right", overflow="fold")
    return result


def show(title: str, content: Table) -> None:
    out.print(f"\n{title}", style="bold")
    out.print(content)


def quantity(value: float, unit: str) -> str:
    """Seconds get a prefix. Other units are left to the table's title."""
    if unit != "seconds":
        return f"{value:.0f}" if value >= 1000 else f"{value:.4g}"
    for scale, name in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")):
        if value >= scale:
            return f"{value / scale:.4g} {name}"
    return f"{value / 1e-12:.4g} ps"
