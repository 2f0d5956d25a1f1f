"""Refuse a benchmark that reads, loads or runs the working tree's code by its path.

Unlike an import, such a call cannot be led to the commit's copy: a compiler may be given the same path next.
A copy of this file runs beside that of redirect.py, in the processes that run benchmarks. So it suits old
Pythons too. It wraps a few functions, since an audit hook would slow many calls that are being timed.
"""

from __future__ import annotations

import builtins
import ctypes
import functools
import io
import os
import shlex
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from types import ModuleType

    from .redirect import Redirect

SOURCES = ".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".inl", ".ptx", ".cubin", ".fatbin"
SCRIPTS = ".py", ".sh"
_TOOL_FOLDERS = "CACHE", "TMPDIR", "TORCH_EXTENSIONS_DIR", "CUDA_HOME", "CUDA_PATH"
"""The variables that name them have one of these in their names."""


class _Checked:
    """A function with a check before it. Like a built-in one, it binds to nothing and pickles by name."""

    def __init__(self, module: ModuleType, name: str, check: Callable[..., None]) -> None:
        self._stock, self._name, self._check = getattr(module, name), name, check
        functools.update_wrapper(self, self._stock)
        self.__module__ = module.__name__

    def __reduce__(self) -> str:
        return self._name

    def __call__(self, *args: Any, **options: Any) -> Any:
        self._check(*args, **options)
        return self._stock(*args, **options)


class _Guard:
    def __init__(self, redirect: Redirect, instrument: str) -> None:
        self._redirect, self._instrument = redirect, instrument

    def reading(self, file: object, *_: object, **__: object) -> None:
        path = os.fsdecode(file) if isinstance(file, (str, os.PathLike)) else ""
        if path.endswith(SOURCES):
            self._refuse(path, self._redirect.stray(path))

    def loading(self, name: Any) -> None:
        path = os.fsdecode(name or "")
        if "/" in path:
            self._refuse(path, self._binary(path))

    def running(self, command: Any, cwd: Any = None, *, is_line: bool = True) -> None:
        is_one = isinstance(command, (str, bytes, os.PathLike))
        words = [os.fsdecode(each) for each in ([command] if is_one else command)]
        words = _split(" ".join(words)) if is_line else words
        for last, word in zip(["", *words], words):  # noqa: B905
            is_joined = word.startswith("-I") and word != "-I"
            path = os.path.join(os.fsdecode(cwd or "."), word[2:] if is_joined else word)
            if word.endswith(SCRIPTS):
                self._refuse(path, self._redirect.stray(path, is_script=True))
            elif is_joined or last == "-I" or word.endswith(SOURCES):
                self._refuse(path, self._redirect.stray(path))
            else:
                self._refuse(path, self._binary(path))

    def _binary(self, path: str) -> str | None:
        """Its name in the repository, if it is a program or a library that may have been built there."""
        name = self._redirect.name_of(path) if os.path.isfile(path) else None
        if not name:
            return None
        folders = list(Path(os.path.abspath(path)).parents)[: name.count("/")]
        if name.startswith(".") or any(map(_holds_tools, folders)):
            return None
        with Path(path).open("rb") as file:
            return name if file.read(4) == b"\x7fELF" else None

    def _refuse(self, path: str, name: str | None) -> None:
        if name and not os.path.realpath(path).startswith(f"{self._instrument}/"):
            raise SystemExit(  # Which no `except Exception` can hide.
                f"{os.path.normpath(path)} is the same for every commit, so no change to it would be seen. "
                f'Name it as asv_cuda.committed("{name}"). If it is built, have "build_command" in '
                "asv.conf.json build it. If it must stay the same, move it into the benchmarks' folder."
            )


def _holds_tools(folder: Path) -> bool:
    """Whether it holds an environment, a toolkit or a cache."""
    named = (Path(value) for key, value in os.environ.items() if any(each in key for each in _TOOL_FOLDERS))
    return folder in named or any((folder / sign).exists() for sign in ("pyvenv.cfg", "conda-meta"))


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:  # The shell knows more kinds of quoting.
        return line.split()


def begin(redirect: Redirect, instrument: str) -> None:
    """`instrument` is the folder of asv-cuda itself, which is the same for every commit on purpose."""
    guard = _Guard(redirect, instrument)
    for module, name, check in (
        (builtins, "open", guard.reading),
        (io, "open", guard.reading),
        (os, "system", guard.running),
    ):
        setattr(module, name, _Checked(module, name, check))
    stock_load, stock_start = ctypes.CDLL.__init__, subprocess.Popen.__init__

    @functools.wraps(stock_load)
    def load(library: Any, name: Any, *more: Any, **options: Any) -> None:
        guard.loading(name)
        stock_load(library, name, *more, **options)

    @functools.wraps(stock_start)
    def start(process: Any, args: Any, *more: Any, **options: Any) -> None:
        args = list(args) if isinstance(args, Iterator) else args  # It can be read only once.
        guard.running(args, options.get("cwd"), is_line=options.get("shell", False))
        stock_start(process, args, *more, **options)

    ctypes.CDLL.__init__, subprocess.Popen.__init__ = load, start  # type: ignore[method-assign,assignment]
