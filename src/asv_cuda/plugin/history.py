"""Let HEAD~50..HEAD mean what there is of it. asv ends in a traceback on a short history or a bad range."""

import re
import shlex
from pathlib import Path
from typing import Any

from asv import util
from asv.console import log
from asv.plugins.git import Git

from .. import git

_RECENT = re.compile(r"(?P<anchor>\S+?)~(?P<count>\d+)\.\.(?P<tip>[^.\s]\S*)?")


def _commits(repo: Any, *revisions: str) -> list[str]:
    return repo._run_git(
        ["rev-list", "--first-parent", *revisions, "--"], display_error=False, dots=False
    ).split()


def _hashes_from_range(repo: Any, spec: str) -> list[str]:
    try:
        recent = _RECENT.fullmatch(spec)
        if not recent or len(_commits(repo, recent["anchor"])) > int(recent["count"]):
            return _commits(repo, *shlex.split(spec))
        commits = _commits(repo, recent["tip"] or "HEAD")
    except (util.ProcessError, ValueError) as error:
        cause = (getattr(error, "stderr", "") or str(error)).strip().splitlines()[0]
        raise util.UserError(
            f"git does not know {spec!r} ({cause}). Check the names, or fetch them."
        ) from None
    shallow = git.is_shallow(Path(repo._path))
    log.warning(
        f"The history is shorter than {spec}: taking all {len(commits)} of its commits."
        + (" This clone is shallow, and `git fetch --unshallow` brings the rest." if shallow else "")
    )
    return commits


def apply() -> None:
    Git.get_hashes_from_range = _hashes_from_range
