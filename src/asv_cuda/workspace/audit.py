"""Refuse a side that used a file of the repository other than its own, whichever way it got there.

Such a file is the same for both sides, so every change to it would pass.
"""

import filecmp
import functools
import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from packaging.utils import canonicalize_name

from ..errors import ForeignCode
from ..toolchain import cache
from ..toolchain.file_kinds import first_bytes, has_gpu_code, holds_dependencies, is_built
from . import copies
from .inputs import Stamp, is_compiler_cache, is_unchanged
from .record import APPEND, LIST, LOOK, READ, WRITE, Access, is_in
from .view import INSTRUMENT, View, tracked

_BYTECODE = re.compile(r"/__pycache__/([^/]+?)\.[a-z]+-?\d+[^/]*\.pyc$")
_WORKSPACE = re.compile(r"/[0-9a-f]{32}(-\d+)?/")
_LFS_POINTER, _LARGEST_POINTER = b"version https://git-lfs.", 1024
_SAME = "which is the same for every commit."
_OWN_FOLDER = "Have each side keep it in its own checkout, as under $PWD."
_OWN_INSTALL = "Have the build install each commit's own: `pip install --no-build-isolation --no-deps -e .`"


class Audit:
    def __init__(
        self, checkout: Path, commit: str, state: Path, view: View | None, installed: copies.Installed
    ) -> None:
        """All that is in `state` is the side's own, and the folders beside it are other sides'."""
        self._checkout, self._commit, self._state, self._view = checkout, commit, state, view
        self.installed = installed
        cupys = os.environ.get("CUPY_CACHE_DIR") or Path.home() / ".cupy"
        self._ours = [os.path.realpath(folder) for folder in (INSTRUMENT, cupys)]
        self._cached = cache.our_paths()
        self._checked: set[Access] = set()
        self._written: set[str] = set()
        self._namesakes: copies.Namesakes | None = None
        self.read: set[str] = set()
        """The real path of every file that its programs and benchmarks have read."""
        self.built_outside: dict[str, Stamp] = {}
        """What its build wrote outside the workspace."""
        self.shares_code = False
        """Whether it has made code outside the workspace, which the other side could replace."""

    def check(self, who: str, accesses: Sequence[Access], *, is_build: bool = False) -> None:
        """Raises `ForeignCode`. `who` names the command in the message."""
        if not accesses:
            return
        self._note_outputs(who, accesses, is_build)
        new = [access for access in accesses if access not in self._checked]
        outside = []
        for access in (access for access in new if access.kind not in (WRITE, APPEND)):
            path = _BYTECODE.sub(r"/\1.py", access.real)
            is_read = access.kind == READ and bool(access.stamp)
            if is_read and not is_build:
                self.read.add(path)
            if is_in(path, self._state):
                reason = self._of_own(path, access) if is_read and not is_build else None
            elif (
                is_read
                and path.startswith(beside := str(self._state.parent))
                and _WORKSPACE.match(path, len(beside))
            ):
                reason = f"which belongs to the other side. {_OWN_FOLDER}"
            elif self._is_constant(path):
                continue
            elif not (reason := self._of_working_tree(path, access)) and is_read:
                reason = self._of_copy(path) or (None if is_build else self._of_shared_output(path, access))
                outside.append(path)
            if reason:
                raise ForeignCode(f"{who} used {path}, {reason}")
        if outside:
            self._refuse_namesake(who, outside, is_build)
        self._checked.update(new)

    def _is_constant(self, path: str) -> bool:
        """Whether it is no file of the repository, or is meant to be the same for both sides."""
        is_history = "/.git/" in path and not path.endswith("/.git/HEAD")
        if is_history or is_in(path, *self._ours) or self._cached.match(path) or is_compiler_cache(path):
            return True
        if not (self._view and is_in(path, self._view.tree)):
            return False
        is_own = self._view.is_mounted and not self._view.shows_users(os.path.relpath(path, self._view.tree))
        return is_own or is_in(path, *self._view.constants)

    def _of_own(self, path: str, access: Access) -> str | None:
        if access.stamp[0] < _LARGEST_POINTER and first_bytes(Path(path), len(_LFS_POINTER)) == _LFS_POINTER:
            return "which is only a pointer into Git LFS. Run `git lfs install` and `git lfs fetch --all`."
        return None

    def _of_working_tree(self, path: str, access: Access) -> str | None:
        if not (view := self._view):
            return None
        name = (
            os.path.relpath(path, view.tree)
            if is_in(path, view.tree)
            else _inodes(view.tree).get(access.stamp[2:])
        )
        if name is None or _is_dependency(view.tree, os.path.dirname(name)):
            return None
        theirs, own = view.tree / name, self._checkout / name
        is_tracked = name in tracked(view.tree) or name in self._tracked
        if access.kind == LIST:
            only_own = (
                set(os.listdir(own)) - set(os.listdir(theirs)) if own.is_dir() and theirs.is_dir() else ()
            )
            differs = any(os.path.normpath(f"{name}/{entry}") in self._tracked for entry in only_own)
        elif access.kind == LOOK or not access.stamp:
            differs = is_tracked and own.exists() != bool(access.stamp)
        elif own.is_file() and theirs.is_file():
            differs = not filecmp.cmp(theirs, own, shallow=False) and path not in self._written
        else:
            differs = is_tracked or is_built(theirs)
        if not differs:
            return None
        return (
            f"from your working tree, {_SAME} Name it from the repository's root, and have the build make it "
            f'if it is built. In a benchmark, write asv_cuda.committed("{name}"). If it must stay the same, '
            "move it into the benchmarks' folder or out of the repository."
        )

    def _of_copy(self, path: str) -> str | None:
        if name := self.installed.owner_of(path):
            return f"from the {name} that you have installed, {_SAME} {_OWN_INSTALL}"
        if is_in(path, *self.installed.editable) and not _is_installed(path):
            return f"from another clone that you have installed, {_SAME} {_OWN_INSTALL}"
        return None

    def _of_shared_output(self, path: str, access: Access) -> str | None:
        """A build folder or a compile cache outside the workspace serves both sides."""
        if path in self.built_outside and path not in self._written:
            is_intact = is_unchanged(path, self.built_outside[path])
            return None if is_intact else f"which was overwritten after this side built it. {_OWN_FOLDER}"
        if _is_installed(path) or not is_built(Path(path)):
            return None
        if cache.holds(note := _note_for(path, access.stamp)):
            return None if note.read_text() == self._name else f"which the other side made. {_OWN_FOLDER}"
        if path in self._written:
            return None
        parts = os.path.relpath(path, Path.home()).split("/") if is_in(path, Path.home()) else [""]
        folders = {canonicalize_name(part.lstrip(".")) for part in parts[:-1]}
        if (
            parts[0].startswith(".")
            and folders & copies.names_of(self._checkout)
            and has_gpu_code(Path(path))
        ):
            return f"from a cache of this project's, {_SAME} {_OWN_FOLDER}"
        return None

    def _refuse_namesake(self, who: str, outside: list[str], is_build: bool) -> None:
        if is_build or not self._namesakes:
            self._namesakes = copies.Namesakes(self._checkout, self._commit)
        found = self._namesakes.find(
            set(outside) - self._written - self.built_outside.keys(), None if is_build else self.read
        )
        if is_build:
            self._namesakes = None
        if found:
            raise ForeignCode(
                f"{who} used {found[0]}, {_SAME} It is not the commit's own "
                f"{found[1].relative_to(self._checkout)}. Have the command look in its own checkout first, "
                "as with PATH, LD_LIBRARY_PATH or -I."
            )

    def _note_outputs(self, who: str, accesses: Sequence[Access], is_build: bool) -> None:
        """Note in the cache which side made each piece of code outside its workspace."""
        for path in {access.real for access in accesses if access.kind == WRITE}:
            if is_in(path, self._state) or self._is_constant(path):
                continue
            if not is_build:
                self._written.add(path)
            if not _is_installed(path) and os.path.isfile(path) and is_built(Path(path)):
                self.shares_code, note = True, _note_for(path, Access.reading(path).stamp)
                if not is_build and cache.holds(note) and note.read_text() != self._name:
                    raise ForeignCode(f"{who} used {path}, which the other side makes too. {_OWN_FOLDER}")
                with cache.writing(note) as scratch:
                    scratch.write_text(self._name)

    @property
    def _name(self) -> str:
        return cache.key(str(self._state), self._commit)

    @functools.cached_property
    def _tracked(self) -> frozenset[str]:
        return tracked.__wrapped__(self._checkout)


def _note_for(path: str, stamp: tuple[int, ...]) -> Path:
    return cache.entry(".maker", path, stamp[:2])


def _is_installed(path: str) -> bool:
    return "/lib/python" in path or "/site-packages/" in path


@functools.cache
def _is_dependency(tree: Path, folder: str) -> bool:
    """Whether that folder of the working tree is in an environment or the like, which git does not track."""
    if not folder:
        return False
    is_marked = holds_dependencies(tree / folder) or tree / folder == Path(sys.base_prefix)
    return _is_dependency(tree, os.path.dirname(folder)) or (
        is_marked and not any(name.startswith(f"{folder}/") for name in tracked(tree))
    )


@functools.cache
def _inodes(tree: Path) -> dict[tuple[int, ...], str]:
    """A hard link or a second mount leads to a tracked file by another path."""
    statuses = ((name, os.lstat(tree / name)) for name in tracked(tree) if os.path.lexists(tree / name))
    return {(status.st_dev, status.st_ino): name for name, status in statuses}
