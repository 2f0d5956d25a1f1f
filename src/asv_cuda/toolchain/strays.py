"""Refuse a benchmark that reads, loads or runs the working tree's code other than by an import.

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
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from types import ModuleType

    from .redirect import Redirect

_GPU_CODE = ".ptx", ".cubin", ".fatbin"
SOURCES = (".cu", ".cuh", ".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".inl", *_GPU_CODE)
SCRIPTS = ".py", ".sh"
_SEARCH_PATHS = "PATH", "LD_LIBRARY_PATH"
_TOOL_FOLDERS = "CACHE", "TMPDIR", "TORCH_EXTENSIONS_DIR", "TRITON_HOME", "CUDA_HOME", "CUDA_PATH"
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


class _Library(ctypes.Structure):
    """The public start of `struct link_map`, an entry in the dynamic linker's list."""

    _fields_ = (
        ("address", ctypes.c_void_p),
        ("path", ctypes.c_char_p),
        ("dynamic", ctypes.c_void_p),
        ("next", ctypes.c_void_p),
    )


class _Guard:
    def __init__(self, redirect: Redirect, instrument: str) -> None:
        self._redirect, self._instrument = redirect, instrument
        self._first_library = ctypes.pythonapi._handle
        self._allowed_libraries: set[bytes] = set()
        self._searched: dict[str, dict[str, str]] = {}

    def reading(self, file: object, *_: object, **__: object) -> None:
        path = os.fsdecode(file) if isinstance(file, (str, os.PathLike)) else ""
        if path.endswith(SOURCES):
            self._refuse(path, self._source(path))

    def loading(self, name: Any) -> None:
        path = os.fsdecode(name or "")
        if "/" in path:
            self._refuse(path, self._built(path))

    def linked(self) -> None:
        """What the dynamic linker has loaded, such as through an rpath or LD_LIBRARY_PATH."""
        entry = self._first_library
        while entry:
            library = _Library.from_address(entry)
            if library.path not in self._allowed_libraries:
                path = os.fsdecode(library.path or "")
                name = self._built(path)
                if name and not _is_imported(path):  # redirect.py has judged what is imported.
                    self._refuse(path, name)
                self._allowed_libraries.add(library.path)
            entry = library.next

    def running(self, command: Any, cwd: Any = None, env: Any = None, *, is_line: bool = True) -> None:
        is_one = isinstance(command, (str, bytes, os.PathLike))
        words = [os.fsdecode(each) for each in ([command] if is_one else command)]
        words = _split(" ".join(words)) if is_line else words
        variables = {key: os.fsdecode((env or os.environ).get(key, "")) for key in _SEARCH_PATHS}
        for last, word in zip(["", *words], words):  # noqa: B905
            key, _, value = word.partition("=")
            if key in variables:
                variables[key] = value
            is_joined = word.startswith("-I") and word != "-I"
            paths = {word[2:]} if is_joined else {word, value} - {""}
            if "/" not in word and self._folders(variables["PATH"]):
                paths.add(shutil.which(word, path=variables["PATH"]) or word)
            is_included = (is_joined or last == "-I") and not word.endswith(SCRIPTS)  # Python has a -I too.
            for each in paths:
                path = os.path.join(os.fsdecode(cwd or "."), each)
                self._refuse(path, self._redirect.stray(path) if is_included else self._code(path))
        searched = variables["LD_LIBRARY_PATH"]
        for folder, name in self._folders(searched).items():
            if f"{self._redirect.own(name)}:{folder}" not in searched and any(Path(folder).glob("*.so*")):
                self._refuse(folder, name)

    def lead_search_paths(self) -> None:
        """Have the programs that a benchmark starts search the commit's folders before the working tree's."""
        for key in _SEARCH_PATHS:
            names = self._folders(os.environ.get(key, ""))
            if names:
                os.environ[key] = ":".join(
                    f"{self._redirect.own(names[each])}:{each}" if each in names else each
                    for each in os.environ[key].split(":")
                )

    def _folders(self, search_path: str) -> dict[str, str]:
        """Those that may hold the working tree's code, with their names in the repository."""
        if search_path not in self._searched:
            names = {each: self._outside_tools(each) for each in search_path.split(":") if each[:1] == "/"}
            self._searched[search_path] = {
                each: name for each, name in names.items() if name and not self._redirect.is_helper(name)
            }
        return self._searched[search_path]

    def _code(self, path: str) -> str | None:
        if path.endswith(SOURCES):
            return self._source(path)
        if path.endswith(SCRIPTS) or (self._redirect.name_of(path) and _starts_with(path, b"#!")):
            return self._redirect.stray(path, is_script=True)
        return self._built(path)

    def _source(self, path: str) -> str | None:
        return self._redirect.stray(path) or (self._built(path) if path.endswith(_GPU_CODE) else None)

    def _built(self, path: str) -> str | None:
        """Its name in the repository, if it is a program, a library or GPU code that may be built there."""
        name = self._outside_tools(path) if os.path.isfile(path) else None
        return name if name and (path.endswith(_GPU_CODE) or _starts_with(path, b"\x7fELF")) else None

    def _outside_tools(self, path: str) -> str | None:
        name = self._redirect.name_of(path)
        if not name or (name.startswith(".") and name != "."):
            return None
        whole = Path(os.path.abspath(path))
        return None if any(map(_holds_tools, [whole, *whole.parents][: name.count("/") + 1])) else name

    def _refuse(self, path: str, name: str | None) -> None:
        if name and not os.path.realpath(path).startswith(f"{self._instrument}/"):
            raise SystemExit(  # Which no `except Exception` can hide.
                f"{os.path.normpath(path)} is the same for every commit, so no change to it would be seen. "
                f'Name it as asv_cuda.committed("{name}"). If it is built, have "build_command" in '
                "asv.conf.json build it. If it must stay the same, move it into the benchmarks' folder "
                "or out of the repository."
            )

    def watch_benchmarks(self, base: Any) -> None:
        """`base` is asv_runner's module with the class of all benchmarks."""

        def checked(stock: Callable[..., Any]) -> Callable[..., Any]:
            @functools.wraps(stock)
            def run(*args: Any, **options: Any) -> Any:
                result = stock(*args, **options)
                self.linked()
                return result

            return run

        for name in ("do_run", "do_setup_cache"):
            setattr(base.Benchmark, name, checked(getattr(base.Benchmark, name)))

    def watch_cupy(self, raw: Any) -> None:
        """`raw` is `cupy._core.raw`, which hands a RawModule's path to the driver."""
        raw._get_raw_module = _Checked(raw, "_get_raw_module", lambda _, path, *__: self.reading(path))


