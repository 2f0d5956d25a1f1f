"""Give a checkout the environments at the top of the working tree, such as .venv, which git does not track.

Commands name them by their paths, and `uv run` looks for one. A link to the user's own would let a build
change it, so the checkout gets a stand-in that borrows its packages and has its commands.
"""

import contextlib
import functools
import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..errors import Problem
from ..toolchain.file_kinds import first_bytes
from . import python
from .python import Python

USUAL = ".venv"
_MAKES_ONE = re.compile(r"\buv\s+venv\b|-m\s*venv\b|\bvirtualenv\s|(conda|mamba)\s+(env\s+)?create\b")
# pip and uv write the second form where the path is long or has a space.
_PYTHONS_LINE = re.compile(rb"#!(/bin/sh\n'''exec' .*python.*\n' '''|.*python.*)\n")


@functools.cache
def find(tree: Path) -> dict[str, Python]:
    """By their names. One whose Python no longer starts is left out."""
    signs = (sign for pattern in ("*/pyvenv.cfg", "*/conda-meta") for sign in tree.glob(pattern))
    found = {}
    for folder in sorted({sign.parent for sign in signs}):
        with contextlib.suppress(Problem, OSError):
            found[folder.name] = python.described(str(folder / "bin/python"))
    return found


def used_by(build: str, environments: Mapping[str, Python]) -> dict[str, Python]:
    """Those that must be there before the build. It may be about to make any other itself."""
    return {
        name: lender
        for name, lender in environments.items()
        if (f"{name}/" in build or (name == USUAL and re.search(r"\buv\s", build)))
        and not _MAKES_ONE.search(build)
    }


def provide(environments: Mapping[str, Python], root: Path, of_host: Path) -> None:
    """Those that the checkout `root` lacks. `of_host` stands in already for the Python on the PATH."""
    for name, lender in environments.items():
        if os.path.lexists(folder := root / name):
            continue
        if lender.prefix == python.host().prefix:
            folder.symlink_to(of_host)
        else:
            python.create_environment(folder, lender)
        _add_commands(lender.prefix / "bin", folder.resolve() / "bin")


def _add_commands(theirs: Path, own: Path) -> None:
    """A script is copied, to be run by the stand-in's Python. So pip installs into the stand-in."""
    for command in theirs.iterdir():
        if os.path.lexists(copy := own / command.name) or command.name.startswith(("python", "activate")):
            continue
        if first_line := _PYTHONS_LINE.match(first_bytes(command, 4096)):
            start = b"#!/bin/sh\n'''exec' \"${0%/*}/python\" \"$0\" \"$@\"\n' '''\n"
            copy.write_bytes(start + command.read_bytes()[first_line.end() :])
            copy.chmod(0o755)
        else:
            copy.symlink_to(command)
