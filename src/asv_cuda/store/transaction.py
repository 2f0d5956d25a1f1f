"""Change many files of a folder as one.

The new files are staged inside it. Writing their plan is the moment of the change: a kill before it leaves
the folder as it was, and after it the next user of the folder moves the rest into place.
"""

import contextlib
import json
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

from ..files import locked, replacing

_STAGE, _PLAN = ".merge.partial", "plan"
_PATIENCE = 300


@contextlib.contextmanager
def settled(folder: Path) -> Iterator[None]:
    """Hold `folder` against any other change, with none left half done."""
    with locked(folder, _PATIENCE):
        _settle(folder)
        try:
            yield
        finally:
            _settle(folder)


@contextlib.contextmanager
def changing(folder: Path) -> Iterator[Callable[[Path, bytes], None]]:
    """Yields a function that stages a file's content, by its path in `folder`. They land in that order."""
    stage, targets = folder / _STAGE, list[str]()

    def put(target: Path, content: bytes) -> None:
        (stage / str(len(targets))).write_bytes(content)  # Not *.json, which asv would read as a result.
        targets.append(str(target))

    with settled(folder):
        stage.mkdir()
        yield put
        with replacing(stage / _PLAN) as scratch:
            scratch.write_text(json.dumps(targets))


def _settle(folder: Path) -> None:
    stage = folder / _STAGE
    if (stage / _PLAN).exists():
        for number, target in enumerate(json.loads((stage / _PLAN).read_text())):
            if (staged := stage / str(number)).exists():
                (folder / target).parent.mkdir(exist_ok=True)
                staged.replace(folder / target)
    if stage.exists():
        shutil.rmtree(stage)
