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

from .. import git
from ..errors import ForeignCode
from ..toolchain import cache
from ..toolchain.file_kinds import first_bytes, holds_dependencies, is_built, is_installed
from . import copies
from .inputs import is_compiler_cache
from .outputs import Outputs
from .record import APPEND, LIST, LOOK, READ, WRITE, Access, is_in
from .view import INSTRUMENT, View, tracked

_BYTECODE = re.compile(r"/__pycache__/([^/]+?)\.[a-z]+-?\d+[^/]*\.pyc$")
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
        self.outputs = Outputs(state, checkout, commit)
        self.read: set[str] = set()
        """The real path of every file that its programs and benchmarks have read."""
        cupys = os.environ.get("CUPY_CACHE_DIR") or Path.home() / ".cupy"
        self._ours = [os.path.realpath(folder) for folder in (INSTRUMENT, cupys)]
        self._cached = cache.our_paths()
        self._workspaces = re.compile(re.escape(str(state.parent)) + r"/[0-9a-f]{32}(-\d+)?/")
        self._checked: set[Access] = set()
        self._namesakes: copies.Namesakes | None = None

    def check(self, who: str, accesses: Sequence[Access], *, is_build: bool = False) -> None:
        """Raises `ForeignCode`. `who` names the command in the message."""
        written = {access.real for access in accesses if access.kind == WRITE}
        if path := self.outputs.add(filter(self._is_outside, written), is_build=is_build):
            raise ForeignCode(f"{who} used {path}, which the other side makes too. {_OWN_FOLDER}")
        read = set()
        for access in accesses:
            if access.kind in (WRITE, APPEND) or access in self._checked:
                continue
            path = _BYTECODE.sub(r"/\1.py", access.real)
            if reason := self._objection(path, access, is_build):
                raise ForeignCode(f"{who} used {path}, {reason}")
            if access.kind == READ and access.stamp:
                read.add(path)
        if not is_build:
            self.read |= read
        if outside := set(filter(self._is_outside, read)):
            self._refuse_namesake(who, outside, is_build)
        self._checked.update(accesses)

    def _objection(self, path: str, access: Access, is_build: bool) -> str | None:
        """Why the side must not use that file, with the cure. None if it may."""
        is_read = access.kind == READ and access.stamp
        if is_in(path, self._state):
            if not is_read:
                return None
            return self._of_working_tree(path, access) or (None if is_build else _of_pointer(path, access))
        if is_read and self._workspaces.match(path):
            return f"which belongs to the other side. {_OWN_FOLDER}"
        if not self._is_outside(path):
            return None
        if (reason := self._of_working_tree(path, access)) or not is_read:
            return reason
        if name := self.installed.owner_of(path):
            return f"from the {name} that you have installed, {_SAME} {_OWN_INSTALL}"
        if name := self.installed.companion_with(path):
            return f"GPU code from the {name} that you have installed, {_SAME} Uninstall it."
        if is_in(path, *self.installed.editable) and not is_installed(path):
            return f"from another clone that you have installed, {_SAME} {_OWN_INSTALL}"
        reason = None if is_build else self.outputs.objection(path, access)
        return reason and f"{reason} {_OWN_FOLDER}"

    def _is_outside(self, path: str) -> bool:
        """False for the side's own files, and for those that are meant to be the same for both sides."""
        is_history = "/.git/" in path and not path.endswith("/.git/HEAD")
        is_cached = self._cached.match(path) or is_compiler_cache(path)
        constants = self._view.constants if self._view else []
        return not (is_history or is_cached or is_in(path, self._state, *self._ours, *constants))

    def _of_working_tree(self, path: str, access: Access) -> str | None:
        """The objection to a file of the working tree that differs from the side's own."""
        if not self._view:
            return None
        tree = self._view.tree
        is_by_path = is_in(path, tree) and not is_in(path, self._state)
        name = os.path.relpath(path, tree) if is_by_path else _inodes(tree).get(access.stamp[2:])
        if name is None or is_in(f"{tree}/{name}", *self._view.constants):
            return None
        if _is_dependency(tree, os.path.dirname(name)) or not self._differs(tree, name, access):
            return None
        return (
            f"from your working tree, {_SAME} Name it from the repository's root, and have the build make it "
            f'if it is built. In a benchmark, write asv_cuda.committed("{name}"). If it must stay the same, '
            "move it into the benchmarks' folder or out of the repository."
        )

    def _differs(self, tree: Path, name: str, access: Access) -> bool:
        """Whether the side would have found something else in its own checkout. Input data never does."""
        theirs, own = tree / name, self._checkout / name
        if access.kind == LIST:
            missed = (
                set(os.listdir(own)) - set(os.listdir(theirs)) if own.is_dir() and theirs.is_dir() else ()
            )
            return any(os.path.normpath(f"{name}/{entry}") in self._tracked for entry in missed)
        is_tracked = name in tracked(tree) or name in self._tracked
        if access.kind == LOOK or not access.stamp:
            return is_tracked and own.exists() != bool(access.stamp)
        if own.is_file() and theirs.is_file():
            return str(theirs) not in self.outputs.of_runs and not filecmp.cmp(theirs, own, shallow=False)
        return is_tracked or is_built(theirs)

    def _refuse_namesake(self, who: str, outside: set[str], is_build: bool) -> None:
        namesakes = self._namesakes or copies.Namesakes(self._checkout, self._commit)
        self._namesakes = None if is_build else namesakes
        others = outside - self.outputs.of_runs - self.outputs.of_build.keys()
        if found := namesakes.find(others, None if is_build else self.read):
            raise ForeignCode(
                f"{who} used {found[0]}, {_SAME} It is not the commit's own "
                f"{found[1].relative_to(self._checkout)}. Have the command look in its own checkout first, "
                "as with PATH, LD_LIBRARY_PATH or -I."
            )

    @functools.cached_property
    def _tracked(self) -> set[str]:
        return set(git.paths(self._checkout, "ls-files", "--recurse-submodules"))


def _of_pointer(path: str, access: Access) -> str | None:
    """The objection to a Git LFS pointer that stands in for its file."""
    if access.stamp[0] < _LARGEST_POINTER and first_bytes(Path(path), len(_LFS_POINTER)) == _LFS_POINTER:
        return "which is only a pointer into Git LFS. Run `git lfs install` and `git lfs fetch --all`."
    return None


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
