"""Refuse a comparison in which the branch changes a package's pin, and both sides import one copy of it."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name

from .. import git
from ..errors import Problem
from ..toolchain.file_kinds import is_installed
from . import copies

_LISTS = re.compile(
    r"(?!(docs?|examples?)/)(.*/)?([^/]*(req|dep|constraint|pin)[^/]*\.(txt|in)|requirements/.*\.(txt|in)"
    r"|pyproject\.toml|setup\.(py|cfg)|(uv|poetry|pdm)\.lock|pylock[^/]*\.toml|pixi\.toml|Pipfile(\.lock)?"
    r"|environment[^/]*\.ya?ml)"
)
_NAME, _VERSION = r"(?<![\w./-])([A-Za-z][\w.-]*)", r"\d[\w.*+!-]*"
_CLAUSE = rf"(?:===?|[<>]=?|[~!]=)[ \t]*{_VERSION}"
_TABLE = r'(?:\{[^{}]*?version"?[ \t]*[=:][ \t]*)?'
_FORMS = (
    rf"{_NAME}(?:\[[^\]\n]*\])?[ \t]*\(?({_CLAUSE}(?:[ \t]*,[ \t]*{_CLAUSE})*|@[ \t]*\w+[+:][^\s\"']+)",
    rf'(?m)^name = "([\w.-]+)"\s+version = "({_VERSION})"',  # a lock file's
    rf'{_NAME}"?[ \t]*[=:][ \t]*{_TABLE}"((?:{_CLAUSE}|\^?{_VERSION})[^"]*)"',  # Poetry's and Pipenv's
    rf"(?m)^\s*-\s*(?:[\w-]+::)?{_NAME}[ \t]*(={_VERSION})",  # conda's
    r"(?m)^(?:-e[ \t]+)?(?=\w+\+\S*#egg=([\w.-]+))(\S+)",
)


class Change(NamedTuple):
    file: str
    before: set[str]
    after: set[str]


class _Copy(NamedTuple):
    path: Path
    version: str


def changed(repository: Path, base: str, head: str) -> dict[str, list[Change]]:
    """By the package's name."""
    found = defaultdict(list)
    for file in filter(
        _LISTS.fullmatch, git.paths(repository, "diff", "--name-only", "--no-renames", base, head)
    ):
        old, new = (_pins(git.ask(repository, "show", f"{commit}:{file}") or "") for commit in (base, head))
        for name in old.keys() | new.keys():
            if old[name] != new[name]:
                found[name].append(Change(file, old[name], new[name]))
    return found


def require_installed(
    changes: Mapping[str, list[Change]], base: Collection[str], head: Collection[str], *, is_suite: bool
) -> None:
    """`base` and `head` are the files that each side has read."""
    old, new = (_imported(changes, read) for read in (base, head))
    for name in sorted(old.keys() & new.keys()):
        for file, before, after in changes[name]:
            has_versions = old[name].version and all(re.match(r"[\d=<>~!^]", pin) for pin in before | after)
            if has_versions:
                is_met = _allows(before, old[name].version) and _allows(after, new[name].version)
                is_untested = old[name].version == new[name].version and not is_met
            else:
                is_untested = old[name] == new[name]
            if is_untested:
                pins = " to ".join(" or ".join(sorted(side)) or "none" for side in (before, after))
                raise Problem(
                    f"The branch changes the pin of {name} in {file} from {pins}, but both sides imported "
                    f"{old[name].version or 'one copy'}. {_cure(file, is_suite)}"
                )


def _pins(text: str) -> defaultdict[str, set[str]]:
    found = defaultdict(set)
    text = re.sub(r"(?m)(^|\s)#.*", "", text.replace("\0", ""))  # PowerShell saves a list as UTF-16.
    for name, pin in (match for form in _FORMS for match in re.findall(form, text)):
        found[str(canonicalize_name(name))].add(re.sub(r"\s", "", pin))
    return found


def _imported(names: Collection[str], read: Collection[str]) -> dict[str, _Copy]:
    """Those of the packages whose code was read."""
    modules = [Path(path) for path in read if path.endswith((".py", ".so"))]
    found = {}
    for module in modules:  # One may have no metadata beside it, as after an editable install.
        name = str(canonicalize_name(module.parent.name if module.stem == "__init__" else module.stem))
        if name in names and not is_installed(str(module)):
            found[name] = _Copy(module, "")
    folders = {
        folder for parent in {module.parent for module in modules} for folder in (parent, *parent.parents)
    }
    for metadata in (match for folder in folders for match in folder.glob("*.[de]*-info")):
        name, version, *_ = *metadata.stem.split("-"), ""
        if canonicalize_name(name) in names:
            paths = (metadata.parent / path for path in copies.contents(metadata))
            if any(str(path) in read or path in folders for path in paths):
                found[canonicalize_name(name)] = _Copy(metadata, version)
    return found


def _allows(pins: set[str], version: str) -> bool:
    """A file may give several, as for different platforms."""
    for pin in pins:
        standard = re.sub(
            r"^=(?!=)([^*]*?)\.?\*?$", r"==\1.*", re.sub(r"^(?=\d)", "==", pin.replace("^", ">="))
        )
        try:
            if SpecifierSet(standard).contains(version, prereleases=True):
                return True
        except (InvalidSpecifier, ValueError):
            continue
    return not pins


def _cure(file: str, is_suite: bool) -> str:
    command = _installing(file)
    if is_suite:
        start = "python -m" if command.startswith("pip ") else "/usr/bin/env"
        return f'Add "{start} {command}" to "install_command" in asv.conf.json.'
    return f"Have each side install its own: --build '{command}'"


def _installing(file: str) -> str:
    name = file.rpartition("/")[2]
    if name.endswith((".txt", ".in")) or name.startswith("pylock"):
        return f"pip install -c {file} ." if "constraints" in name else f"pip install -r {file}"
    tools = {
        "uv.": "uv sync --active",
        "poetry.": "poetry install",
        "pdm.": "pdm sync",
        "Pipfile": "pipenv sync",
        "pixi.": "pixi install",
        "environment": f"conda env create -f {file} -p ./env",
    }
    return next(
        (tools[start] for start in tools if name.startswith(start)),
        f"pip install ./{file.removesuffix(name)}",
    )
