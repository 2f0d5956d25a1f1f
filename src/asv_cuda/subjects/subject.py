"""One thing to measure."""

from dataclasses import dataclass
from pathlib import Path

from .. import git
from .recipe import Recipe


@dataclass(frozen=True)
class Subject:
    name: str
    """As the user gave it."""
    title: str = ""
    """The first line of its commit's message."""
    repository: Path | None = None
    commit: str | None = None
    """None for a bare command, which runs in the working directory."""
    recipe: Recipe | None = None
    is_uncommitted: bool = False
    """Whether `commit` is only a snapshot of the working tree."""

    @classmethod
    def at(cls, repository: Path, commit: str, name: str | None = None) -> "Subject":
        title = git.ask(repository, "log", "-1", "--no-show-signature", "--format=%s", commit, "--") or ""
        return cls(name or commit[:8], title, repository.resolve(), commit)
