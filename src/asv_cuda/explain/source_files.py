"""Name the line of the user's own code behind an instruction."""

import contextlib
import functools
import re
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..toolchain.source_lines import Lines

_INSTALLED = re.compile(r"^/usr/|/(site|dist)-packages/|/(cuda[-\d.]*|targets/[^/]+)/include/")


class Line(NamedTuple):
    file: str
    """From the root of the checkout, or for a file outside it only its name."""
    number: int
    text: str
    """Empty if the file is not in the checkout."""

    def __str__(self) -> str:
        return f"{self.file}:{self.number}"


class SourceFiles:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._relative, self._text = functools.cache(self._find), functools.cache(self._read)

    def line(self, lines: Lines) -> Line | None:
        """The innermost in the checkout, or else the innermost outside a library, or else the outermost."""
        for path, number in lines:
            if file := self._relative(path):
                return Line(file, number, "".join(self._text(file)[number - 1 : number]).strip())
        own = [(path, number) for path, number in lines if not _INSTALLED.search(path)] or lines[-1:]
        return Line(PurePosixPath(own[0][0]).name, own[0][1], "") if own else None

    def _find(self, path: str) -> str | None:
        """The build may have seen the checkout at another path, so take the longest ending that is in it."""
        parts = [part for part in PurePosixPath(path).parts if part not in ("/", "..")]
        # A library's header is not the user's file of the same name.
        starts = range(len(parts) - bool(_INSTALLED.search(path) and "/include/" in path))
        for ending in ("/".join(parts[start:]) for start in starts):
            with contextlib.suppress(OSError):
                if (self._root / ending).is_file() and not _INSTALLED.search(f"./{ending}"):
                    return ending
        return None

    def _read(self, file: str) -> list[str]:
        try:
            return (self._root / file).read_text(errors="replace").split("\n")
        except OSError:
            return []
