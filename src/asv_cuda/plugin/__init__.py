"""The asv plugin: how asv's own commands are changed, one patch a file."""

import functools
import importlib

_PATCHES = (
    "atomic commands continuous history machine picoseconds preview programs publish run saving spawner"
)


@functools.cache
def setup() -> None:
    """asv calls this when `plugins` lists ".asv_cuda.plugin"."""
    # Imported only now, since the install command lives in this package too, and must start quickly.
    from .. import git
    from ..asv_bridge import slots, workspaces
    from ..workspace import python

    git.leave_hook()
    python.leave_tool()
    slots.apply()
    workspaces.apply()
    importlib.import_module(f"{__name__}.environment")  # asv finds the type once its class exists
    for patch in _PATCHES.split():
        importlib.import_module(f"{__name__}.{patch}").apply()
