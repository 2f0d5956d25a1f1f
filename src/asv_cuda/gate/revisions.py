"""What git says about the two sides."""

from dataclasses import dataclass
from pathlib import Path

from .. import git
from ..errors import Problem
from .acceptance import TRAILER


@dataclass(frozen=True)
class Revision:
    name: str
    commit: str
    subject: str


def _resolve(repository: Path, name: str) -> str:
    # actions/checkout leaves other branches only as origin's.
    for candidate in (name, f"origin/{name}"):
        if commit := git.ask(
            repository, "rev-parse", "--verify", "--end-of-options", f"{candidate}^{{commit}}"
        ):
            return commit
    raise Problem(f"git knows no commit {name!r}. Check the name, or fetch it.")


def sides(repository: Path, base: str, head: str) -> tuple[Revision, Revision]:
    """The merge base, and the head."""
    if git.is_shallow(repository):
        raise Problem(
            "This clone is shallow, so the merge base is unknown. "
            "Run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`."
        )
    tip = _resolve(repository, head)
    fork = git.ask(repository, "merge-base", _resolve(repository, base), tip)
    if not fork:
        raise Problem(f"{base!r} and {head!r} share no history. Name the branch that it will be merged into.")
    if fork == tip:
        raise Problem(
            f"Nothing to compare: {head!r} has no commit that {base!r} lacks. The base comes first."
        )

    def describe(name: str, commit: str) -> Revision:
        return Revision(name, commit, git.ask(repository, "log", "-1", "--format=%s", commit) or "")

    return describe(base, fork), describe(head, tip)


def trailers(repository: Path, base: str, head: str) -> list[str]:
    """Only the branch's own, so that an old acceptance does not excuse a new slowdown."""
    wanted = f"--format=%(trailers:key={TRAILER},valueonly,unfold)"
    lines = git.ask(repository, "log", wanted, f"{base}..{head}") or ""
    return [line for line in lines.splitlines() if line.strip()]
