"""Once a commit is installed, have its environment take no code of the repository from anywhere else."""

import functools
import os
import shutil
from pathlib import Path
from typing import Any

from asv.environment import Environment

from .. import git
from ..toolchain import cupy_headers, redirect, strays


@functools.cache
def _tracked(tree: Path) -> bytes:
    return os.fsencode(git.ask(tree, "ls-files", "-z", "--recurse-submodules") or "")


def _hooks(env: Any) -> list[Path]:
    folders = Path(env._path).glob("lib/python*/site-packages")
    return [each / f"{redirect.NAME}.pth" for each in folders]


def _is_the_working_tree(tree: Path, commit: str) -> bool:
    if git.ask(tree, "rev-parse", "HEAD") != commit:
        return False
    sources = (f"*{each}" for each in (*strays.SOURCES, *strays.SCRIPTS))
    return git.ask(tree, "diff", "--quiet", "HEAD", "--", *sources) is not None


@functools.cache
def apply() -> None:
    stock = Environment.install_project

    def install_project(env: Any, conf: Any, repo: Any, commit: str) -> None:
        for hook in _hooks(env):  # A build command may be a script of the working tree, and is meant to be.
            hook.unlink(missing_ok=True)
        stock(env, conf, repo, commit)
        folders = tuple(map(os.path.realpath, (repo._path, conf.benchmark_dir, env._build_root)))
        # A comparison guards both sides, since a case that failed on the base alone would count as new.
        is_guarded = hasattr(conf, "lane") or not _is_the_working_tree(Path(folders[0]), commit)
        arguments = (*folders, commit, str(Path(__file__).resolve().parents[1]) if is_guarded else None)
        for hook in _hooks(env):
            for source in map(Path, (redirect.__file__, strays.__file__, cupy_headers.__file__)):
                shutil.copyfile(source, hook.with_name(f"{redirect.PREFIX}{source.name}"))
            hook.with_suffix(".tracked").write_bytes(_tracked(Path(folders[0])))
            hook.write_text(f"import {redirect.NAME} as hook; hook.begin{arguments!a}\n")

    Environment.install_project = install_project
