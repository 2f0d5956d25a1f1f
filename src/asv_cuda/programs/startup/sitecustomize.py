"""Runs as any Python starts under a user's command, and has it import the commit's own packages.

Otherwise an installed copy would be measured under every commit's name. This must work in old Pythons too.
"""

import atexit
import json
import os
import sys
from importlib.machinery import PathFinder

_PLAN = json.loads(os.environ.get("ASV_CUDA_IMPORTS", "null"))


class _CommitFirst:
    @staticmethod
    def find_spec(name, path=None, target=None):  # type: ignore[no-untyped-def]
        if name not in _PLAN["packages"]:
            return None
        usual = PathFinder.find_spec(name)
        origin = os.path.realpath(usual.origin) if usual and usual.origin else ""
        if (
            origin.startswith(_PLAN["own"]) and "/site-packages/" not in origin
        ):  # A .venv may lie in the tree.
            return usual
        installed = PathFinder.find_spec(name, _PLAN["installed"])
        return (
            installed
            if installed and installed.origin
            else PathFinder.find_spec(name, [_PLAN["packages"][name]])
        )


def _note_strays() -> None:
    """Name the modules that came from the working tree, or from an installed copy, all the same."""
    files = (getattr(each, "__dict__", {}).get("__file__") for each in list(sys.modules.values()))
    places = (os.path.split(each) for each in files if isinstance(each, str) and each.startswith("/"))
    paths = (os.path.realpath(folder) + "/" + name for folder, name in places)
    strays = [each for each in paths if each.startswith(tuple(_PLAN["foreign"]))]
    with open(_PLAN["notes"], "a", encoding="utf-8") as notes:  # noqa: PTH123 (pathlib is slow to import)
        notes.writelines(each + "\n" for each in strays)


if _PLAN:
    if _PLAN["installed"] and _PLAN["installed"][0] not in sys.path:
        import site

        sys.path.insert(0, _PLAN["installed"][0])
        site.addsitedir(_PLAN["installed"][0])
    sys.meta_path.insert(0, _CommitFirst)
    if _PLAN["notes"]:
        atexit.register(_note_strays)
