"""What kind of repository this is, and how asv should build it."""

import importlib.metadata
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from packaging.requirements import Requirement

from .. import git
from ..errors import Problem

_LEGACY_BUILD = ["setuptools", "wheel"]
_OTHER_HOSTS = re.compile(r"gitlab|bitbucket|codeberg|gitea|forgejo|gitee|azure\.com|\bsr\.ht", re.IGNORECASE)
_SETUPTOOLS = re.compile(r"setuptools(?![\w.-])", re.IGNORECASE)


@dataclass(frozen=True)
class Project:
    root: Path
    name: str
    build_requires: list[str] | None
    """None unless it is a Python package."""

    @classmethod
    def here(cls) -> "Project":
        root = git.root()
        described = _pyproject(root / "pyproject.toml")
        name = described.get("project", {}).get("name", root.name)
        if not {"project", "build-system"} & set(described) and not (root / "setup.py").exists():
            return cls(root, name, None)
        return cls(root, name, described.get("build-system", {}).get("requires", _LEGACY_BUILD))

    @property
    def branch(self) -> str:
        """The one that pull requests go into."""
        if remote := git.ask(self.root, "symbolic-ref", "--short", "refs/remotes/origin/HEAD"):
            return remote.removeprefix("origin/")
        usual = (name for name in ("main", "master") if git.ask(self.root, "branch", "--list", name))
        return next(usual, None) or git.ask(self.root, "branch", "--show-current") or "main"

    @property
    def may_be_on_github(self) -> bool:
        """A host that is not known may be GitHub Enterprise."""
        remotes = git.ask(self.root, "remote", "-v") or ""
        if "github" in remotes.lower() or (self.root / ".github").is_dir():
            return True
        return not (_OTHER_HOSTS.search(remotes) or (self.root / ".gitlab-ci.yml").exists())

    def asv_configuration(self) -> Path | None:
        patterns = ":(glob)**/asv.conf.json", ":(glob)**/asv.conf.jsonc"
        listed = git.ask(self.root, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns)
        found = [
            *self.root.glob("asv.conf.json*"),
            *(self.root / name for name in (listed or "").split("\0")),
        ]
        return next((path for path in found if path.is_file() and path.suffix in (".json", ".jsonc")), None)

    def lacking_for_build(self) -> list[str]:
        needed = list(self.build_requires or ())
        if any(map(_SETUPTOOLS.match, needed)) and _is_installed("setuptools<70.1"):
            needed.append("wheel")  # That old setuptools needs it, and comes with Python 3.11's venv.
        return [text for text in dict.fromkeys(needed) if not _is_installed(text)]

    def commands(self) -> dict[str, Any]:
        """CUDA files need none: `committed` finds them in asv's checkout."""
        if self.build_requires is None:
            return {"build_command": [], "install_command": [], "uninstall_command": []}
        offline = "" if self.lacking_for_build() else " --no-build-isolation"
        return {
            "build_command": [f"python -m pip wheel --no-deps{offline} -w {{build_cache_dir}} {{build_dir}}"],
            "install_command": [
                "in-dir={env_dir} python -m pip install --no-deps --force-reinstall {wheel_file}"
            ],
            "uninstall_command": [],
        }


def _pyproject(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig")) if path.exists() else {}
    except ValueError as error:
        raise Problem(f"{path} cannot be read ({error}). Mend it, and run this again.") from None


def _is_installed(text: str) -> bool:
    try:
        needed = Requirement(text)
        if needed.marker and not needed.marker.evaluate():
            return True
        return needed.specifier.contains(importlib.metadata.version(needed.name), prereleases=True)
    except (importlib.metadata.PackageNotFoundError, ValueError):
        return False
