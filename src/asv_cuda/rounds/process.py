"""The parent's end of one measuring process."""

import json
from collections.abc import Mapping
from multiprocessing import Pipe
from typing import Any

from ..asv_bridge.interpreter import Interpreter
from ..processes import Child, late


class Process:
    def __init__(self, interpreter: Interpreter) -> None:
        self._pipe, theirs = Pipe()
        # -P keeps the working directory off the import path.
        command = [interpreter.python, "-P", "-m", f"{__package__}.worker", str(theirs.fileno())]
        # NumPy would start a spinning thread for each core, beside the one being timed.
        environ = {"OPENBLAS_NUM_THREADS": "1", **interpreter.environ}
        with theirs:
            self._child = Child([*command, str(interpreter.suite)], environ, pass_fds=[theirs.fileno()])

    def ask(self, request: Mapping[str, Any], deadline: float) -> Any:
        """Raises `Problem` if the process dies or is late. It is then of no more use."""
        try:
            self._pipe.send_bytes(json.dumps(request).encode())
            if self._pipe.poll(deadline):
                return json.loads(self._pipe.recv_bytes())
        except (EOFError, OSError):
            raise self._child.ending() from None
        raise late(deadline)

    def close(self) -> None:
        """Kill it, with all that it started, and wait until it has let go of the GPU."""
        with self._pipe:
            self._child.close()
