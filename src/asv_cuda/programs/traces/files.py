"""The files that the tracing library writes for each process. inject/inject.h declares their records."""

import enum
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import MachineFault, NoTrace, Problem, ProgramFailure
from ...measuring.trace.cupti import FIT

Array = NDArray[Any]
MOST_LAUNCHES = 50_000_000
BY_HOST, BY_MARK, BY_DEVICE = 0, 65534, 65535
"""Any other launcher of an activity is a graph. A mark follows the kernels that a kernel has launched."""
_RECORDS = {
    "activities": np.dtype(
        {
            "names": ["start", "end", "variant", "correlation", "stream", "device", "launcher"],
            "formats": ["i8", "i8", "u4", "u4", "u4", "u2", "u2"],
        }
    ),
    "calls": np.dtype([("time", "i8"), ("correlation", "u4"), ("kind", "u2"), ("function", "u2")]),
    "events": np.dtype([("time", "i8"), ("kind", "i8"), ("key", "i8"), ("value", "i8")]),
}


class Call(enum.IntEnum):
    LAUNCH = 1
    GRAPH = 2
    COPY = 3
    BLOCKING_COPY = 4
    WAIT = 5
    POLL = 6
    ALLOCATION = 7
    """Only the stacks have these."""


class Event(enum.IntEnum):
    PAUSE = 1
    ALLOCATION = 2
    PADDING = 3
    RANGE_START = 4
    RANGE_END = 5
    CODE = 6
    VARIABLE = 7
    CALLEE = 8


class Process:
    def __init__(self, log: Path) -> None:
        self._path = log
        self.said: dict[str, list[str]] = defaultdict(list)
        """The rest of each line of its log, by the first word."""
        for word, _, text in (line.partition(" ") for line in log.read_text(errors="replace").split("\n")):
            self.said[word].append(text)

    def records(self, kind: str) -> Array:
        return np.fromfile(self._path.with_suffix(f".{kind}"), _RECORDS[kind])

    def require_whole(self, command: str) -> None:
        said = self.said
        who = f"{''.join(said['process'])}, a process of `{command}`,"
        if said["error"]:
            raise NoTrace(
                f"{who} cannot be traced: {said['error'][0]}. CUPTI serves one client, so run without "
                f"Nsight or compute-sanitizer. {FIT}"
            )
        if said["context"] and not said["end"]:
            raise ProgramFailure(
                f"{who} was killed, or left running, before its trace was whole. "
                "Have the command wait for it, or stop it with SIGTERM."
            )
        if said["context"] and said["taken"]:
            raise ProgramFailure(
                f"{who} used CUPTI itself, which took the trace. Turn off its profiler, such as "
                "torch.profiler. If it is a benchmark that writes JSON, name that file with --values."
            )
        if said["dropped"]:
            raise MachineFault(
                f"CUPTI dropped records of {who[:-1]}. Leave it more of the host's and the GPU's memory."
            )


def processes(folder: Path) -> list[Process]:
    count_processes(folder)
    return [Process(log) for log in sorted(folder.glob("*.log"))]


def count_processes(folder: Path) -> int:
    """How many have begun to use CUDA so far. Raises `Problem` once their traces are too long to read."""
    files = list(folder.glob("*.activities"))
    if sum(file.stat().st_size for file in files) > MOST_LAUNCHES * _RECORDS["activities"].itemsize:
        raise Problem(f"The program makes over {MOST_LAUNCHES:,} launches. Give it fewer steps.")
    return len(files)
