"""Give a program's subject a workspace. A commit is built once, in the cache, and held while it is in use."""

import contextlib
import itertools
import os
import re
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from filelock import Timeout

from .. import git, processes
from ..errors import ForeignCode, Problem, ProgramFailure
from ..machine import gpus, identity
from ..subjects import snapshot
from ..subjects.recipe import Recipe
from ..subjects.subject import Subject
from ..toolchain import cache, trimming
from . import checkout, copies, inputs, local_environments, python
from .audit import Audit
from .inputs import Inputs
from .python import Python
from .view import View
from .workspace import Run, Workspace

_DEADLINE, _DAY = 2 * 3600, 24 * 3600
_UVS_ENVIRONMENT = "UV_PROJECT_ENVIRONMENT"


def as_it_is(recipe: Recipe) -> Subject:
    """With no build, the working directory itself. With one, a checkout of the working tree."""
    return replace(snapshot.working_tree(git.root()) if recipe.build else Subject(""), recipe=recipe)


@contextlib.contextmanager
def built(subject: Subject, *, anew: bool = False) -> Iterator[Workspace]:
    """Raises `ProgramFailure` if the build fails. With `anew`, no earlier build is reused."""
    build = subject.recipe.build if subject.recipe else None
    deadline = max(_DEADLINE, (subject.recipe and subject.recipe.timeout) or 0)
    repository, commit = subject.repository, subject.commit
    if not (repository and commit):
        with tempfile.TemporaryDirectory(prefix="asv-cuda-") as scratch:
            workspace = Workspace(Path.cwd(), Path(scratch))
            if build:
                workspace.run(build, deadline)
            yield workspace
        return
    files = git.paths(repository, "ls-tree", "-r", "--name-only", "--full-tree", commit)
    has_python = any(name.endswith((".py", "pyproject.toml")) for name in files) or "pip " in (build or "")
    local = local_environments.find(repository)
    pythons = [python.host(), *local.values()] if has_python or local else []
    is_at_one_path = bool(build) and _has_sccache(build or "") and processes.can_mount()
    key = cache.key(str(repository), commit, build, pythons, is_at_one_path, _machine())
    with _claimed(key) as state:
        try:
            root = state / "source" / repository.name
            if not (read := None if anew else Inputs.if_current(state / trimming.BUILT)):
                trimming.trim()
                trimming.empty(state)
                checkout.check_out(repository, commit, root)
                if subject.is_uncommitted:
                    _age_new_files(root)
                if pythons:
                    python.create_environment(state / "python", python.host())
                local_environments.provide(
                    local_environments.used_by(build or "", local), root, state / "python"
                )
            workspace = _workspace(repository, commit, root, state, pythons)
            if workspace.view and is_at_one_path:
                workspace.view.alias = state.parent / "mount-point" / repository.name
                workspace.view.alias.mkdir(parents=True, exist_ok=True)
            if not read:
                read = _build(workspace, build, deadline)
                local_environments.provide(local, root, state / "python")
                read.save(state / trimming.BUILT)
            assert workspace.audit
            workspace.audit.outputs.of_build = read.outputs
            yield workspace
        except ForeignCode:  # Its cure may be in git's settings, which no record shows.
            (state / trimming.BUILT).unlink(missing_ok=True)
            raise
        finally:
            trimming.note_use(state)


def _workspace(
    repository: Path, commit: str, root: Path, state: Path, pythons: Sequence[Python]
) -> Workspace:
    environment = state / "python"
    installed = copies.Installed()
    if pythons:
        borrowed = tuple(dict.fromkeys(path for lender in pythons for path in lender.paths))
        installed = copies.installed(copies.names_of(root), repository, borrowed, copies.companions_of(root))

    def environ(usual: Mapping[str, str]) -> Mapping[str, str]:
        if not pythons:
            return usual
        packages, active = python.packages_in(root, installed.modules), python.activated(environment, usual)
        if "VIRTUAL_ENV" not in usual and (root / local_environments.USUAL).exists():
            del active["VIRTUAL_ENV"]  # uv then takes the checkout's, as it takes the working tree's.
        if active.get(_UVS_ENVIRONMENT, "").startswith("/"):  # uv would install each commit into the user's.
            active[_UVS_ENVIRONMENT] = str(environment)
        return python.importing(
            active, packages, root, tree=repository, environment=environment, adds_environment=True
        )

    view = View(repository, root, state / "view") if (repository / ".git").exists() else None
    return Workspace(root, state, environ, view, Audit(root, commit, state, view, installed))


def _build(workspace: Workspace, command: str | None, deadline: float) -> Inputs:
    log = workspace.state / "build.log"
    try:
        return workspace.inputs(
            command or "", workspace.run(command, deadline, Run.BUILD, log=log) if command else []
        )
    except ProgramFailure as failure:
        raise ProgramFailure(f"{failure}\nAll that it printed is in {log}.") from None


def _has_sccache(build: str) -> bool:
    """It tells nvcc's steps apart by their absolute paths. Other builds keep a path that Docker can mount."""
    is_named = any("sccache" in text for text in (build, *os.environ.values()))
    return (is_named or bool(shutil.which("sccache"))) and not re.search(r"docker|podman", build)


def _age_new_files(root: Path) -> None:
    """An untracked file may be an old output of the build, which make must not take for up to date."""
    for name in git.paths(root, "diff", "--name-only", "--no-renames", "--diff-filter=A", "HEAD^", "HEAD"):
        os.utime(root / name, (time.time() - _DAY,) * 2, follow_symlinks=False)


def _machine() -> object:
    """What a build can learn without reading a file."""
    capabilities = []
    with contextlib.suppress(Problem):
        capabilities = [gpu.capability for gpu in gpus.visible()]
    return capabilities, identity.cpu_model(), inputs.settings()


@contextlib.contextmanager
def _claimed(key: str) -> Iterator[Path]:
    """The first copy of that build which no other command is using."""
    folders = (
        (cache.folder() / trimming.BUILDS).resolve() / f"{key}-{number}" for number in itertools.count()
    )
    for folder in filter(trimming.is_free, folders):
        lock = trimming.lock_of(folder)
        try:
            lock.acquire(timeout=0)
        except Timeout:
            continue
        except OSError as error:
            raise cache.unwritable(error) from None
        try:
            yield folder
        finally:
            lock.release()
        return
