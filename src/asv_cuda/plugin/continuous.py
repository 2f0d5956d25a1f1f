"""`asv continuous` takes enough rounds to decide, and leaves the stored history alone."""

import copy
import tempfile
from typing import Any

from asv import util
from asv.commands.continuous import Continuous

ROUNDS = 7
"""The fewest at which asv's test of significance can flag anything."""


def apply() -> None:
    stock = Continuous.run

    def run(conf: Any, attribute: dict[str, Any] | None = None, **options: Any) -> Any:
        if not options.get("quick"):
            attribute = {"rounds": ROUNDS, **(attribute or {})}
        if options.get("append_samples"):  # That flag asks for the stored results.
            return stock(conf, attribute=attribute, **options)
        with tempfile.TemporaryDirectory(prefix="asv-cuda-") as scratch:
            conf = copy.copy(conf)
            conf.results_dir = scratch
            try:
                return stock(conf, attribute=attribute, **options)
            except util.UserError as error:
                if not str(error).startswith("Unknown commit"):
                    raise
                raise util.UserError(
                    f"{error}. Fetch it, or name it with its remote, as origin/main."
                ) from None

    Continuous.run = staticmethod(run)
