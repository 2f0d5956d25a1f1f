"""Check a commit out in a folder of its own, with its submodules and its files in Git LFS."""

import contextlib
import shutil
from pathlib import Path

from .. import git
from ..errors import Problem

_DEADLINE = 1800


def check_out(repository: Path, commit: str, folder: Path) -> None:
    """The repository is only read. `folder` must be ours, and may hold an earlier checkout."""
    if (folder / ".git").exists():
        try:
            return _switch(repository, commit, folder)
        except Problem:  # As after a kill, which leaves git's lock behind.
            pass
    if folder.exists():
        shutil.rmtree(folder)
    git.do(repository, "clone", "--quiet", "--shared", "--no-checkout", ".", str(folder), deadline=_DEADLINE)
    # A submodule's address, and the LFS server's, may start from it.
    if origin := git.ask(repository, "remote", "get-url", "origin"):
        _do(folder, "remote", "set-url", "origin", origin if ":" in origin else str(repository / origin))
    for key, value in git.settings(repository, r"^(filter|lfs)\.", "--local"):
        if key != "lfs.storage":
            _do(folder, "config", key, value)
    return _switch(repository, commit, folder)


def _do(folder: Path, *arguments: str) -> str:
    """The folders are named, since git would otherwise look for a repository further up: the user's."""
    options = "--git-dir=.git", "--work-tree=.", "-c", "core.hooksPath=/dev/null"
    return git.do(folder, *options, *arguments, deadline=_DEADLINE)


def _switch(repository: Path, commit: str, folder: Path) -> None:
    if (folder / ".git/shallow").exists():  # A shallow repository shares only what its branches reach.
        _do(folder, "fetch", "--quiet", "--update-shallow", str(repository), commit)
    for path in git.submodules(folder) if (folder / ".gitmodules").exists() else ():
        shutil.rmtree(folder / path, ignore_errors=True)
    _do(folder, "checkout", "--quiet", "--force", "--detach", commit)
    _do(folder, "clean", "--quiet", "-ffdx")
    if (folder / ".git/lfs").exists():  # With `--skip-smudge`, this takes what the user has pulled.
        with contextlib.suppress(Problem):
            _do(folder, "lfs", "checkout")
    if (folder / ".gitmodules").exists():
        _add_submodules(repository, folder)


def _add_submodules(original: Path, folder: Path) -> None:
    """Each comes from the user's own copy if that has the commit, so that no network is needed."""
    commits = git.submodules(folder)
    for key, path in git.settings(folder, r"^submodule\..*\.path$", "--file", ".gitmodules"):
        if path not in commits:
            continue
        local = original / path
        if (local / ".git").exists() and git.ask(local, "cat-file", "-t", commits[path]):
            check_out(local, commits[path], folder / path)
            _do(folder, "submodule", "--quiet", "init", "--", path)
            continue
        try:
            _do(folder, "submodule", "update", "--init", "--recursive", "--force", "--", path)
        except Problem as problem:
            name = key.removeprefix("submodule.").removesuffix(".path")
            raise Problem(f"The submodule {name} cannot be fetched. Fetch it in {local}. {problem}") from None
