"""Reach the kernels/ of the commit being measured, which may be older than any benchmark here."""

import importlib
from types import ModuleType
from typing import Any

from asv_cuda import Skip


def provided(name: str, what: str) -> Any:
    """An attribute of `asv_cuda_kernels`. Imported late, so that a broken commit fails only its own cases."""
    package = importlib.import_module("asv_cuda_kernels")
    if not hasattr(package, name):
        raise Skip(f"this commit has no {what}")
    return getattr(package, name)


def module(name: str) -> ModuleType:
    if name not in provided("MODULES", name):
        raise Skip(f"this commit has no {name}")
    return importlib.import_module(f"asv_cuda_kernels.{name}")
