"""Have this Python import the commit's packages, and not a copy that the user has installed.

It follows the plan from `python.importing`. It runs in the user's Python, which may be old, and
imports nothing whose time the user may be measuring.
"""

from __future__ import annotations

import os
import site
import sys
from importlib.machinery import ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

_PLAN = eval(os.environ.get("ASV_CUDA_STARTUP", "None"))
_CUPYS_COMPILER = "cupy.cuda.compiler"
_INCLUDED = r'(?m)^(?:-I|--include-path|-isystem|-include|--pre-include)\W*?(\S.*)|#\s*include\s*["<](/.*)'
_IN_EVERY_KERNEL = r"/cupy/_core/|/nvidia/(cu\d+|cuda_runtime)/include|/cuda[-\d.]*/(targets/[^/]+/)?include"


class _CommitFirst:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        if name == _CUPYS_COMPILER and _PLAN["cupy_key"]:
            return _keying_cupys_cache(PathFinder.find_spec(name, path))
        if name not in _PLAN["packages"]:
            return None
        installed, usual = PathFinder.find_spec(name, _PLAN["installed"]), PathFinder.find_spec(name)
        if installed and installed.origin:
            return installed
        origin = os.path.realpath(usual.origin) if usual and usual.origin else ""
        is_own = origin.startswith(_PLAN["root"] + "/") and "/site-packages/" not in origin
        return usual if is_own else PathFinder.find_spec(name, [_PLAN["packages"][name]])


def _keying_cupys_cache(spec: ModuleSpec | None) -> ModuleSpec | None:
    """CuPy knows a header by its path alone, so a kernel with one of the user's is compiled for each side."""
    import re

    if not (spec and spec.loader):
        return spec
    load = spec.loader.exec_module

    def keyed(stock):  # type: ignore[no-untyped-def]
        def compile_module(source, options=(), *arguments, **settings):  # type: ignore[no-untyped-def]
            included = re.findall(_INCLUDED, "\n".join([source, *options]))
            if not all(re.search(_IN_EVERY_KERNEL, "".join(path)) for path in included):
                options = (*options, "-DASV_CUDA_SIDE=" + _PLAN["cupy_key"])
            return stock(source, options, *arguments, **settings)

        return compile_module

    def load_and_key(module):  # type: ignore[no-untyped-def]
        load(module)
        for name in {"_compile_module_with_cache", "compile_with_cache"} & set(vars(module)):  # New and old.
            setattr(module, name, keyed(getattr(module, name)))  # type: ignore[no-untyped-call]

    spec.loader.exec_module = load_and_key  # type: ignore[method-assign]
    return spec


def _in_checkout(folder: str) -> str:
    """An editable install puts a folder of the working tree on the import path."""
    is_of_tree = (
        _PLAN["tree"] and f"{folder}/".startswith(_PLAN["tree"] + "/") and "/site-packages" not in folder
    )
    own = _PLAN["root"] + folder[len(_PLAN["tree"] or "") :]
    return own if is_of_tree and os.path.isdir(own) and not os.path.isdir(folder + "/asv_cuda") else folder


def _is_for_this_python(packages: str) -> bool:
    return packages.split("/")[-2].rstrip("t") == f"python3.{sys.version_info.minor}"


if _PLAN:
    for _folder in _PLAN["installed"] if _PLAN["adds_installed"] else ():
        if _folder not in sys.path and _is_for_this_python(_folder):
            sys.path.insert(0, _folder)
            site.addsitedir(_folder)
    sys.path[:] = map(_in_checkout, sys.path)
    sys.meta_path.insert(0, _CommitFirst)
