"""asv.conf.json, for our own commands."""

import contextlib
import logging
from collections.abc import Iterator
from typing import Any

from asv import util
from asv.config import Config
from asv.console import log
from asv.plugin_manager import plugin_manager

from ..errors import Problem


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


def load() -> Any:
    """The one in the working directory, with its plugins at work."""
    with as_problems("asv.conf.json cannot be used"):
        conf = Config.load()
        for plugin in conf.plugins:
            plugin_manager.import_plugin(plugin)
    return conf
