"""A repository's own files, tracked or not."""

import functools
import os
import re
from pathlib import Path, PurePosixPath

from ... import git

_MOST_BYTES = 2_000_000
_OTHERS = re.compile(
    r"(^|/)(\.[^/]+|(third|3rd)[-_]?party|extern(al)?|vendor|deps|legacy|deprecated|site-packages)/",
    re.IGNORECASE,
)
_CODE = re.compile(r".*\.(py|ipynb|cuh?|[ch](c|pp|xx)?|rs|jl|f90|go|java|js|ts|sh)", re.IGNORECASE)


class Tree:
    def __init__(self, root: Path) -> None:
        self.root = root
        listed = git.paths(root, "ls-files", "--cached", "--others", "--exclude-standard")
        self.paths = {
            path: None for path in sorted(listed) if path.isprintable() and not _OTHERS.search(path)
        }
        self._texts: dict[str, str] = {}

    def matching(self, pattern: str) -> list[str]:
        return list(filter(re.compile(pattern).search, self.paths))

    def text(self, path: str) -> str:
        """Empty unless it is one of the files."""
        if path not in self._texts:
            file = self.root / path
            is_text = path in self.paths and os.access(file, os.R_OK) and file.is_file()
            fits = is_text and file.stat().st_size <= _MOST_BYTES
            self._texts[path] = file.read_text(encoding="utf-8-sig", errors="replace") if fits else ""
        return self._texts[path]

    @property
    def has_code(self) -> bool:
        return any(_CODE.fullmatch(path) and self.text(path).strip() for path in self.paths)

    @functools.cached_property
    def has_cuda(self) -> bool:
        return bool(self.matching(r"\.cuh?$"))

    @functools.cached_property
    def names(self) -> dict[str, list[str]]:
        """The paths of the files of each name."""
        found: dict[str, list[str]] = {}
        for path in self.paths:
            found.setdefault(PurePosixPath(path).name, []).append(path)
        return found

    def readmes(self, path: str) -> str:
        """Those of its folder, and of each folder above."""
        names = "README.md", "README.rst", "README", "readme.md"
        return "\n".join(
            self.text(str(folder / name)) for folder in PurePosixPath(path).parents for name in names
        )


def joined(*parts: str) -> str:
    return os.path.normpath(PurePosixPath(*parts))
