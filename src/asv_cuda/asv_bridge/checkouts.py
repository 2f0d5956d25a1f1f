"""Install commits side by side, and find the suite that each one keeps.

asv is imported only where it is used, so that a comparison of programs does not wait for it.
"""

import copy
import functools
import importlib.metadata
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from .. import git
from ..subjects.recipe import Recipe
from ..workspace.workspace import Workspace
from . import configuration
from .interpreter import Interpreter
from .settings import read_settings

_NAMES = "asv.conf.json", "asv.conf.jsonc"
_COMMANDS = {"build_command": None, "install_command": None, "uninstall_command": None, "repo_subdir": ""}
_USED = *_COMMANDS, "benchmark_dir", "gate_all"


class Committed(NamedTuple):
    """What a commit's own configuration says."""

    suite: PurePath
    """From the repository's root."""
    commands: dict[str, Any] | None
    """How it is built and installed, if that differs from the working tree's."""
    settings: configuration.GateSettings | None = None


@dataclass(frozen=True)
class Checkout:
    workspace: Workspace
    _env: Any

    def interpreter(self, suite: Path, name: Path | None = None) -> Interpreter:
        return Interpreter.of(self._env, self.workspace, suite, name)

    def packages(self) -> dict[str, str]:
        """The version of each package that pip has put beside the commit, which has a direct URL instead."""
        folders = map(str, Path(self._env._path).glob("lib/python*/site-packages"))
        found = importlib.metadata.distributions(path=list(folders))
        return {
            each.name: each.version
            for each in found
            if not each.read_text("direct_url.json") and each.name != "pip"
        }


class Project:
    """A configuration, its repository, and one of its environments."""

    def __init__(self, conf: Any, env_spec: Sequence[str] | None = None, place: int = 0) -> None:
        from asv.repo import get_repo

        self._conf, self._env_spec, self._place = conf, env_spec, place
        with configuration.as_problems("asv.conf.json cannot be used"):
            self._repo = get_repo(conf)
            self._repo.pull()
            self.environment_count = len(self._environments(conf))
        self.repository = Path(self._repo._path).resolve()
        self.configuration = configuration.path_of(conf)
        self.settings = configuration.GateSettings.of(vars(conf))
        self.suite = Path(conf.benchmark_dir).resolve()
        """The working tree's."""
        self.keeps_suite = self.suite.is_relative_to(self.repository)
        """False where the benchmarks have a repository of their own."""

    @functools.cached_property
    def environment(self) -> str:
        """Its name. The environment is made to find that out."""
        with configuration.as_problems("asv.conf.json cannot be used"):
            return self._environments(self._conf)[self._place].name

    def has_suite(self, commits: Sequence[str]) -> bool:
        """Whether the working tree has benchmarks, or any of the commits."""
        own = (f"{commit}:{self.committed(commit).suite / '__init__.py'}" for commit in commits)
        return configuration.names_a_suite(self.suite) or (
            self.keeps_suite and any(git.ask(self.repository, "rev-parse", "--verify", name) for name in own)
        )

    def install(self, commit: str, lane: int, commands: dict[str, Any] | None = None) -> Checkout:
        """Commits that must be installed at the same time need a lane each."""
        from . import workspaces

        conf = copy.copy(self._conf)
        vars(conf).update(commands or {}, lane=lane)
        with configuration.as_problems(f"Commit {commit[:8]} cannot be installed"):
            env = self._environments(conf)[self._place]
            env.create()
            env._set_installed_commit_hash(None)  # A verdict must not rest on what an earlier command left.
            env.install_project(conf, self._repo, commit)
        return Checkout(workspaces.workspace_of(env), env)

    def committed(self, commit: str) -> Committed:
        """A commit with no configuration is taken to be laid out as the working tree is."""
        if not (found := self._read(commit, _USED)):
            return Committed(PurePath(os.path.relpath(self.suite, self.repository)), None)
        path, settings = found
        suite = PurePath(os.path.normpath(path.parent / settings.get("benchmark_dir", "benchmarks")))
        commands = {key: settings.get(key, default) for key, default in _COMMANDS.items()}
        is_usable = settings.get("environment_type") == self._conf.environment_type
        differs = any(getattr(self._conf, key) != value for key, value in commands.items())
        return Committed(
            suite, commands if is_usable and differs else None, configuration.GateSettings.of(settings)
        )

    def recipe(self, commit: str | None = None) -> Recipe | None:
        """The "program" of a commit's own configuration, or of the working tree's."""
        if commit is None:
            return Recipe.saved_in(vars(self._conf))
        return Recipe.saved_in(found[1]) if (found := self._read(commit, ())) else None

    def _read(self, commit: str, checked: Sequence[str]) -> tuple[PurePath, dict[str, Any]] | None:
        if not (path := self._configuration_in(commit)):
            return None
        text = git.ask(self.repository, "show", f"{commit}:{path}") or ""
        return path, read_settings(text.encode(), f"{path} of commit {commit[:8]}", only=checked)

    def _environments(self, conf: Any) -> list[Any]:
        from asv import environment, util

        found = list(environment.get_environments(conf, self._env_spec))
        if not found or not all(each.can_install_project() for each in found):
            raise util.UserError(
                'no environment can install a commit. Set "environment_type": "cuda" and '
                '"plugins": [".asv_cuda.plugin"]. `asv-cuda init` lists what else to change.'
            )
        return found

    def _configuration_in(self, commit: str) -> PurePath | None:
        """The file that is in use, or else the one that has since moved away."""
        listed = git.ask(self.repository, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit) or ""
        own = os.path.relpath(self.configuration, self.repository)
        if own in (names := listed.split("\0")):
            return PurePath(own)
        gone = [n for n in names if n.rpartition("/")[2] in _NAMES and not (self.repository / n).exists()]
        return PurePath(gone[0]) if len(gone) == 1 else None
