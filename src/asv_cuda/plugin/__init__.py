"""The asv plugin. Only this package touches the internals of asv and asv_runner, one patch a file."""

import functools
import importlib

_PATCHES = "atomic checkout continuous history machine picoseconds publish quiet run sidecar spawner verdict"


@functools.cache
def setup() -> None:
    """asv calls this when `plugins` lists ".asv_cuda.plugin"."""
    # Imported only now, since the measuring process lives in this package too, and must start quickly.
    importlib.import_module(f"{__name__}.environment")  # asv finds the type once its class exists
    for patch in _PATCHES.split():
        importlib.import_module(f"{__name__}.{patch}").apply()
