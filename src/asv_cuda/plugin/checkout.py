"""Leave out asv's submodule commands where there is none. They are most of the time to switch commits."""

from pathlib import Path
from typing import Any

from asv.plugins.git import Git

_SUBMODULE = ["-c", "protocol.file.allow=always", "submodule"]


def apply() -> None:
    stock = Git._run_git

    def run_git(repo: Any, args: list[str], cwd: Any = True, **options: Any) -> str:
        if args[:3] == _SUBMODULE and not Path(cwd, ".gitmodules").exists():
            return ""
        return stock(repo, args, cwd=cwd, **options)

    Git._run_git = run_git
