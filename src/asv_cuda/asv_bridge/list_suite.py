"""List a suite as asv does, but go on past a module that cannot be imported.

Usage: python list_suite.py SUITE OUTPUT. It imports nothing of asv-cuda, which the environment may lack.
"""

import functools
import importlib
import io
import json
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

_FRAMES = 2
_PLUGIN = "asv_bench"


@functools.cache
def import_asv_runner() -> None:
    """Not at the top, since it brings NumPy, which a measuring process loads while the driver starts.

    To find its plugins it reads every installed package's metadata, which takes 0.2 s beside PyTorch.
    So it is shown only the packages that are named as its plugins must be.
    """
    from importlib import metadata

    installed: Callable[[], Iterable[Any]] = metadata.distributions
    # Before Python 3.10 a name cannot be had without the metadata, so all are shown.
    plugins = [each for each in installed() if getattr(each, "_normalized_name", _PLUGIN).startswith(_PLUGIN)]
    vars(metadata)["distributions"] = lambda: plugins
    try:
        import asv_runner.benchmarks  # noqa: F401
    finally:
        vars(metadata)["distributions"] = installed


def _main(suite: str, output: str) -> None:
    import_asv_runner()
    from asv_runner import discovery

    walk, broken = discovery.disc_modules, {}

    def walk_past_errors(name: str, ignore_import_errors: bool = False) -> Iterator[ModuleType]:
        try:
            importlib.import_module(name)
        except Exception as error:
            cause = "".join(traceback.format_exception(error, limit=-_FRAMES)).strip()
            broken[name] = {"cause": cause, "kind": type(error).__name__, "errno": getattr(error, "errno", 0)}
        else:
            yield from walk(name)

    discovery.disc_modules, listing = walk_past_errors, io.StringIO()
    discovery.list_benchmarks(suite, listing)
    Path(output).write_text(json.dumps({"benchmarks": json.loads(listing.getvalue()), "broken": broken}))


if __name__ == "__main__":
    # Its own folder has modules that could stand in for the project's.
    sys.path = [each for each in sys.path if Path(each) != Path(__file__).resolve().parent]
    _main(*sys.argv[1:])
