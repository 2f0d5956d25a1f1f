"""Addresses: of a commit, and of a case in the explorer."""

import re
from urllib.parse import urlencode

from ..model import Case
from .history import Line

EXPLORER = "explore.html"
REGRESSION_LIST = f"{EXPLORER}#view=regressions&factor=1"  # By default it hides what is under 5%.
_FORGE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?(github\.com|gitlab\.com)[:/]([\w./-]+?)(?:\.git)?/?")


def commit_prefix(configured: str, origin: str) -> str | None:
    """What goes before a hash: asv.conf.json's `show_commit_url`, or else the forge that was cloned."""
    if configured.startswith(("https://", "http://")):
        return configured
    forge = _FORGE.fullmatch(origin)
    return f"https://{forge[1]}/{forge[2]}/commit/" if forge else None


def explore(line: Line, case: Case) -> str:
    filters = {f"f-{name}": value for name, value in line.params.items()}
    chosen = {"params": case.index} if case.params else {}
    return f"{EXPLORER}#{urlencode({'view': 'explore', 'bench': case.name, **chosen, **filters})}"
