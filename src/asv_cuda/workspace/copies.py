"""Find the copies of a repository that lie outside it: installed in the user's Python, or file by file."""

import contextlib
import filecmp
import functools
import hashlib
import json
import os
import re
import tomllib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import unquote, urlparse

from packaging.utils import canonicalize_name

from .. import git
from ..toolchain.file_kinds import has_gpu_code, is_installed
from . import python

# A program, or a library of any version. Python's modules, which share names like `_C`, do not match.
_NATIVE_NAME = re.compile(r"(?!libcupti)(lib.+?(?=\.so(\.|$))|(?!.*\.so$).+)")
_METADATA = ".dist-info", ".egg-info", "EGG-INFO"
_AT_ONCE, _LARGEST_SOURCE = 1000, 2e7


@dataclass
class Installed:
    """The distributions that were installed from the working tree, or are named like the project."""

    files: dict[str, str] = field(default_factory=dict)
    """Their files or folders, each with the name of its distribution."""
    modules: set[str] = field(default_factory=set)
    """Their names, and those of their top-level modules."""
    editable: list[Path] = field(default_factory=list)
    """The other clones from which editable installs import."""

    companions: dict[str, str] = field(default_factory=dict)
    """As `files`, for the other distributions that the repository makes. Only their GPU code counts."""

    def owner_of(self, path: str) -> str | None:
        while self.files and path and path not in self.files:
            path = path.rpartition("/")[0]
        return self.files.get(path)

    def companion_with(self, path: str) -> str | None:
        return self.companions[path] if path in self.companions and has_gpu_code(Path(path)) else None


def names_of(checkout: Path) -> frozenset[str]:
    """Of the project, and of its packages."""
    names = *python.packages_in(checkout), *_declared(checkout / "pyproject.toml")
    return frozenset(map(canonicalize_name, names))


def companions_of(checkout: Path) -> frozenset[str]:
    """The distributions that its subfolders make, such as one of its kernels compiled ahead of time."""
    files = git.paths(checkout, "ls-files", "*/pyproject.toml")
    return frozenset(canonicalize_name(name) for file in files for name in _declared(checkout / file))


def _declared(pyproject: Path) -> Iterator[str]:
    with contextlib.suppress(OSError, ValueError, KeyError, TypeError):  # If that matters, the build says so.
        yield str(tomllib.loads(pyproject.read_text("utf-8-sig"))["project"]["name"])


@functools.cache
def installed(
    names: frozenset[str], tree: Path, import_paths: tuple[str, ...], companions: frozenset[str]
) -> Installed:
    found = Installed()
    entries = ((folder, entry) for folder in import_paths for entry in os.listdir(folder))
    for metadata in (Path(folder, entry) for folder, entry in entries if entry.endswith(_METADATA)):
        name = (metadata.parent if metadata.name == "EGG-INFO" else metadata).stem.partition("-")[0]
        origin = json.loads(Distribution.at(metadata).read_text("direct_url.json") or "{}")
        source = Path(unquote(urlparse(origin["url"]).path)).resolve() if "dir_info" in origin else None
        is_from_tree = source and source.is_relative_to(tree) and git.ask(tree, "ls-files", str(source))
        if not (canonicalize_name(name) in names or is_from_tree):
            for path in contents(metadata) if canonicalize_name(name) in companions else ():
                found.companions[str((metadata.parent / path).resolve())] = name
            continue
        found.modules.add(name.lower())
        if source and origin["dir_info"].get("editable"):
            found.editable += [] if is_from_tree else [source]
        elif metadata.parent.resolve() not in (tree, tree / "src"):  # There it only describes the sources.
            for path in contents(metadata):
                found.files[str((metadata.parent / path).resolve())] = name
                found.modules.add(path.parts[0].partition(".")[0])
    return found


def contents(metadata: Path) -> Iterator[Path]:
    """What a distribution installed, from the folder that holds its metadata."""
    distribution = Distribution.at(metadata)
    if metadata.suffix == ".dist-info":
        launchers = distribution.entry_points.names  # Each only imports a module, which is what counts.
        for path in map(Path, distribution.files or ()):
            is_launcher = path.parts[0] == ".." and path.name in launchers
            if not (is_launcher or path.parts[0] == metadata.name or path.suffix == ".pth"):
                yield path
    else:  # `setup.py install` keeps no list of files.
        for name in (distribution.read_text("top_level.txt") or "").split():
            paths = *metadata.parent.glob(name), *metadata.parent.glob(f"{name}.*")
            yield from (path.relative_to(metadata.parent) for path in paths)


class Namesakes:
    """Finds the files from elsewhere that stand in for one of the checkout's, which has the same name."""

    def __init__(self, checkout: Path, commit: str) -> None:
        self._checkout, self._commit = checkout, commit
        self._own = defaultdict[str, list[str]](list)
        for folder, folders, names in os.walk(checkout):
            folders[:] = set(folders) - {".git"}
            for name in names:
                self._own[_native_name(name) or name].append(f"{folder}/{name}")

    def find(self, used: Iterable[str], own_used: set[str] | None) -> tuple[Path, Path] | None:
        """Such a file and the checkout's own. It holds another version of a source, or other GPU code.

        `own_used` has the files that the side has read. It is None for a build, which is making its GPU code.
        """
        versions = {}
        for text in used:
            name = text.rpartition("/")[2]
            namesakes = self._own.get(_native_name(name) or name)
            # An installed source is a dependency's, or `Installed` knows it.
            if not namesakes or (is_installed(text) and ".so" not in name):
                continue
            owns, path = list(filter(Path.is_file, map(Path, namesakes))), Path(text)
            if not (owns and path.is_file()) or any(filecmp.cmp(path, own, shallow=False) for own in owns):
                continue
            is_unused = own_used is not None and own_used.isdisjoint(map(str, owns))
            if _native_name(name) and is_unused and any(map(has_gpu_code, owns)):
                return path, owns[0]
            versions[path] = owns[0]
        return next(
            ((path, versions[path]) for path in in_history(self._checkout, self._commit, versions)), None
        )


def in_history(checkout: Path, commit: str, paths: Iterable[Path]) -> list[Path]:
    """Those of the files whose content some commit has."""
    blobs = defaultdict(list)
    for path in paths:
        if 0 < (size := path.stat().st_size) < _LARGEST_SOURCE:
            blob = hashlib.new(
                "sha1" if len(commit) == 40 else "sha256", b"blob %d\0" % size + path.read_bytes()
            )
            blobs[blob.hexdigest()].append(path)
    batches = (list(blobs)[start : start + _AT_ONCE] for start in range(0, len(blobs), _AT_ONCE))
    known = (
        git.ask(checkout, "rev-list", "--objects", "--ignore-missing", *batch) or "" for batch in batches
    )
    return [path for listed in known for blob in listed.split() for path in blobs[blob]]


def _native_name(file: str) -> str:
    return match[1] if (match := _NATIVE_NAME.match(file)) else ""
