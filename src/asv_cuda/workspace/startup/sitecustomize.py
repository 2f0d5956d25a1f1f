"""Runs as any Python starts in a workspace, and then runs the user's own module of this name."""

import os
import sys
from importlib.machinery import PathFinder

__import__("_asv_cuda_startup")
_others = [folder for folder in sys.path if folder != os.path.dirname(__file__)]
_theirs = PathFinder.find_spec("sitecustomize", _others)
if _theirs and _theirs.loader:
    from importlib.util import module_from_spec

    sys.modules["sitecustomize"] = module_from_spec(_theirs)
    _theirs.loader.exec_module(sys.modules["sitecustomize"])
