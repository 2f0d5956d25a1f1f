"""Make asv's writes atomic. A result that a kill has truncated would fail every later run of its commit."""

from pathlib import Path
from typing import Any

from asv import util

from ..files import replacing


def apply() -> None:
    write_json = util.write_json

    def write_whole(path: str, *args: Any, **options: Any) -> None:
        with replacing(Path(path)) as scratch:
            write_json(str(scratch), *args, **options)

    util.write_json = write_whole
