"""Ask git a question, or have it do something."""

import os
from collections.abc import Mapping
from pathlib import Path

from . import processes
from .errors import Problem


def leave_hook() -> None:
    """Drop the variables by which git ties a hook to one repository and index, such as GIT_DIR.

    With them, a command that is meant for one of our checkouts would act on the user's own.
    """
    if any(name.startswith("GIT_") for name in os.environ):
        for name in do(Path(), "rev-parse", "--local-env-vars").split():
            if name not in ("GIT_CONFIG_PARAMETERS", "GIT_CONFIG_COUNT"):  # These hold `git -c` settings.
                os.environ.pop(name, None)


def ask(repository: Path, *args: str) -> str | None:
    """None if git refuses."""
    done = processes.run(["git", "-C", repository, *args], what="git", deadline=120)
    return None if done.returncode else done.stdout.strip()


def is_shallow(repository: Path) -> bool:
    return ask(repository, "rev-parse", "--is-shallow-repository") == "true"


def first_parents(repository: Path, branch: str) -> list[tuple[str, int, str]]:
    """The hash, date and subject of each commit of a branch, oldest first."""
    log = ask(
        repository,
        "log",
        "--first-parent",
        "--reverse",
        "-z",
        "--format=%H %at %s",
        "--end-of-options",
        branch,
        "--",
    )
    if log is None:
        raise Problem(f'git knows no branch {branch!r}. Fetch it, or change "branches" in asv.conf.json.')
    entries = (entry.split(" ", 2) for entry in log.split("\0") if entry)
    return [(commit, int(date), subject) for commit, date, subject in entries]


def landings(repository: Path, branch: str) -> dict[str, int]:
    """For every commit that a branch has, the place among its first parents at which it arrived."""
    listed = do(repository, "rev-list", "--parents", "--topo-order", "--end-of-options", branch, "--")
    parents = {commit: others for commit, *others in map(str.split, listed.splitlines())}
    mainline = list(parents)[:1]
    while parents[mainline[-1]]:
        mainline.append(parents[mainline[-1]][0])
    places: dict[str, int] = {}
    for place, commit in enumerate(reversed(mainline)):
        waiting = [commit]
        while waiting:
            if (each := waiting.pop()) not in places:
                places[each] = place
                waiting += parents[each]
    return places


def mentioning(repository: Path, branch: str, pattern: str) -> list[tuple[str, str]]:
    """The hash and message of each commit of a branch whose message matches, in any case."""
    options = "-z", "--no-show-signature", "--format=%H %B", "-i", "-E", f"--grep={pattern}"
    log = do(repository, "log", *options, "--end-of-options", branch, "--")
    return [(commit, text) for commit, _, text in (each.partition(" ") for each in log.split("\0") if each)]


def changes_nothing(repository: Path, commit: str) -> bool:
    """Whether it has the files of its first parent."""
    trees = ask(repository, "rev-parse", f"{commit}^{{tree}}", f"{commit}^^{{tree}}")
    return trees is not None and len(set(trees.split())) == 1


def messages(repository: Path, base: str, head: str) -> list[str]:
    """Of the commits that `head` has and `base` lacks."""
    log = ask(repository, "log", "-z", "--no-show-signature", "--format=%B", f"{base}..{head}", "--")
    return (log or "").split("\0")


def is_at(checkout: Path, commit: str) -> bool:
    """Whether the folder is a checkout of `commit`, with none of its files missing."""
    is_there = (checkout / ".git").exists() and ask(checkout, "rev-parse", "HEAD") == commit
    return is_there and ask(checkout, "ls-files", "--deleted") == ""


def paths(repository: Path, *args: str) -> list[str]:
    """The paths that a command such as `ls-files` lists, whatever bytes their names have."""
    place = next(place for place, word in enumerate(args) if not word.startswith("-")) + 1
    command = ["git", "-C", str(repository), *args[:place], "-z", *args[place:]]
    listed = processes.run(command, what="git", deadline=120, errors="surrogateescape").stdout
    return listed.split("\0")[:-1]


def settings(repository: Path, pattern: str, *options: str) -> list[tuple[str, str]]:
    entries = paths(repository, "config", *options, "--get-regexp", pattern)
    return [(key, value) for key, _, value in (entry.partition("\n") for entry in entries)]


def submodules(repository: Path) -> dict[str, str]:
    """The commit of each, by its path."""
    entries = (entry.split(None, 3) for entry in paths(repository, "ls-files", "--stage"))
    return {path: commit for mode, commit, _, path in entries if mode == "160000"}


def do(
    repository: Path, *args: str, deadline: float = 120, variables: Mapping[str, str] | None = None
) -> str:
    """Raises `Problem`, with git's own message, if it refuses."""
    done = processes.run(["git", "-C", repository, *args], what="git", deadline=deadline, variables=variables)
    if done.returncode:
        raise Problem(f"git failed:\n{done.stderr.strip()}")
    return done.stdout.strip()


def root() -> Path:
    """Of the repository that holds the working directory."""
    try:
        return Path(do(Path(), "rev-parse", "--show-toplevel"))
    except Problem as problem:
        raise Problem(f"This must be a git repository. Run `git init`, or go to one. {problem}") from None
