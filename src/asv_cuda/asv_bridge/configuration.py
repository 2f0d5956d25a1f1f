"""asv.conf.json, for our own commands.

asv is imported only where it is used, so that a comparison of programs does not wait for it.
"""

import contextlib
import logging
import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import Problem
from ..model import Case
from ..processes import excerpt
from .benchmarks import STOCK_LIMIT
from .settings import print_warning, read_settings


@dataclass(frozen=True)
class GateSettings:
    gates_all: bool
    _thresholds: Mapping[re.Pattern[str], float]
    _branch: str

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> "GateSettings":
        try:
            listed = (settings.get("regressions_thresholds") or {}).items()
            thresholds = {re.compile(pattern): float(limit) for pattern, limit in listed}
            if odd := [limit for limit in thresholds.values() if not 0 <= limit < math.inf]:
                raise ValueError(f"it has {odd[0]}")
        except (re.error, ValueError, TypeError, AttributeError) as error:
            raise Problem(
                f'"regressions_thresholds" in asv.conf.json cannot be read ({error}). '
                'Give a fraction for each regular expression, as in {".*": 0.02}.'
            ) from None
        branch = next(iter(settings.get("branches") or ()), None) or ""
        return cls(settings.get("gate_all", False), thresholds, branch)

    def threshold(self, case: Case) -> float:
        """As on asv's site, the largest of those whose patterns match."""
        name = f"{case}@{self._branch}"
        return max(
            (limit for each, limit in self._thresholds.items() if each.match(name)), default=STOCK_LIMIT
        )


@contextlib.contextmanager
def as_problems(doing: str) -> Iterator[None]:
    from asv import util
    from asv.console import log

    try:
        with log.set_level(logging.CRITICAL):
            yield
    except (util.UserError, ValueError, TypeError) as error:
        raise Problem(f"{doing}: {error}") from None
    except util.ProcessError as error:
        last_lines = "\n".join(excerpt(f"{error.stdout or ''}\n{error.stderr or ''}".strip()))
        raise Problem(f"{doing}: {error}\n{last_lines}") from None


def load(path: Path | None = None) -> Any:
    """With its plugins at work. As asv does, go to the folder of a `path`, which its own paths start from."""
    from asv.config import Config

    from . import slots, workspaces

    with as_problems(f"{path or 'asv.conf.json'} cannot be used"):
        if path and not path.is_file():
            raise ValueError("there is no such file. Check --config.")
        if path:
            os.chdir((path := path.absolute()).parent)
        conf = Config.from_json(read(path))
        conf.path = path
        for plugin in conf.plugins:
            _import(plugin)
    slots.apply()
    workspaces.apply()
    return conf


def read(path: Path | None = None, warn: Callable[[str], object] = print_warning) -> dict[str, Any]:
    """The settings in `path`, or in the working directory's file. asv itself would check none of them."""
    path = Path(path or _usual_path())
    settings = read_settings(path.read_bytes(), path.name, warn=warn)
    del settings["version"]  # as asv does
    return settings


def has_only_a_program(conf: Any) -> bool:
    """Whether it has a "program", and no benchmarks beside it. A project's own `benchmarks/` is no suite."""
    return bool(getattr(conf, "program", None)) and not names_a_suite(Path(conf.benchmark_dir))


def names_a_suite(folder: Path) -> bool:
    """Only the folders that `init` names may have none. Any other is mistyped, and must be refused."""
    return (folder / "__init__.py").is_file() or folder.name not in ("benchmarks", "asv-benchmarks")


def _import(plugin: str) -> None:
    from asv.plugin_manager import plugin_manager

    try:
        plugin_manager.import_plugin(plugin)
    except ModuleNotFoundError as error:
        raise ValueError(f'the plugin {plugin} does not load ({error}). Check "plugins".') from None


def path_of(conf: Any) -> Path:
    return Path(getattr(conf, "path", None) or _usual_path()).resolve()


def _usual_path() -> str:
    from asv.config import _get_config_path

    return _get_config_path()
