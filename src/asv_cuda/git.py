"""Ask git a question."""

from pathlib import Path

from . import processes


def ask(repository: Path, *args: str) -> str | None:
    """None if git refuses."""
    done = processes.run(["git", "-C", repository, *args], what="git", deadline=120)
    return None if done.returncode else done.stdout.strip()


def is_shallow(repository: Path) -> bool:
    return ask(repository, "rev-parse", "--is-shallow-repository") == "true"
