"""What a subject's suite, or its program, brings to its side of a comparison."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..model import Case
from ..scheduler.source import Source
from ..workspace.workspace import Workspace


class Prepared(NamedTuple):
    sources: Sequence[Source]
    declared: Mapping[Case, Case]
    """The cases that the subject itself promises to have."""
    workspace: Workspace | None

    @property
    def files_read(self) -> set[str]:
        return self.workspace.audit.read if self.workspace and self.workspace.audit else set()
