"""Make the working tree, as it is now, a commit that no branch has. The index and the files are only read."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .. import git
from ..toolchain.file_kinds import SOURCES, holds_dependencies, is_built
from .subject import Subject

_LARGEST_SOURCE = 20e6
"""An untracked file of more bytes is input data."""
_MOST_SOURCES = 2000
"""So is an untracked folder of more files."""
_DEADLINE = 1800

own_files: dict[Path, list[str]] = {}
"""The new files that are part of each repository's change. Only they are hidden from other commits."""


def working_tree(repository: Path) -> Subject:
    head, commit = git.do(repository, "rev-parse", "HEAD"), _snapshot(repository)
    if commit == head:
        return Subject.at(repository, head, "HEAD")
    added = git.paths(repository, "diff", "--name-only", "--no-renames", "--diff-filter=A", head, commit)
    kinds = set(map(_kind, git.paths(repository, "ls-tree", "-r", "--name-only", head))) - {None}
    own_files[repository.resolve()] = [
        name for name in added if name.endswith(SOURCES) or _kind(name) in kinds
    ]
    title = f"uncommitted edits to {head[:8]}"
    return Subject("the working tree", title, repository.resolve(), commit, is_uncommitted=True)


def _kind(name: str) -> tuple[Path, str] | None:
    """Files of one kind belong together, as a library's tuning tables do. The root holds all sorts."""
    path = Path(name)
    return (path.parent, path.suffix) if path.parent.name and path.suffix else None


def has_edits(repository: Path) -> bool:
    """To files that git tracks."""
    return bool(git.ask(repository, "--no-optional-locks", "status", "--porcelain", "--untracked-files=no"))


def _snapshot(repository: Path) -> str:
    """HEAD itself if nothing differs. The same files always give the same commit, so its build is reused."""
    with tempfile.TemporaryDirectory(prefix="asv-cuda-") as folder:
        index = repository / git.do(repository, "rev-parse", "--git-path", "index")
        if index.exists():
            shutil.copy2(index, folder)
        variables = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_LITERAL_PATHSPECS": "1"}
        for role in ("AUTHOR", "COMMITTER"):
            variables |= {f"GIT_{role}_NAME": "asv-cuda", f"GIT_{role}_EMAIL": ""}
            variables[f"GIT_{role}_DATE"] = git.do(
                repository, "log", "-1", "--no-show-signature", "--format=%cI"
            )

        def do(*arguments: str) -> str:
            options = "-c", "core.splitIndex=false", "-c", "core.hooksPath=/dev/null"
            return git.do(repository, *options, *arguments, deadline=_DEADLINE, variables=variables)

        do("add", "--update")
        if sources := list(_untracked_sources(repository)):
            Path(folder, "sources").write_bytes(b"\0".join(map(os.fsencode, sources)))
            do("add", f"--pathspec-from-file={folder}/sources", "--pathspec-file-nul")
        for path in git.submodules(repository):
            if (repository / path / ".git").exists():
                do("update-index", "--cacheinfo", f"160000,{_snapshot(repository / path)},{path}")
        if (tree := do("write-tree")) == do("rev-parse", "HEAD^{tree}"):
            return do("rev-parse", "HEAD")
        return do("commit-tree", "--no-gpg-sign", "-p", "HEAD", "-m", "Uncommitted edits", tree)


def _untracked_sources(repository: Path) -> Iterator[str]:
    """The files that git neither tracks nor ignores, without data, environments and what was built."""
    listing = "--literal-pathspecs", "ls-files", "--others", "--exclude-standard"
    for top in git.paths(repository, *listing, "--directory", "--no-empty-directory"):
        if holds_dependencies(repository / top):
            continue
        names = git.paths(repository, *listing, "--", top) if top.endswith("/") else [top]
        names = [name for name in names if not name.endswith((".pyc", "/"))]
        if len(names) <= _MOST_SOURCES and not any(_is_output(repository / name) for name in names):
            yield from (name for name in names if (repository / name).lstat().st_size <= _LARGEST_SOURCE)


def _is_output(path: Path) -> bool:
    return path.name == "CMakeCache.txt" or is_built(path)
