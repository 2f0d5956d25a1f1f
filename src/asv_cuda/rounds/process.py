"""The parent's end of one measuring process."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from multiprocessing import Pipe
from pathlib import Path
from typing import Any

from .. import processes
from ..errors import Problem

_WORKER = "asv_cuda.plugin.worker"
_EXIT_DEADLINE = 30
_LOG_LINES = 15


@dataclass(frozen=True)
class Interpreter:
    """Where a suite runs. The kernels that this Python imports are the ones measured."""

    suite: Path
    python: str = sys.executable
    environ: Mapping[str, str] = field(default_factory=lambda: dict(os.environ))


class Process:
    def __init__(self, interpreter: Interpreter) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="asv-cuda-")
        self._log = Path(self._folder.name, ".output")
        self._pipe, theirs = Pipe()
        arguments = (str(theirs.fileno()), str(interpreter.suite))
        with theirs, self._log.open("wb") as log:
            self._child = subprocess.Popen(
                processes.module_command(_WORKER, *arguments, python=interpreter.python),
                cwd=self._folder.name,
                # NumPy would start a spinning thread for each core, beside the one being timed.
                env={"OPENBLAS_NUM_THREADS": "1", **interpreter.environ},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[theirs.fileno()],
                start_new_session=True,
            )

    def ask(self, request: Mapping[str, Any], deadline: float) -> Any:
        """Raises `Problem` if the process dies or is late. It is then of no more use."""
        try:
            self._pipe.send_bytes(json.dumps(request).encode())
            if self._pipe.poll(deadline):
                return json.loads(self._pipe.recv_bytes())
        except (EOFError, OSError):
            raise Problem(f"The process {self._ending()}.\n{self._last_output()}".strip()) from None
        raise Problem(
            f"It did not finish in {deadline:g} s. Look for a hang, or raise the benchmark's `timeout`."
        )

    def close(self) -> None:
        """Kill it, with any compiler that it started, and wait until it has let go of the GPU."""
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self._child.pid, signal.SIGKILL)
        try:
            self._child.wait(_EXIT_DEADLINE)
        except subprocess.TimeoutExpired:
            raise Problem(
                f"Process {self._child.pid} cannot be killed. Check the GPU with `nvidia-smi`."
            ) from None
        finally:
            self._pipe.close()
            self._folder.cleanup()

    def _ending(self) -> str:
        try:
            status = self._child.wait(_EXIT_DEADLINE)
        except subprocess.TimeoutExpired:
            return "closed its pipe"
        return f"crashed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"

    def _last_output(self) -> str:
        return "\n".join(self._log.read_text(errors="replace").splitlines()[-_LOG_LINES:])
