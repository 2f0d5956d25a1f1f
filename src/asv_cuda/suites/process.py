"""The parent's end of one measuring process."""

import contextlib
import json
import os
import select
import signal
import time
import weakref
from collections.abc import Mapping
from multiprocessing import Pipe
from typing import Any

from ..asv_bridge.interpreter import Interpreter
from ..model import Case
from ..processes import late
from ..workspace.workspace import Run

_USUAL_TO_STOP, _MOST_TO_STOP = 50e-6, 0.1  # seconds
_LONGEST_POLL = 2**31 - 1  # milliseconds


class Process:
    """A run sends it thousands of requests, most of which take it less than a millisecond."""

    _on_gpu: "weakref.WeakSet[Process]" = weakref.WeakSet()

    def __init__(self, interpreter: Interpreter, case: Case, purpose: Run) -> None:
        """`case` is its first. One of asv's own kinds finds the environment that asv would give it."""
        self.purpose, self._workspace = purpose, interpreter.workspace
        self._pipe, theirs = Pipe()
        self._group: int | None = None
        self._is_paused = False
        self._replies = select.poll()
        self._replies.register(self._pipe, select.POLLIN)
        # -P keeps the working directory off the import path.
        arguments = "-P", "-m", f"{__package__}.worker", theirs.fileno(), interpreter.suite
        # NumPy would start a spinning thread for each core, beside the one being timed.
        defaults = {} if case.series.origin.is_asvs else {"OPENBLAS_NUM_THREADS": "1"}
        with theirs:
            self._child, self._record = interpreter.start(
                arguments, purpose, defaults, pass_fds=[theirs.fileno()]
            )

    def check(self, who: str) -> None:
        """Raises `ForeignCode` if it has used another copy of the code than its own."""
        self._workspace.check(who, self._record)

    def send(self, request: Mapping[str, Any]) -> None:
        """It is told how many of the other processes on the GPU are ours."""
        siblings = len(self._on_gpu) - (self in self._on_gpu)
        if self._is_paused:
            self._signal(signal.SIGCONT)
            self._is_paused = False
        with contextlib.suppress(OSError):  # `receive` says why it has gone.
            self._pipe.send_bytes(json.dumps({**request, "siblings": siblings}).encode())

    def receive(self, deadline: float, whole: float | None = None) -> dict[str, Any]:
        """Raises `Problem` if the process dies, or is late. `whole` is the deadline that is then named."""
        try:
            if not self._replies.poll(min(1000 * max(deadline, 0), _LONGEST_POLL)):
                raise late(whole or deadline)
            reply = json.loads(self._pipe.recv_bytes())
        except (EOFError, OSError):
            raise self._child.ending() from None
        self._group = reply["group"]
        (self._on_gpu.add if reply["uses_gpu"] else self._on_gpu.discard)(self)
        return reply

    def pause(self) -> None:
        """Stop it, with its threads and its children, until the next `send`.

        The other threads stop only once the main one has had a core to take the signal on. Its partner is
        about to use that very core, so this waits.
        """
        self._signal(signal.SIGSTOP)
        self._is_paused, began = True, time.monotonic()
        with contextlib.suppress(OSError):  # `receive` says why it has gone.
            while self._state() in b"RSD":
                if (waited := time.monotonic() - began) > _MOST_TO_STOP:
                    return
                if waited > _USUAL_TO_STOP:  # It may need this core.
                    time.sleep(_USUAL_TO_STOP)

    def close(self) -> None:
        """Kill it, with all that it started, and wait until it has let go of the GPU."""
        self._on_gpu.discard(self)
        with self._pipe:
            self._child.close()

    def kill(self) -> None:
        """Begin to close it. Letting go of a GPU takes a while, and several processes can do that at once."""
        self._signal(signal.SIGKILL)

    def _state(self) -> bytes:
        status = os.open(
            f"/proc/{self._group}/stat", os.O_RDONLY
        )  # `open` would make five more system calls.
        try:
            return os.read(status, 128).rpartition(b") ")[2][:1]
        finally:
            os.close(status)

    def _signal(self, number: int) -> None:
        if self._group:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._group, number)
