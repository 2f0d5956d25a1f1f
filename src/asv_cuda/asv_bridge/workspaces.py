"""Make each of asv's environments a workspace: its checkout, its build, and the processes that asv starts."""

import contextlib
import functools
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from asv import runner, util
from asv.environment import Environment
from asv.plugins.git import Git

from .. import processes
from ..workspace import copies, python
from ..workspace.audit import Audit
from ..workspace.checkout import check_out
from ..workspace.inputs import Inputs
from ..workspace.record import Access, Record
from ..workspace.view import View
from ..workspace.workspace import COMPILE_CACHES, Run, Workspace

_supervising: list[tuple[Workspace, Run, list[Record]]] = []


def workspace_of(env: Any) -> Workspace:
    """For the benchmarks of the commit that is installed there."""
    if not (env.can_install_project() and Path(env._build_root, ".git").exists()):
        here, key = Path.cwd(), uuid.uuid4().hex
        return Workspace(here, Path(env._path), lambda usual: python.importing(usual, {}, here, cupy_key=key))
    workspace, commit = _isolated(env, env.installed_commit_hash), env.installed_commit_hash
    root, state = workspace.root, workspace.state
    assert workspace.audit
    if built := Inputs.load(_inputs_of(env, commit)):
        workspace.audit.outputs.of_build = built.outputs
    own = {path.stem for folder in python.site_packages(state) for path in folder.iterdir()}
    names = own | workspace.audit.installed.modules
    packages = {name: folder for name, folder in python.packages_in(root, names).items() if name in names}
    # CuPy's own kernels take seconds to compile, so its cache is shared, and keyed by side where it must be.
    caches = {
        name: str(workspace.compiled_by(commit) / name) for name in COMPILE_CACHES if "CUPY" not in name
    }
    key = uuid.uuid4().hex
    workspace.environ = lambda usual: python.importing(
        {**usual, **caches}, packages, root, tree=env._tree, environment=state, cupy_key=key
    )
    return workspace


def is_built(env: Any, commit: str) -> bool:
    """Whether nothing that its build read has changed."""
    return bool(Inputs.if_current(_inputs_of(env, commit)))


@contextlib.contextmanager
def supervising(workspace: Workspace, purpose: Run, records: list[Record]) -> Iterator[None]:
    """Have the workspace start what asv starts meanwhile. Their records are added to `records`."""
    _supervising.append((workspace, purpose, records))
    try:
        yield
    finally:
        _supervising.pop()


def _isolated(env: Any, commit: str, fixed: tuple[Path, ...] = ()) -> Workspace:
    root, state = Path(env._build_root).resolve(), Path(env._path).resolve()
    view = View(env._tree, root, state / "view", fixed) if env._tree else None
    borrowed = python.import_paths(sys.path) if env.tool_name == "cuda" else ()
    installed = copies.installed(
        copies.names_of(root), env._tree or root, borrowed, copies.companions_of(root)
    )
    return Workspace(root, state, dict, view, Audit(root, commit, state, view, installed))


def _inputs_of(env: Any, commit: str) -> Path:
    return Path(env._path, "inputs", commit)


def _build(env: Any, commands: Any, accesses: list[Access], run: Any) -> None:
    """A file that a command names by {conf_dir} is the commit's own, or the user's if the commit lacks it."""
    variables = env._global_env_vars
    folder, listed = variables["ASV_CONF_DIR"], [commands] if isinstance(commands, str) else commands
    named = (Path(folder + name) for text in listed for name in re.findall(r"{conf_dir}(/[^\s'\"]+)", text))
    workspace = _isolated(env, variables["ASV_COMMIT"], tuple(filter(Path.is_file, named)))
    records: list[Record] = []
    if workspace.view:
        workspace.view.refresh()
        variables["ASV_CONF_DIR"] = workspace.view.path_to(os.path.realpath(folder))
    try:
        with supervising(workspace, Run.BUILD, records):
            run()
    finally:
        variables["ASV_CONF_DIR"] = folder
        for record in records:
            accesses += workspace.check("A build command of asv.conf.json", record, is_build=True)
    if workspace.view:
        workspace.view.collect()


@functools.cache
def apply() -> None:
    install, run_commands = Environment.install_project, Environment._interpolate_and_run_commands
    check_output = util.check_output

    def install_project(env: Any, conf: Any, repo: Any, commit: str) -> None:
        if env.installed_commit_hash == commit or not isinstance(repo, Git):
            return install(env, conf, repo, commit)
        if not is_built(env, commit):
            env._cache._remove_cache_dir(commit)
        is_cached, env._accesses = env._cache.get_cache_dir(commit), []
        kept = Workspace(Path(env._build_root), Path(env._path).resolve())
        for folder in set(kept.compiled_by(commit).parent.glob("*")) - {kept.compiled_by(commit)}:
            shutil.rmtree(folder)
        for path in _inputs_of(env, commit).parent.glob("*"):
            if not env._cache.get_cache_dir(path.name):
                path.unlink()
        python.add_startup(Path(env._path))
        try:
            install(env, conf, repo, commit)
            if not is_cached:
                commands = str(env._get_install_checksum())
                Inputs.of(commands, env._accesses, kept.state, env._tree).save(_inputs_of(env, commit))
        finally:
            del env._accesses
        return None

    def run_in_workspace(env: Any, commands: Any, *arguments: Any, **options: Any) -> None:
        run = functools.partial(run_commands, env, commands, *arguments, **options)
        if hasattr(env, "_accesses"):
            _build(env, commands, env._accesses, run)
        else:
            run()

    def start(command: Any, *arguments: Any, **options: Any) -> Any:
        """No process that a benchmark or a build starts may outlive it."""
        if _supervising:
            workspace, purpose, records = _supervising[-1]
            environ: Mapping[str, str] = options.get("env") or os.environ
            supervised, options["env"], record = workspace.supervise(command, environ, purpose)
            records += [record] if record else []
        elif isinstance(command, list) and command[1:2] == [runner.BENCHMARK_RUN_SCRIPT]:
            supervised = processes.supervised(command)
        else:
            return check_output(command, *arguments, **options)
        try:
            return check_output(supervised, *arguments, **options)
        except util.ProcessError as error:
            error.args = command
            raise

    Environment.install_project, Environment._interpolate_and_run_commands = install_project, run_in_workspace
    Git.checkout = lambda repo, path, commit: check_out(Path(repo._path), commit, Path(path))
    util.check_output = start
