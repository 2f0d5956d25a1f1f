"""The scripts and the single tests that would run a Python project's GPU code."""

import ast
import contextlib
import functools
import importlib.machinery
import re
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from ...subjects.recipe import JIT, Recipe
from ...workspace.python import host
from . import pytest_cases
from .candidate import LINE_NUMBERS, OLDEST_CAPABILITY, Candidate, prominence
from .modules import Modules
from .script import Script
from .tree import Tree

_GPU_LIBRARY = re.compile(
    r"^\s*(import [\w, ]*|from +)\b(torch|triton|numba|jax|cupy|warp|pycuda|tensorflow|taichi)\b",
    re.MULTILINE,
)
_ONLY_CPU = re.compile(r"jax_platform\w*\W+cpu|CUDA_VISIBLE_DEVICES\W+= *['\"](-1)?['\"]", re.IGNORECASE)
_JIT = re.compile(r"@triton\.jit|\b(Raw|Elementwise|Reduction)Kernel\(|\bRawModule\(")
_EXTENSION = re.compile(r"\btorch\.ops\.|\b_C\b|import \w+_cuda\b|from \w+_cuda import")
_CHORE = re.compile(r"(convert|export|prepare|preprocess|download|plot|visuali[sz]e)[^/]*$")
_MOST_FILES = 60


def candidates(tree: Tree, capability: int | None) -> Iterator[Candidate]:
    if not any(_GPU_LIBRARY.search(tree.text(path)) for path in tree.matching(r"\.py$")):
        return
    modules = Modules(tree)
    install = _install(modules, capability)
    paths = [
        path
        for path in tree.matching(r"(^|/)(?!setup\.py|conftest\.py|__init__\.py)[^/]+\.py$")
        if not path.startswith(modules.libraries) or _is_test(tree, path)
    ]
    paths.sort(key=lambda path: prominence(tree, path), reverse=True)
    # Reading is slow, so a large repository has only its most prominent tests and scripts read.
    for is_test in (False, True):
        alike = (path for path in paths if _is_test(tree, path) == is_test and _may_use_gpu(modules, path))
        for path, _ in zip(alike, range(_MOST_FILES), strict=False):
            found = pytest_cases.candidates(modules, path) if is_test else _script(modules, path)
            with contextlib.suppress(RecursionError):  # As in a generated file's long expressions.
                if best := max(found, key=lambda candidate: candidate.rank, default=None):
                    yield _completed(best, modules, path, install)


def _is_test(tree: Tree, path: str) -> bool:
    is_named = re.search(r"(^|/)test_[^/]*$|_test\.py$", path)
    return bool(is_named and re.search(r"^\s*def test", tree.text(path), re.MULTILINE))


def _may_use_gpu(modules: Modules, path: str) -> bool:
    """It must reach a GPU library, and the repository's own library if there is one."""
    tree, reached = modules.tree, modules.closure(path, 2)
    settings = [path, *(str(folder / "conftest.py") for folder in PurePosixPath(path).parents)]
    if any(_ONLY_CPU.search(tree.text(file)) for file in settings):
        return False
    if modules.libraries and not any(file.startswith(modules.libraries) for file in reached):
        return False
    return any(_GPU_LIBRARY.search(tree.text(file)) for file in reached)


def _script(modules: Modules, path: str) -> Iterator[Candidate]:
    if _CHORE.search(path) or not any(map(_does_work, modules.syntax(path).body)):
        return
    script, folder, imports = Script(modules, path), PurePosixPath(path).parent, modules.imports(path)
    words, start = ["python", path], ""
    helpers = {
        name: file for name, file in imports.items() if file and not file.startswith(modules.libraries)
    }
    if any(name.startswith(".") for name in imports):
        words = ["python", "-m", path.removesuffix(".py").replace("/", ".")]
    elif not all(file.startswith(str(folder / name.partition(".")[0])) for name, file in helpers.items()):
        start = "PYTHONPATH=. "
    found = script.candidate(start + shlex.join([*words, *" ".join(script.options.values()).split()]))
    found.score += 1 + any(re.search(r"time|synchronize|block_until_ready", call) for call in script.calls)
    if not re.search(r"bench|perf|speed|example|demo|sample|train|main|run|test|infer", path, re.IGNORECASE):
        found.score -= 4
    if script.uses_gpu:
        yield found


def _does_work(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Call(function)):
            return not re.search(r"config|sys\.|seed|warn|log", ast.unparse(function))
        case ast.If(condition):
            return "__name__" in ast.unparse(condition)
    return isinstance(statement, ast.For | ast.While | ast.With)


def _completed(found: Candidate, modules: Modules, path: str, install: Recipe) -> Candidate:
    tree, near = modules.tree, modules.closure(path, 1)
    # Only what it imports directly is sure to be compiled, and `jit` fails if nothing is.
    has_jit = any(_JIT.search(tree.text(file)) for file in near)
    has_kernels = has_jit or any(
        _JIT.search(tree.text(file)) or _EXTENSION.search(tree.text(file))
        for file in modules.closure(path, 2)
    )
    found.score += prominence(tree, path) + has_kernels + has_jit + 2 * (len(near) > 1)
    if lacking := _lacking(modules, path):
        found.doubt(f"imports {', '.join(lacking)}, which the `python` on your PATH lacks", 2 * len(lacking))
    found.recipe = Recipe(
        install.build, found.recipe.run, binaries=install.binaries + ((JIT,) if has_jit else ())
    )
    return found


def _lacking(modules: Modules, path: str) -> list[str]:
    """What it and its helpers import, and neither the project's Python nor its build provides."""
    helpers = (file for file in modules.closure(path, 1) if not file.startswith(modules.libraries))
    imports = (entry for file in helpers for entry in modules.imports(file).items())
    needed = {name.partition(".")[0] for name, file in imports if not file}
    needed |= {"pytest"} if _is_test(modules.tree, path) else set()
    needed -= {"", *re.findall(r"Extension\(\s*(?:name *= *)?['\"](\w+)", modules.tree.text("setup.py"))}
    return sorted(name for name in needed if not _is_installed(name))


def _install(modules: Modules, capability: int | None) -> Recipe:
    """A checkout's packages are imported as they are, unless they are compiled or read their own metadata."""
    tree = modules.tree
    described = tree.text("setup.py") + tree.text("pyproject.toml")
    pip = "uv pip" if shutil.which("uv") and not _is_installed("pip") else "pip"
    if tree.has_cuda and re.search(r"Extension\(|scikit.build|meson", described):
        major, minor = divmod(capability or OLDEST_CAPABILITY, 10)
        variables = [f'NVCC_APPEND_FLAGS="{LINE_NUMBERS}"']
        variables += [f"TORCH_CUDA_ARCH_LIST={major}.{minor}+PTX"] if "torch" in described else []
        variables += ["FORCE_CUDA=1"] if "FORCE_CUDA" in described else []
        return Recipe(
            f"{' '.join(variables)} {pip} install --no-build-isolation --no-deps -e .", binaries=("**/*.so",)
        )
    for folder in modules.libraries if described else ():
        start = f"{folder}__init__.py"
        is_generated = any(
            module.endswith("version") and not own for module, own in modules.imports(start).items()
        )
        if is_generated or re.search(r"^__version__ *=.*version\(", tree.text(start), re.MULTILINE):
            return Recipe(f"{pip} install --no-deps -e .")
    return Recipe()


@functools.cache
def _is_installed(name: str) -> bool:
    """For the Python on the PATH, which is the project's. Nothing is imported."""
    return name in sys.stdlib_module_names or bool(
        importlib.machinery.PathFinder.find_spec(name, host().paths)
    )
