"""Guess the options that would measure a repository, from its Makefile, CMake file or package."""

import re
import shlex
from pathlib import Path

from .. import git
from ..subjects.recipe import JIT, Recipe
from .project import Project

_CUDA_FILES = "*.cu", "*.cuh"
_PYTHON_KERNELS = (
    r"^\s*(import|from) +(triton|cupy|warp|numba\.cuda|numba import cuda)\b|torch\.(cuda|compile)"
)
_RULE = re.compile(r"^([\w./+-]+) *:(?!=)(.*(?:\n\t.*)*)", re.MULTILINE)
_CMAKE = "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build --parallel 8"
_MOST_TARGETS = 3


def has_gpu_code(project: Project) -> bool:
    """Tracked or not."""
    in_python = git.ask(project.root, "grep", "--untracked", "-l", "-E", _PYTHON_KERNELS, "--", "*.py")
    return bool(in_python or _has_cuda_files(project))


def command_lines(project: Project) -> list[str]:
    return [f"asv-cuda init {_options(each)}" for each in _recipes(project)]


def _recipes(project: Project) -> list[Recipe]:
    found = [
        Recipe(f"make {target}", () if "." in Path(target).name else (f"./{target}",), binaries=(target,))
        for target, rule in _RULE.findall(_text(project.root, "GNUmakefile", "makefile", "Makefile"))
        if re.search(r"\bnvcc\b", rule, re.IGNORECASE)
        and not target.startswith(".")
        and not target.endswith(".o")
    ][:_MOST_TARGETS]
    if cmake := _text(project.root, "CMakeLists.txt"):
        has_tests = re.search(r"enable_testing|add_test|CTest", cmake)
        found.append(
            Recipe(_CMAKE, ("ctest --test-dir build",) if has_tests else (), binaries=("build/**/*.cu.o",))
        )
    if project.build_requires is not None:
        tests = next((name for name in ("tests", "test") if (project.root / name).is_dir()), "")
        run = (f"python -m pytest {tests}".strip(),)
        if _has_cuda_files(project):
            found.append(
                Recipe("pip install --no-build-isolation --no-deps -e .", run, binaries=("**/*.so",))
            )
        else:
            found.append(Recipe(run=run, binaries=(JIT,)))
    return found or [Recipe("YOUR BUILD", ("./YOUR_PROGRAM",), binaries=("YOUR_PROGRAM",))]


def _has_cuda_files(project: Project) -> bool:
    return bool(
        git.ask(project.root, "ls-files", "--cached", "--others", "--exclude-standard", "--", *_CUDA_FILES)
    )


def _text(root: Path, *names: str) -> str:
    return next(((root / name).read_text(errors="replace") for name in names if (root / name).is_file()), "")


def _options(recipe: Recipe) -> str:
    listed = {name: [value] if isinstance(value, str) else value for name, value in recipe.settings().items()}
    return " ".join(f"--{name} {shlex.quote(each)}" for name, values in listed.items() for each in values)
