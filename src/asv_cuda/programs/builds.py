"""Build a commit once, in the cache, and keep other commands out of it while it is in use."""

import contextlib
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from filelock import Timeout

from .. import git
from ..errors import Problem, ProgramFailure
from ..machine import gpus
from ..toolchain import cache, trimming
from . import checkout, python
from .recipe import Recipe
from .workplace import Workplace

_DEADLINE = 2 * 3600
_COMPILERS = "nvcc", "cc", "c++", "gcc", "g++", "clang++", "ld", "cmake", "python", "python3"
_VARIABLES = re.compile(
    r"CC|CXX|\w*FLAGS|\w*PATH|NVCC_\w+|CMAKE_\w+|TORCH_CUDA_ARCH_LIST|CUDA(CXX|ARCHS|HOSTCXX|_HOME|_ROOT)"
)
_VOLATILE = "PATH", "PWD", "OLDPWD", "SHLVL", "_", "TMPDIR", "GITHUB_PATH", "GITHUB_ACTION_PATH"
_BUILD_FILES = "*[Mm]akefile", "*.mk", "*CMakeLists.txt", "*.cmake", "*setup.py", "*build*.sh", "*build*.py"


@contextlib.contextmanager
def built(repository: Path, commit: str, recipe: Recipe) -> Iterator[Workplace]:
    """Raises `ProgramFailure` if the build fails."""
    commit = git.do(repository, "rev-parse", commit)
    files = git.do(repository, "ls-tree", "-r", "-z", "--name-only", "--full-tree", commit).split("\0")
    uses_python = any(each.endswith((".py", "pyproject.toml")) for each in files)
    with _claimed(_key(repository, commit, recipe.build or "", uses_python)) as folder:
        place = Workplace(folder / "source" / repository.name, folder, repository.resolve())
        try:
            if not (folder / "built").exists():
                trimming.trim()
                _build(repository, commit, recipe, place, uses_python)
            yield place
        finally:
            trimming.note_use(folder)


@contextlib.contextmanager
def working_tree(recipe: Recipe) -> Iterator[Workplace]:
    """With no build, the working directory itself. With one, a checkout of its tracked files as they are."""
    if recipe.build:
        repository = git.root()
        with built(repository, git.do(repository, "stash", "create") or "HEAD", recipe) as place:
            yield place
    else:
        with tempfile.TemporaryDirectory(prefix="asv-cuda-") as state:
            yield Workplace(Path.cwd(), Path(state))


def _build(repository: Path, commit: str, recipe: Recipe, place: Workplace, uses_python: bool) -> None:
    trimming.empty(place.state)
    place.root.parent.mkdir(parents=True)
    checkout.check_out(repository, commit, place.root)
    if uses_python:
        python.create_environment(place.environment)
    if recipe.build:
        log = place.state / "build.log"
        try:
            place.run(recipe.build, max(_DEADLINE, recipe.timeout or 0), log=log)
        except ProgramFailure as failure:
            raise ProgramFailure(f"{failure}\nAll that it printed is in {log}.") from None
    (place.state / "built").touch()


def _key(repository: Path, commit: str, command: str, uses_python: bool) -> str:
    """All that is known to shape a build, so that an old one of the base is never set against a new one."""
    names = sorted(os.environ.keys() - _VOLATILE)
    words = [option for name in names for option in ("-e", name)]
    mentioned = git.ask(repository, "grep", "-h", "-o", "-w", "-F", *words, commit, "--", *_BUILD_FILES) or ""
    named = set(re.findall(r"\w+", f"{mentioned} {command}"))
    variables = {name: os.environ[name] for name in names if name in named or _VARIABLES.fullmatch(name)}
    compilers = [cache.stamp(Path(path).resolve()) for path in map(shutil.which, _COMPILERS) if path]
    capabilities = []
    with contextlib.suppress(Problem):  # A build may ask the GPU for its architecture.
        capabilities = [each.capability for each in gpus.visible()]
    tree = git.do(repository, "rev-parse", f"{commit}^{{tree}}")
    packages = uses_python and sorted(each.name for each in python.distributions_of_host())
    return cache.key(str(repository), tree, command, variables, compilers, capabilities, packages)


@contextlib.contextmanager
def _claimed(key: str) -> Iterator[Path]:
    """The first copy of that build which no other command is using."""
    for number in itertools.count():
        folder = (cache.folder() / trimming.BUILDS).resolve() / f"{key}-{number}"
        if not trimming.is_free(folder):
            continue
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
