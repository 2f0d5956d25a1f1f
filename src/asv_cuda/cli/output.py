"""What the commands share in showing and saving their results."""

import contextlib
import json
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from rich.table import Table

from ..files import replacing
from ..units import count

JSON_FORMAT = 1
_REDRAW = 0.1


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Rich would exit 1, which from the gate means a regression."""
        self.quiet = True
        os.dup2(os.open(os.devnull, os.O_WRONLY), self.file.fileno())


# Markup is off, so that brackets in a name or an error stay text.
out = _Console(markup=False, highlight=False, emoji=False)
err = _Console(markup=False, highlight=False, emoji=False, stderr=True, soft_wrap=True)


def writable(path: Path | None) -> Path | None:
    """Checked first, so that a slip in the path does not cost the measurement."""
    if path is None:
        return None
    if path.exists() and not path.is_file():
        raise typer.BadParameter(f"{path} is not a plain file. Give a file's name.")
    if not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise typer.BadParameter(
            f"{path} cannot be written, since {path.parent} is not a writable folder. Choose another."
        )
    return path.absolute()  # The command may go to another folder.


JsonOption = Annotated[
    Path | None,
    typer.Option("--json", metavar="FILE", callback=writable, help="Also write the results here."),
]


BenchOption = Annotated[
    list[str] | None,
    typer.Option("--bench", "-b", metavar="REGEX", help="Only the cases that match, as in asv. May repeat."),
]


SuiteOption = Annotated[
    Path | None,
    typer.Option("--suite", metavar="DIR", help="Your own benchmarks, on the working tree's code."),
]


def write(path: Path | None, text: str) -> None:
    if path:
        with replacing(path.resolve()) as scratch:
            scratch.write_text(text, encoding="utf-8", errors="replace")


def save(path: Path | None, content: dict[str, Any]) -> None:
    write(path, json.dumps({"format": JSON_FORMAT, **content}, allow_nan=False) + "\n")


@contextlib.contextmanager
def progress(total: int, prefix: str = "") -> Iterator[Callable[[str], None]]:
    """Yields a function to call before each step. A thread that redrew would run during measurements."""
    with Progress(console=err, transient=True, auto_refresh=False, disable=not err.is_terminal) as bar:
        task, redrawn, done = bar.add_task("", total=total), 0.0, 0

        def step(description: str) -> None:
            nonlocal redrawn, done
            done += 1
            if time.monotonic() - redrawn > _REDRAW:
                text = escape(f"{prefix}{description:48.48}")
                bar.update(task, completed=done, total=max(total, done), description=text, refresh=True)
                redrawn = time.monotonic()

        yield step


def round_progress(number: int, cases: int) -> contextlib.AbstractContextManager[Callable[[str], None]]:
    """A bar on a terminal. In a log, a line for each round after the first."""
    if number > 1 and not err.is_terminal:
        err.print(f"Round {number}: {count(cases, 'case')}")
    return progress(cases, f"Round {number}: ")


@contextlib.contextmanager
def tally(total: int, what: str) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with how many are done. In a log, each change is a line."""
    with Progress(console=err, transient=True, disable=not err.is_terminal) as bar:
        task = bar.add_task(what, total=total)

        def show(done: int) -> None:
            if not err.is_terminal and done != bar.tasks[0].completed:
                err.print(f"{done} of {total} {what}")
            bar.update(task, completed=done, description=f"{done} of {total} {what}")

        yield show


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
