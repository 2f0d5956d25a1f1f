"""Find the copies of a repository that are installed in the user's Python."""

import contextlib
import json
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from importlib.metadata import Distribution
from pathlib import Path
from urllib.parse import unquote, urlparse

from packaging.utils import canonicalize_name

from .. import git
from . import python


@dataclass
class Copies:
    installed: dict[Path, str] = field(default_factory=dict)
    """Their files or folders, each with the name of its distribution."""
    prefixes: set[str] = field(default_factory=set)
    """Each of those paths starts with one of these few."""
    modules: set[str] = field(default_factory=set)
    """Their top-level names."""
    editable: list[Path] = field(default_factory=list)
    """The folders from which editable installs import."""

    def owner_of(self, path: Path) -> str | None:
        path = path.resolve()
        return next(filter(None, map(self.installed.get, (path, *path.parents))), None)


def find_copies(checkout: Path, working_tree: Path) -> Copies:
    """A copy was installed from the working tree, or is named like the project or one of its packages."""
    names = {canonicalize_name(each) for each in (*python.packages_in(checkout), _project_name(checkout))}
    found = Copies()
    for metadata in python.distributions_of_host():
        name = (metadata.parent if metadata.name == "EGG-INFO" else metadata).stem.partition("-")[0]
        origin = json.loads(Distribution.at(metadata).read_text("direct_url.json") or "{}")
        source = Path(unquote(urlparse(origin["url"]).path)).resolve() if "dir_info" in origin else None
        is_inside = source and source.is_relative_to(working_tree)
        if canonicalize_name(name) not in names and not (
            is_inside and git.ask(working_tree, "ls-files", str(source))
        ):
            continue
        if source and origin["dir_info"].get("editable"):
            found.editable.append(source)
            continue
        for each in _contents(metadata):
            top, path = each.parts[0], (metadata.parent / each).resolve()
            found.installed[path] = name
            found.prefixes.add(str(path if top == ".." else metadata.parent / top))
            found.modules.add(top.partition(".")[0])
    return found


def _contents(metadata: Path) -> Iterator[Path]:
    """What a distribution installed, from the folder that holds its metadata."""
    distribution = Distribution.at(metadata)
    if metadata.suffix == ".dist-info":
        launchers = distribution.entry_points.names  # Each only imports a module, which is what counts.
        files = map(Path, distribution.files or ())
        yield from (each for each in files if each.parts[0] != ".." or each.name not in launchers)
    else:  # `setup.py install` keeps no list of files.
        for name in (distribution.read_text("top_level.txt") or "").split():
            paths = *metadata.parent.glob(name), *metadata.parent.glob(f"{name}.*")
            yield from (each.relative_to(metadata.parent) for each in paths)


def _project_name(checkout: Path) -> str:
    with contextlib.suppress(OSError, ValueError, KeyError):  # If that matters, the build says so.
        described = tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8-sig"))
        return str(described["project"]["name"])
    return ""