def _holds_tools(folder: Path) -> bool:
    """Whether it holds an environment, installed packages, a toolkit or a cache."""
    named = (Path(value) for key, value in os.environ.items() if any(each in key for each in _TOOL_FOLDERS))
    signs = "pyvenv.cfg", "conda-meta", "*.dist-info"
    return folder in named or any(any(folder.glob(each)) for each in signs)


def _starts_with(path: str, start: bytes) -> bool:
    if not os.path.isfile(path):
        return False
    with Path(path).open("rb") as file:
        return file.read(len(start)) == start


def _is_imported(path: str) -> bool:
    modules = (each for each in list(sys.modules.values()) if type(each) is type(sys))  # Not lazy ones.
    return any(vars(each).get("__file__") == path for each in modules)


def _split(line: str) -> list[str]:
    try:
        return shlex.split(line)
    except ValueError:  # The shell knows more kinds of quoting.
        return line.split()


def begin(redirect: Redirect, instrument: str) -> None:
    """`instrument` is the folder of asv-cuda itself, which is the same for every commit on purpose."""
    guard = _Guard(redirect, instrument)
    guard.lead_search_paths()
    redirect.after_import["asv_runner.benchmarks._base"] = guard.watch_benchmarks
    redirect.after_import["cupy._core.raw"] = guard.watch_cupy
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
        guard.running(args, options.get("cwd"), options.get("env"), is_line=options.get("shell", False))
        stock_start(process, args, *more, **options)

    ctypes.CDLL.__init__, subprocess.Popen.__init__ = load, start  # type: ignore[method-assign,assignment]
