"""End every asv command with one message and a fitting status. asv would exit 1 on Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from asv import util
from asv.commands import Command
from asv.commands.preview import Preview
from asv.console import log

from ..asv_bridge import configuration
from ..errors import INTERRUPTED, MachineFault, Problem
from ..toolchain import trimming

_NO_VERDICT = 2


def _exit_quietly(*_: object) -> None:
    """Not by KeyboardInterrupt, which asv catches in places and turns into a failure of the benchmark."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A second one must not cut the cleaning up short.
    raise SystemExit(INTERRUPTED)


def _guarded(run: Callable[..., Any]) -> Callable[..., Any]:
    def guarded(conf: Any, args: Any, **options: Any) -> Any:
        conf.path = getattr(args, "config", None)
        is_ours = threading.current_thread() is threading.main_thread()
        if is_ours := is_ours and signal.getsignal(signal.SIGINT) is signal.default_int_handler:
            signal.signal(signal.SIGINT, _exit_quietly)
        try:
            trimming.limit()
            configuration.read(conf.path)
            result = run(conf, args, **options)
            return 0 if isinstance(result, list) else result  # `asv setup` would exit with its environments.
        except (MachineFault, OSError) as fault:
            log.error(str(fault))
            return _NO_VERDICT
        except Problem as problem:
            raise util.UserError(str(problem)) from None
        finally:
            trimming.at_end()
            if is_ours and signal.signal(signal.SIGINT, signal.default_int_handler) is signal.SIG_IGN:
                log.error(
                    "Interrupted. What was stored is whole, and `asv run --skip-existing` goes on from it."
                )
                sys.exit(INTERRUPTED)

    return guarded


def apply() -> None:
    for command in Command.__subclasses__():
        if command is not Preview:  # Ctrl-C is its usual end.
            command.run_from_conf_args = staticmethod(_guarded(command.run_from_conf_args))
