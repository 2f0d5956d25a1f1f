"""Check the repository in the working directory."""

from collections.abc import Iterator
from pathlib import Path

from ... import git
from ...starter import workflows
from ...subjects.recipe import Recipe
from .finding import Finding, Note, Status


def findings() -> Iterator[Finding]:
    """None where there is no asv.conf.json."""
    if any(Path(name).exists() for name in ("asv.conf.json", "asv.conf.jsonc")):
        yield Finding.of("asv.conf.json", _settings)
        yield from _workflows()


def _settings() -> str:
    from ...asv_bridge import configuration  # It imports asv, which is slow.

    warnings: list[str] = []
    with configuration.as_problems("asv.conf.json cannot be used"):
        configuration.GateSettings.of(settings := configuration.read(warn=warnings.append))
    Recipe.saved_in(settings)
    return Note("\n".join(warnings)) if warnings else "asv can read it"


def _workflows() -> Iterator[Finding]:
    """Notes, since nothing on this machine is broken."""
    root = git.ask(Path(), "rev-parse", "--show-toplevel") or "."
    return (Finding(Status.NOTE, "workflows", each) for each in workflows.problems(Path(root)))
