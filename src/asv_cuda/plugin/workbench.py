"""asv's configuration, environment and checkouts, for a caller that orders the rounds itself."""

import json
import os
import tempfile
from pathlib import Path
from typing import Any

from asv import environment, runner, util
from asv.repo import get_repo

from ..rounds.cases import Benchmark
from . import settings, spawner


class Workbench:
    """The first environment of the asv.conf.json in the working directory."""

    def __init__(self) -> None:
        self._conf = settings.load()
        with settings.as_problems("asv.conf.json cannot be used"):
            self._repo = get_repo(self._conf)
            self._env: Any = next(environment.get_environments(self._conf, None), None)
            if self._env is None or not self._env.can_install_project():
                raise util.UserError('no environment can install a commit. Set "environment_type": "cuda".')
            self._env.create()
        self.repository = Path(self._repo._path)
        self.environment: str = self._env.name
        self.interpreter = spawner.interpreter(self._env, str(Path(self._conf.benchmark_dir).resolve()))

    def install(self, commit: str) -> None:
        with settings.as_problems(f"Commit {commit[:8]} cannot be installed"):
            self._env.install_project(self._conf, self._repo, commit)

    def declared(self, commit: str) -> list[Benchmark]:
        """The benchmarks as that commit's own suite declares them, under its own instrument if it has one."""
        self.install(commit)
        with (
            settings.as_problems(f"The suite of {commit[:8]} cannot be read"),
            tempfile.TemporaryDirectory() as scratch,
        ):
            self._env.checkout_project(self._repo, commit)
            tree, listing = Path(self._env._build_root), Path(scratch, "listing")
            suite = tree / os.path.relpath(self.interpreter.suite, self.repository.resolve())
            if not suite.is_dir():
                return []
            own = {"ASV_PYTHONPATH": str(tree / "src")} if (tree / "src/asv_cuda").is_dir() else {}
            command = [runner.BENCHMARK_RUN_SCRIPT, "discover", str(suite), str(listing)]
            environ = {**os.environ, **self._env.env_vars, **own}
            self._env.run(command, cwd=scratch, env=environ, dots=False, display_error=False, timeout=120)
            return json.loads(listing.read_text())
