"""Have CuPy compile with the measured commit's headers.

CuPy's cache knows an included file by its path alone, and one folder holds each commit in turn. A copy of
this file runs beside that of redirect.py, once CuPy is imported. So it suits old Pythons too.
"""

from __future__ import annotations

import functools
import os
import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Callable

    from .redirect import Redirect

_IN_OPTION = re.compile(r"^((?:-I|--include-path|-isystem|-include|--pre-include)[= ]?|(?=/))(.+)")
_IN_SOURCE = re.compile(r'(#\s*include\s*["<])(/[^">\n]+)')
_IN_EVERY_KERNEL = r"/cupy/|/nvidia/(cu\d+|cuda_runtime)/include"  # CuPy's own headers, and the toolkit's
# Where the commit is checked out or installed.
_CHANGING = re.compile(rf"/(project|lib[^/]*/python[^/]+/site-packages(?!{_IN_EVERY_KERNEL}))(/|$)")


def _of_commit(stock: Callable[..., Any], redirect: Redirect, commit: str) -> Callable[..., Any]:
    environment = os.path.dirname(redirect.own(""))

    @functools.wraps(stock)
    def compile_module(source: str, options: tuple[str, ...] = (), *args: Any, **settings: Any) -> Any:
        paths = []

        def own(match: re.Match[str]) -> str:
            name = redirect.stray(match[2])
            paths.append(redirect.own(name) if name else match[2])
            return match[1] + paths[-1]

        source, options = _IN_SOURCE.sub(own, source), tuple(_IN_OPTION.sub(own, each) for each in options)
        inside = (each for each in map(os.path.realpath, paths) if each.startswith(environment))
        if any(_CHANGING.match(each, len(environment)) for each in inside):
            options += (f"-DASV_CUDA_COMMIT={commit}",)  # Options are part of the cache's key.
        return stock(source, options, *args, **settings)

    return compile_module


def adapt(compiler: Any, redirect: Redirect, commit: str) -> None:
    """`compiler` is the module `cupy.cuda.compiler`."""
    for name in {"_compile_module_with_cache", "compile_with_cache"} & set(vars(compiler)):  # New and old.
        setattr(compiler, name, _of_commit(getattr(compiler, name), redirect, commit))
