"""Around `asv run`: end by saying what was skipped, failed or disturbed, and never with a traceback."""

from typing import Any

from asv import util
from asv.commands.run import Run
from asv.console import log

from ..errors import Problem
from ..rounds import remarks
from . import sidecar, spawner


def _remark() -> None:
    runners = {
        f" [{(subject.commit or 'installed')[:8]}, {subject.env_name}]": runner
        for subject, runner in spawner.runners.items()
    }
    log.set_nitems(0)  # The percentages are over.
    for line in (*remarks.skips(runners.values()), *remarks.warnings(runners.values())):
        log.warning(line)
    for line in remarks.failures(runners):
        log.error(line)


def apply() -> None:
    stock = Run.run

    def run(conf: Any, **options: Any) -> Any:
        # asv's help says that a quick run is not saved, yet it would replace stored results with one round.
        if options.get("quick") and "_returns" not in options:
            options["dry_run"] = True
        spawner.runners.clear()
        sidecar.begin(appending=bool(options.get("append_samples")))
        try:
            return stock(conf, **options)
        except KeyboardInterrupt:
            raise util.UserError("Interrupted. `asv run --skip-existing` goes on from here.") from None
        except (Problem, OSError) as problem:
            raise util.UserError(str(problem)) from None
        finally:
            if spawner.runners:
                _remark()

    Run.run = staticmethod(run)
