"""Let a build be reused on a machine where what it read has been installed anew, as on a CI runner."""

import importlib.util
import re
from pathlib import Path

from .inputs import Inputs, digest_of, stamp_of

_BYTECODE = re.compile(r"/__pycache__/[^/]+\.pyc$")


def by_content(record: Path) -> None:
    """Rewrite a build's saved `Inputs` so that no file's date counts. That takes seconds for a toolkit."""
    if not (inputs := Inputs.if_current(record)):
        return
    for path in {*inputs.files, *inputs.outputs}:
        if _BYTECODE.search(path) and (source := _source_of(path)):  # Bytecode holds its source's date.
            inputs.files.pop(path, None)
            inputs.outputs.pop(path, None)
            inputs.files.setdefault(source, stamp_of(source))
    for path in [path for path in inputs.files if path.endswith("/__pycache__")]:
        del inputs.files[path]
    for path, stamp in inputs.files.items():
        if isinstance(stamp, list) and not stamp[3]:
            stamp[3] = digest_of(path)
    inputs.save(record)


def _source_of(bytecode: str) -> str | None:
    try:
        return importlib.util.source_from_cache(bytecode)
    except ValueError:  # It is not named as Python's own are.
        return None
