"""Find a file of the commit that is being measured."""

import os
from pathlib import Path

from ..errors import Problem, Skip


def committed(path: str) -> Path:
    """That commit's copy of a file or folder, named from the repository's root. Skips if it has none.

    Where no commit is checked out, as under `asv-cuda measure`, it is the working tree's.
    """
    if Path(path).is_absolute() or ".." in Path(path).parts:
        raise Problem(f"{path} would be the same for every commit. Name it from the repository's root.")
    if environment := os.environ.get("ASV_ENV_DIR"):
        root = Path(environment, "project")  # asv unsets ASV_BUILD_DIR when the commit is already installed.
    else:
        start = Path(os.environ.get("ASV_CONF_DIR", ".")).resolve()
        root = next((folder for folder in (start, *start.parents) if (folder / ".git").exists()), start)
    if not (root / path).exists():
        raise Skip(f"this commit has no {path}")
    return root / path
