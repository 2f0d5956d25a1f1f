"""Child processes that have a deadline and do not outlive their parent."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Self

from .errors import MACHINE_ERRNOS, MachineFault, Problem

_PR_SET_PDEATHSIG = 1
_EXIT_DEADLINE, _POLL = 40, 0.004
_LOG_LINES = 15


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
        raise MachineFault(
            f"{what} did not finish in {deadline:g} s. Check the machine's load and driver."
        ) from None


def module_command(module: str, *args: str) -> list[str]:
    """The command that runs one of our modules, which must start with `child_arguments()`."""
    # -P keeps the working directory, which may hold another commit's code, off the import path.
    return [sys.executable, "-P", "-m", module, str(os.getpid()), *args]


def reaped(command: Sequence[str]) -> list[str]:
    """`command`, wrapped so that nothing it starts outlives it or this process. SIGTERM stops it all."""
    reaper = Path(__file__).with_name("reaper.py")
    return [sys.executable, "-I", "-S", str(reaper), str(os.getpid()), *command]


def child_arguments() -> list[str]:
    """Tie this process's life to its parent's, even through kill -9, and return its arguments."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, int(signal.SIGKILL))
    if os.getppid() != int(sys.argv[1]):
        sys.exit("The parent process has ended.")
    return sys.argv[2:]


def late(deadline: float) -> Problem:
    return Problem(
        f"It did not finish in {deadline:g} s. Look for a hang, or raise the benchmark's `timeout`."
    )


class Child:
    """A process that runs a user's code. Its output is kept, and nothing that it starts outlives it."""

    def __init__(
        self,
        command: Sequence[str],
        environ: Mapping[str, str],
        *,
        cwd: Path | None = None,
        pass_fds: Sequence[int] = (),
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="asv-cuda-", ignore_cleanup_errors=True)
        self._log = Path(self._folder.name, ".output")
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                reaped(command),
                cwd=cwd or self._folder.name,
                env=environ,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=pass_fds,
                start_new_session=True,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def finish(self, deadline: float) -> str:
        """Wait for it, and return its output. Raises `Problem` if it fails or is late."""
        if (status := self._wait(deadline)) is None:
            raise late(deadline)
        if status:
            raise self.ending()
        return self._log.read_text(errors="replace")

    def ending(self) -> Problem:
        """Why it ended, with its last output."""
        if (status := self._wait(_EXIT_DEADLINE)) is None:
            how = "closed its pipe"
        else:
            how = f"crashed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
        lines = self._log.read_text(errors="replace").splitlines()[-_LOG_LINES:]
        signs = ["MachineFault: ", *(f"[Errno {number}]" for number in MACHINE_ERRNOS)]
        kind = MachineFault if any(sign in line for sign in signs for line in lines[-1:]) else Problem
        return kind("\n".join([f"The process {how}.", *lines]))

    def close(self) -> None:
        self._process.terminate()
        with self._folder:
            if self._wait(_EXIT_DEADLINE) is None:
                raise MachineFault(
                    f"Process {self._process.pid} cannot be killed. Check the GPU with `nvidia-smi`."
                )

    def _wait(self, deadline: float) -> int | None:
        """Its status, or None if it is late. `Popen.wait` would sleep for up to 50 ms past its end."""
        give_up = time.monotonic() + deadline
        while self._process.poll() is None and time.monotonic() < give_up:
            time.sleep(_POLL)
        return self._process.returncode
