"""What a side writes outside its workspace. A build folder or a compile cache there serves both sides."""

import functools
import os
from collections.abc import Iterable
from pathlib import Path

from packaging.utils import canonicalize_name

from ..toolchain import cache
from ..toolchain.file_kinds import SOURCES, has_gpu_code, is_built, is_installed
from . import copies
from .inputs import Stamp, is_unchanged
from .record import Access


class Outputs:
    """The cache notes who made each piece of code, or copy of a tracked file, for later commands too."""

    def __init__(self, state: Path, checkout: Path, commit: str) -> None:
        self._side, self._checkout, self._commit = cache.key(str(state), commit), checkout, commit
        self.of_build: dict[str, Stamp] = {}
        self.of_runs: set[str] = set()
        self.has_code = False
        """Whether it has made code there, which the other side could replace."""

    def add(self, paths: Iterable[str], *, is_build: bool) -> str | None:
        """Note that this side wrote these files. Returns one that the other side is writing too, if any."""
        written = set(paths)
        if not is_build:
            self.of_runs |= written
        files = {Path(path) for path in written if not is_installed(path) and os.path.isfile(path)}
        code = {path for path in files if _is_code(path)}
        for path in code.union(copies.in_history(self._checkout, self._commit, files - code)):
            self.has_code, note = True, _note_for(str(path), Access.reading(str(path)).stamp)
            if path in code and not is_build and cache.holds(note) and note.read_text() != self._side:
                return str(path)
            with cache.writing(note) as scratch:
                scratch.write_text(self._side)
        return None

    def objection(self, path: str, access: Access) -> str | None:
        """Why a program or a benchmark must not read that file."""
        if path in self.of_build and path not in self.of_runs:
            is_intact = is_unchanged(path, self.of_build[path])
            return None if is_intact else "which was overwritten after this side built it."
        if is_installed(path) or (path in self.of_runs and not _is_code(Path(path))):
            return None
        if cache.holds(note := _note_for(path, access.stamp)):
            return None if note.read_text() == self._side else "which the other side made."
        if path not in self.of_runs and self._is_in_projects_cache(Path(path)) and has_gpu_code(Path(path)):
            return "from a cache of this project's, which is the same for every commit."
        return None

    def _is_in_projects_cache(self, path: Path) -> bool:
        """As is ~/.cache/NAME or ~/.NAME, which the user's own runs have filled."""
        folders = path.parent.relative_to(Path.home()).parts if path.is_relative_to(Path.home()) else ()
        names = {canonicalize_name(folder.lstrip(".")) for folder in folders}
        return bool(folders and folders[0].startswith(".") and names & self._names)

    @functools.cached_property
    def _names(self) -> frozenset[str]:
        return copies.names_of(self._checkout)


def _is_code(path: Path) -> bool:
    return path.suffix in SOURCES or is_built(path)


def _note_for(path: str, stamp: tuple[int, ...]) -> Path:
    return cache.entry(".maker", path, stamp[:2])
