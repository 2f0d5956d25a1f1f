"""Addresses: of a commit, and of a view in the explorer."""

import hashlib
import json
import re
from urllib.parse import urlencode

from ..model import Case
from .history import Commit, Line

EXPLORER = "explore.html"
_HASH_DIGITS = 12
_FORGE = re.compile(r"(?:\w+://)?(?:[^@/]+@)?(github\.com|gitlab\.com)[:/]([\w./-]+?)(?:\.git)?/?")


def commit_prefix(configured: str, origin: str) -> str | None:
    """What goes before a hash: asv.conf.json's `show_commit_url`, or else the forge that was cloned."""
    if configured.startswith(("https://", "http://")):
        return configured
    forge = _FORGE.fullmatch(origin)
    return f"https://{forge[1]}/{forge[2]}/commit/" if forge else None


def line_id(line: Line) -> str:
    """The machine's name, and a digest of its fields, the branch and the libraries.

    Another line may bring in a parameter at any time. So that this does not change the id, one that the line
    lacks is left out, and the machine's fields are always in.
    """
    params = sorted(each for each in (line.machine | line.params).items() if each[1] not in ("", "none"))
    return f"{line.params['machine']}~{hashlib.sha256(json.dumps(params).encode()).hexdigest()[:6]}"


def case(line: Line, case: Case, at: Commit | None = None) -> str:
    """The chart of one case on one line, with its cursor at a commit."""
    cursor = {"at": at.hash[:_HASH_DIGITS]} if at else {}
    return _view(case=str(case), machine=line_id(line), **cursor)


def comparison(line: Line, good_hash: str, bad_hash: str) -> str:
    """The table of every case at two commits that were measured on the line."""
    base, head = good_hash[:_HASH_DIGITS], bad_hash[:_HASH_DIGITS]
    return _view(view="commits", machine=line_id(line), base=base, head=head)


def _view(**fields: str) -> str:
    return f"{EXPLORER}#{urlencode(fields)}"
