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


def _read_asvs_version_once():
    """asv would parse its own metadata for each of its commands, twice."""
    import functools

    import importlib_metadata

    importlib_metadata.version = functools.cache(importlib_metadata.version)


def _show_asv_runner_only_its_plugins():
    """asv's own script would parse the metadata of every package. Ours see to that themselves."""
    if not sys.argv[0].endswith("/asv/benchmark.py"):
        return
    from importlib import metadata

    def once():
        metadata.distributions = installed
        return [each for each in installed() if each._normalized_name.startswith("asv_bench")]

    installed, metadata.distributions = metadata.distributions, once


def _leave_numpys_tools_unloaded():
    """SciPy copies every name that NumPy lists, which would import a Fortran compiler's front end."""
    numpy = sys.modules["numpy"]
    listed = sorted(set(dir(numpy)) - {"f2py", "testing"})
    numpy.__all__, numpy.__dir__ = [name for name in numpy.__all__ if name in listed], lambda: listed


class _BeforeImport:
    pending = {
        "asv.plugin_manager": _read_asvs_version_once,
        "asv_runner.benchmarks": _show_asv_runner_only_its_plugins,
        "scipy._lib": _leave_numpys_tools_unloaded,
    }

    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in cls.pending:
            cls.pending.pop(name)()


sys.meta_path.insert(0, _BeforeImport)
