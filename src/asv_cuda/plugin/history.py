"""Let HEAD~50..HEAD mean what there is of it. asv ends in a traceback on a short history or a bad range."""

import re
import shlex
from typing import Any

from asv import util
from asv.console import log
from asv.plugins.git import Git

_RECENT = re.compile(r"(?P<anchor>\S+?)~(?P<count>\d+)\.\.(?P<tip>[^.\s]\S*)?")


def _git(repo: Any, *args: str) -> list[str]:
    return repo._run_git(list(args), display_error=False, dots=False).split()


def _commits(repo: Any, *revisions: str) -> list[str]:
    return _git(repo, "rev-list", "--first-parent", *revisions, "--")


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
    shallow = _git(repo, "rev-parse", "--is-shallow-repository") == ["true"]
    log.warning(
        f"The history is shorter than {spec}: taking all {len(commits)} of its commits."
        + (" This clone is shallow, and `git fetch --unshallow` brings the rest." if shallow else "")
    )
    return commits


def apply() -> None:
    Git.get_hashes_from_range = _hashes_from_range
