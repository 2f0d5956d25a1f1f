"""The working tree as one side sees it: the commit's files, beside the user's untracked ones.

Its files are hard links to the checkout's. Where the system allows a mount namespace, the side's processes
find it at the working tree's own path. Elsewhere, the paths that we hand to them lead to it.
"""

import contextlib
import functools
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from .. import git, processes
from ..subjects import snapshot
from ..toolchain import cache
from ..toolchain.file_kinds import holds_dependencies
from .record import is_in

INSTRUMENT = Path(__file__).resolve().parents[1]
"""asv-cuda itself, which is the same for every commit even where it lies in the working tree."""
_SHARED_OF_GIT = "objects", "lfs", "modules"  # A checkout borrows from these.
_MOST_MOUNTS, _LARGEST_COPY = 5000, 1e6


@functools.cache
def tracked(tree: Path) -> frozenset[str]:
    return frozenset(
        [*git.paths(tree, "ls-files", "--recurse-submodules"), *snapshot.own_files.get(tree, ())]
    )


@functools.cache
def _tracked_folders(tree: Path) -> frozenset[str]:
    folders = map(Path, {os.path.dirname(name) for name in tracked(tree)})
    return frozenset(str(parent) for folder in folders for parent in (folder, *folder.parents))


class View:
    def __init__(self, tree: Path, checkout: Path, folder: Path, fixed: Iterable[Path] = ()) -> None:
        """`fixed` are files of the working tree that serve a commit which lacks them."""
        self.tree, self._checkout, self._folder = tree, checkout, folder / tree.name
        self._fixed = [name for name in self._names(fixed) if not (checkout / name).exists()]
        self.constants = [tree / name for name in self._fixed]
        """The paths that are meant to be the same for every commit: the suite, and `fixed`."""
        self._suite: tuple[Path, str] | None = None
        self._kept: list[str] = []
        self._binds: list[tuple[Path, Path]] = []
        self._made: dict[str, int] = {}
        """The inode of each entry that we have made, by its name."""
        self.is_mounted = False
        self.alias: Path | None = None
        """An empty folder at which to mount the checkout too, so that every side works at one path."""

    @property
    def mounts(self) -> Path | None:
        """The file that tells the supervisor what to mount."""
        return self._folder.parent / f"{self.tree.name}.mounts" if self.is_mounted else None

    def show_suite(self, source: Path, name: str) -> Path:
        """Put a copy of it at `name` in the repository, so that paths from its files lead to the commit's."""
        self._suite = source, name
        self.constants.append(self.tree / name)
        self.refresh()
        return Path(self.path_to(str(self.tree / name)))

    def refresh(self) -> None:
        """Call it while none of the side's processes is running."""
        shutil.rmtree(self._folder.parent, ignore_errors=True)
        self._folder.parent.mkdir(parents=True)
        suite = [self._suite[1]] if self._suite else []
        state = self._folder.parent.parent
        ours = self._names([INSTRUMENT, state, cache.folder(), Path(sys.prefix), Path(tempfile.gettempdir())])
        self._kept = []
        for name in sorted({*ours, *self._fixed, *self._untracked()}, key=lambda name: name.split("/")):
            if not is_in(name, *self._kept[-1:], *suite):
                self._kept.append(name)
        self.is_mounted = len(self._kept) <= _MOST_MOUNTS and processes.can_mount()
        self._binds = [(self._checkout, self.alias)] if self.alias else []
        self._binds.append((self._folder, self.tree))
        self._made = {}
        self._fill("", [name.split("/") for name in (*self._kept, *suite)])
        if self.mounts:
            paths = [str(self.tree)]
            for source, target in self._binds:
                paths += [
                    os.path.relpath(source, self.tree) if is_in(str(source), self.tree) else str(source),
                    str(target),
                ]
            self.mounts.write_bytes(os.fsencode("\0".join(paths)))

    def collect(self, folder: str = "") -> None:
        """Move what a command has made in the view into the checkout."""
        for entry in list(os.scandir(self._folder / folder)):
            name = folder + entry.name
            if entry.name == ".git" or (self._suite and name == self._suite[1]):
                continue
            is_folder = entry.is_dir(follow_symlinks=False)
            if is_folder and (name in self._made or (self._checkout / name).is_dir()):
                self.collect(f"{name}/")
            elif self._made.get(name) != entry.stat(follow_symlinks=False).st_ino:
                (self._checkout / name).parent.mkdir(parents=True, exist_ok=True)
                os.replace(entry, self._checkout / name)

    def unmounted(self, path: str) -> str:
        """The path by which we find the file that a process of the side found at `path`."""
        if not self.is_mounted:
            return path
        if self.alias and is_in(path, self.alias):
            return str(self._checkout) + path[len(str(self.alias)) :]
        if is_in(path, self.tree) and not self.shows_users(path[len(str(self.tree)) + 1 :]):
            return str(self._checkout) + path[len(str(self.tree)) :]
        return path

    def name_of(self, path: str) -> str | None:
        """The path in the repository of a file in the checkout or in this view. None for any other."""
        roots = (root for root in (self._checkout, self._folder) if is_in(path, root))
        return next((os.path.relpath(path, root) for root in roots), None)

    def shows_users(self, name: str) -> bool:
        """Whether that path in the repository leads to the user's own file."""
        return is_in(name, *self._kept)

    def path_to(self, path: str) -> str:
        """What to hand a process in place of a path, which may lead into the working tree."""
        name = os.path.relpath(path, self.tree) if is_in(path, self.tree) else None
        if self.is_mounted or name is None or self.shows_users(name):
            return path
        return os.path.normpath(self._folder / name)

    def lead(self, environ: Mapping[str, str]) -> dict[str, str]:
        """With `path_to` applied to each variable that is a path, or a list of them."""
        led = {name: ":".join(map(self.path_to, value.split(":"))) for name, value in environ.items()}
        led.pop("PYTHONPYCACHEPREFIX", None)  # It keeps bytecode by path, and both sides have the same paths.
        return led

    def _names(self, paths: Iterable[Path]) -> list[str]:
        inside = (path for path in map(Path.resolve, paths) if self.tree in path.parents)
        return [str(path.relative_to(self.tree)) for path in inside]

    def _untracked(self, folder: str = "") -> Iterator[str]:
        """What git does not track and the checkout lacks, such as input data, and every environment."""
        entries = []
        with contextlib.suppress(OSError):
            entries = os.listdir(self.tree / folder)
        for name in {folder + entry for entry in entries if entry != "__pycache__"} - tracked(self.tree):
            theirs, own = self.tree / name, self._checkout / name
            if theirs.name == ".git":
                yield from (f"{name}/{part}" for part in _SHARED_OF_GIT if (theirs / part).is_dir())
            elif name in _tracked_folders(self.tree):
                yield from self._untracked(f"{name}/")
            elif not os.path.lexists(own) or (holds_dependencies(theirs) and not (own / ".git").exists()):
                yield name
            elif own.is_dir() and not theirs.is_symlink():
                yield from self._untracked(f"{name}/")

    def _fill(self, name: str, special: list[list[str]]) -> None:
        """`special` has the parts of the paths under `name` that do not come from the checkout."""
        shown, own = self._folder / name, self._checkout / name
        if [] in special:
            self._add_special(name)
        elif name and not special and not self._needs_copying(own):
            self._link(name)
        else:
            shown.mkdir()
            below = defaultdict(list)
            for first, *rest in special:
                below[first].append(rest)
            entries = os.listdir(own) if own.is_dir() else []
            if shown.name == ".git" and entries:
                # git then takes all else from the checkout, so that it cannot prune the user's objects.
                (shown / "commondir").write_bytes(bytes(own))
                for file in {"HEAD", "index"}.intersection(entries):
                    shutil.copy(own / file, shown)
                entries = []
            for entry in {*below, *entries}:
                self._fill(os.path.join(name, entry), below[entry])
        self._made[name] = shown.lstat().st_ino

    def _needs_copying(self, own: Path) -> bool:
        """Whether to rebuild that folder entry by entry. Unmounted, it would be a link, which find skips."""
        if self.is_mounted or own.is_symlink() or not own.is_dir():
            return False
        return own.name != ".git" and not (own / "pyvenv.cfg").exists()

    def _link(self, name: str) -> None:
        shown, own = self._folder / name, self._checkout / name
        if own.is_symlink() or not own.is_dir():
            try:
                os.link(own, shown, follow_symlinks=False)
            except OSError:  # The file system has no hard links.
                shown.symlink_to(own)
        elif self.is_mounted:
            shown.mkdir()
            self._binds.append((own, self.tree / name))
        else:
            shown.symlink_to(own)

    def _add_special(self, name: str) -> None:
        """Show what does not come from the checkout: the suite, or something of the user's own."""
        shown, theirs = self._folder / name, self.tree / name
        if self._suite and name == self._suite[1]:
            shutil.copytree(self._suite[0], shown, symlinks=True, copy_function=_copy)
        elif not self.is_mounted:
            shown.symlink_to(theirs)
        elif theirs.is_symlink():
            shown.symlink_to(theirs.readlink())
        else:
            (shown.mkdir if theirs.is_dir() else shown.touch)()
            self._binds.append((theirs, theirs))


def _copy(source: str, target: str) -> None:
    if os.path.getsize(source) > _LARGEST_COPY:
        with contextlib.suppress(OSError):
            return os.link(source, target)
    shutil.copy2(source, target)
    return None
