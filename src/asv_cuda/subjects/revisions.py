"""What git says about the two sides."""

import re
from pathlib import Path

from .. import git
from ..errors import Problem
from . import snapshot
from .subject import Subject


def sides(repository: Path, base: str, head: str | None) -> tuple[Subject, Subject]:
    """The merge base, and the head. With no `head`, that is the working tree."""
    if git.is_shallow(repository):
        raise Problem(
            "This clone is shallow, so the merge base is unknown. "
            "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."
        )
    target, tip = _resolve(repository, base), _resolve(repository, head or "HEAD")
    if not (fork := git.ask(repository, "merge-base", target, tip)):
        raise Problem(
            f"{base!r} and {head or 'HEAD'!r} share no history. Name the branch that it will be merged into."
        )
    new = Subject.at(repository, tip, head) if head else snapshot.working_tree(repository)
    if fork == new.commit:
        has_edits = head and tip == _commit(repository, "HEAD") and snapshot.has_edits(repository)
        cure = (
            f"`asv-cuda gate {base}` measures your uncommitted edits."
            if has_edits
            else "The base comes first."
        )
        raise Problem(
            f"Nothing to compare: {head or 'the working tree'!r} has no change that {base!r} lacks. {cure}"
        )
    return Subject.at(repository, fork, base), new


def require_one_meaning(repository: Path, name: str) -> None:
    """git would take a tag before a branch of the same name, with only a warning."""
    stem = re.split(r"[~^@:]", name)[0]
    refs = [f"refs/{kind}{stem}" for kind in ("", "tags/", "heads/", "remotes/")]
    if not _commit(repository, f"refs/heads/{stem}") and stem != "HEAD":
        refs.append(f"refs/remotes/origin/{stem}")
    meanings = {commit: ref for ref in refs if stem and (commit := _commit(repository, ref))}
    if len(meanings) > 1:
        listed = " or ".join(f"{ref} at {commit[:8]}" for commit, ref in meanings.items())
        raise Problem(f"The name {stem!r} is ambiguous: it may be {listed}. Give one of those in full.")


def staleness(repository: Path, *names: str) -> list[str]:
    """A warning for each name that is a local branch, and behind its remote."""
    warnings = []
    for name in (given.removeprefix("refs/").removeprefix("heads/") for given in names):
        local = f"refs/heads/{name}"
        upstream = git.ask(repository, "for-each-ref", "--format=%(upstream:short)", local)
        for remote in dict.fromkeys(filter(None, (f"origin/{name}", upstream))):
            behind = git.ask(repository, "rev-list", "--count", f"{local}..refs/remotes/{remote}", "--")
            # A branch that was cut from origin/main tracks it, and is not a copy of it.
            if behind and int(behind) and remote.endswith(f"/{name}"):
                warnings.append(
                    f"{name} is {behind} commit(s) behind {remote}, so an old commit may have been compared. "
                    f"Pull it, or name {remote}."
                )
    return warnings


def _commit(repository: Path, name: str) -> str | None:
    return git.ask(repository, "rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")


def _resolve(repository: Path, name: str) -> str:
    require_one_meaning(repository, name)
    # actions/checkout leaves other branches only as origin's.
    if commit := _commit(repository, name) or _commit(repository, f"origin/{name}"):
        return commit
    raise Problem(f"git knows no commit {name!r}. Check the name, or fetch it.")
