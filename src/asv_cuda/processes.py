"""Child processes that have a deadline and do not outlive their parent."""

import ctypes
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from .errors import Problem

_PR_SET_PDEATHSIG = 1


def run(command: Sequence[str | Path], *, what: str, deadline: float) -> subprocess.CompletedProcess[str]:
    """Run a command to its end. `what` names it in the message if it takes over `deadline` seconds."""
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=deadline,
        )
    except subprocess.TimeoutExpired:
        raise Problem(
            f"{what} did not finish in {deadline:g} s. Check the machine's load and driver."
        ) from None


def module_command(module: str, *args: str, python: str = sys.executable) -> list[str]:
    """The command that runs one of our modules, which must start with `child_arguments()`."""
    # -P keeps the working directory, which may hold another commit's code, off the import path.
    return [python, "-P", "-m", module, str(os.getpid()), *args]


def child_arguments() -> list[str]:
    """Tie this process's life to its parent's, even through kill -9, and return its arguments."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != int(sys.argv[1]):
        sys.exit("The parent process has ended.")
    return sys.argv[2:]
