"""The tests start Python thousands of times. This spares each start some work that changes no outcome."""

import atexit
import gc
import os
import sys

# Collecting garbage takes half of a start and an exit.
gc.set_threshold(500_000)
atexit.register(gc.freeze)
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# asv would import asyncio and PyYAML, and then give this plugin up, since rattler is not installed.
sys.modules["asv.plugins.rattler"] = None


def _spare_asvs_start():
    """It would parse its metadata twice for each command, and write the help of them all into a docstring."""
    import functools

    import importlib_metadata
    from asv import commands

    importlib_metadata.version = functools.cache(importlib_metadata.version)
    commands._make_docstring = str


def _leave_virtualenvs_tool_unloaded():
    """asv reads only its version, and makes an environment in another process."""
    if "asv" in sys.modules:
        sys.modules["virtualenv.run"] = unused = type(sys)("virtualenv.run")
        unused.cli_run = unused.session_via_cli = None


def _leave_numpys_tools_unloaded():
    """SciPy copies every name that NumPy lists, which would import a Fortran compiler's front end."""
    numpy = sys.modules["numpy"]
    listed = sorted(set(dir(numpy)) - {"f2py", "testing"})
    numpy.__all__, numpy.__dir__ = [name for name in numpy.__all__ if name in listed], lambda: listed


def _two_functions(load):
    """SciPy's own functions, without the wrappers that it makes for other libraries' arrays."""
    ufuncs = __import__("scipy.special._ufuncs", fromlist=["bdtrc"])
    return {"bdtrc": ufuncs.bdtrc, "stdtrit": ufuncs.stdtrit}


def _no_plugins(load):
    """asv_runner would load a parser of mail, and read every package's metadata, to find no plugin."""
    calls = []

    def distributions(**options):
        calls.append(options)
        names = map("".join, map(os.listdir, filter(os.path.isdir, sys.path)))
        if calls == [{}] and "asv_bench" not in "".join(names):
            return []
        return load()["distributions"](**options)

    return {"distributions": distributions}


def _deferred(name, path, offer):
    """A module that has the names from `offer`, and is loaded whole once any other is asked for."""
    from importlib.machinery import PathFinder

    if not (spec := PathFinder.find_spec(name, path)):
        return None
    execute, whole = spec.loader.exec_module, {}

    def begin(module):
        def load():
            if vars(module).pop("__getattr__", None):
                execute(module)
                whole.update(vars(module))
            return whole

        vars(module).update(offer(load))
        module.__getattr__ = lambda attribute: (load(), getattr(module, attribute))[1]

    spec.loader.exec_module = begin
    return spec


class _BeforeImport:
    pending = {
        "asv.plugin_manager": _spare_asvs_start,
        "virtualenv": _leave_virtualenvs_tool_unloaded,
        "scipy._lib": _leave_numpys_tools_unloaded,
    }
    deferred = dict.fromkeys(("http.server", "pynvml", "tabulate"), lambda load: {})
    deferred["scipy.special"] = _two_functions

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in cls.pending:
            cls.pending.pop(name)()
        return _deferred(name, path, cls.deferred.pop(name)) if name in cls.deferred else None


if any(word.endswith(("/asv/benchmark.py", "/list_suite.py", ".suites.worker")) for word in sys.orig_argv):
    _BeforeImport.deferred["importlib.metadata"] = _no_plugins
sys.meta_path.insert(0, _BeforeImport)
