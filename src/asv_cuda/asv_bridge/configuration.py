"""asv.conf.json, for our own commands."""

import contextlib
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from asv import util
from asv.config import Config, _get_config_path
from asv.console import log
from asv.plugin_manager import plugin_manager

from ..errors import Problem
from . import slots


@contextlib.contextmanager
def as_problems(doing: str) -> Iterator[None]:
    try:
        with log.set_level(logging.CRITICAL):
            yield
    except (util.UserError, ValueError, TypeError) as error:
        raise Problem(f"{doing}: {error}") from None
    except util.ProcessError as error:
        last_lines = "\n".join((error.stderr or error.stdout).strip().splitlines()[-5:])
        raise Problem(f"{doing}: {error}\n{last_lines}") from None


def load(path: Path | None = None) -> Any:
    """With its plugins at work. As asv does, go to the folder of a `path`, which its own paths start from."""
    with as_problems(f"{path or 'asv.conf.json'} cannot be used"):
        if path and not path.is_file():
            raise ValueError("there is no such file. Check --config.")
        if path:
            os.chdir((path := path.absolute()).parent)
        conf = Config.load(path and str(path))
        conf.path = path
        for plugin in conf.plugins:
            plugin_manager.import_plugin(plugin)
    slots.apply()
    return conf


def path_of(conf: Any) -> Path:
    return Path(getattr(conf, "path", None) or _get_config_path()).resolve()
