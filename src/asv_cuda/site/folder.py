"""Put a new site in `html_dir`, which may hold the user's files too. Only our own are replaced or removed."""

import contextlib
import hashlib
import json
import os
from collections.abc import Collection
from pathlib import Path

from ..errors import Problem
from ..files import locked, replacing

LIST = ".asv-cuda-files"
"""JSON with the digests of each file that we wrote. A file has two while it is being replaced."""
_PATIENCE = 300


def install(new: Path, site: Path) -> None:
    """Move the files from `new`. After a kill, the next publish finishes the job."""
    wanted = {str(path.relative_to(new)): [_digest(path)] for path in new.rglob("*") if path.is_file()}
    with locked(site, _PATIENCE):
        listed = _listed(site, wanted)
        ours = {name: digests for name, digests in listed.items() if _digest(site / name) in digests}
        for name in wanted.keys() - ours.keys():
            blockers = (site / parent for parent in Path(name).parents if (site / parent).is_file())
            if os.path.lexists(path := next(blockers, site / name)):
                raise Problem(
                    f"Publishing would replace {path}, which asv-cuda did not write. "
                    'Move it away, or choose another "html_dir".'
                )
        _save(site, {name: ours.get(name, []) + wanted.get(name, []) for name in ours | wanted})
        for name in wanted:
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (new / name).replace(site / name)
        for name in ours.keys() - wanted.keys():
            (site / name).unlink()
            with contextlib.suppress(OSError):  # It stops at the first folder that is not empty.
                os.removedirs((site / name).parent)
        _save(site, wanted)


def _listed(site: Path, wanted: Collection[str]) -> dict[str, list[str | None]]:
    if not (site / LIST).exists():
        return {str(path.relative_to(site)): [_digest(path)] for path in _unlisted_site(site, wanted)}
    try:
        listed = dict(json.loads((site / LIST).read_bytes()))
    except (ValueError, TypeError):
        raise Problem(f"{site / LIST} is corrupt. Delete it, and publish again.") from None
    return {name: listed[name] for name in listed if (site / name).resolve().is_relative_to(site)}


def _unlisted_site(site: Path, wanted: Collection[str]) -> list[Path]:
    """The files of a site of ours that has no list: those that we write today too, and its data."""
    signs = {"explorer/data/catalog.js": b"const CATALOG = ", "index.html": b'href="regressions.xml"'}
    if not all(_digest(site / name) and sign in (site / name).read_bytes() for name, sign in signs.items()):
        return []
    data = *site.glob("explorer/data/[0-9]*/*.js"), *site.glob("graphs/**/machine-*/**/*.json")
    return [path for path in (*data, *map(site.joinpath, wanted)) if _digest(path)]


def _digest(path: Path) -> str | None:
    is_plain = path.is_file() and not path.is_symlink()
    return hashlib.sha256(path.read_bytes()).hexdigest() if is_plain else None


def _save(site: Path, listed: dict[str, list[str | None]]) -> None:
    with replacing(site / LIST) as scratch:
        scratch.write_text(json.dumps(listed))
