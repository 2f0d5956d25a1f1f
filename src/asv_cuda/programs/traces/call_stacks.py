"""The call stacks that stacks/ writes for each process: at its calls of the driver, and at its ticks."""

import bisect
import functools
import os
import re
from pathlib import Path
from typing import NamedTuple

_RECORD = re.compile(r"^(@|python) (\d+)(.*)\n(?:Stack .*\n)?((?:  .*\n)*)", re.MULTILINE)
_FRAME = re.compile(r'  File "(.*)", line (\d+) in (.*)')


class Frame(NamedTuple):
    path: str
    line: int
    function: str


class Address(NamedTuple):
    library: str
    offset: int
    """As the library's own symbols have it."""


class Stack(NamedTuple):
    """The innermost frames come first."""

    native: tuple[Address, ...]
    python: tuple[Frame, ...]
    program: str
    """The path of the process's executable."""


class Sample(NamedTuple):
    time: int
    thread: int
    kind: int
    """Of a call, its `Call`. Of a tick, whether it fell in a call."""
    weight: int
    """How many calls, or nanoseconds, it stands for."""
    stack: Stack


def read(folder: Path) -> tuple[list[Sample], list[Sample]]:
    """The calls and the ticks of the processes that used CUDA, in their order."""
    processes = [_Process(path) for path in folder.glob("*.libraries")]
    return (
        sorted(sample for process in processes for sample in process.samples("call-stacks")),
        sorted(sample for process in processes for sample in process.samples("tick-stacks")),
    )


class _Process:
    def __init__(self, libraries: Path) -> None:
        self._path = libraries
        lines = [line.split(" ", 3) for line in os.fsdecode(libraries.read_bytes()).splitlines()]
        self._program = lines[0][3]
        self._parts = sorted((int(start), int(end), int(bias), path) for start, end, bias, path in lines)
        self._address = functools.cache(self._find_address)
        self._records = {
            suffix: _RECORD.findall(libraries.with_suffix(f".{suffix}").read_text("latin-1"))
            for suffix in ("call-stacks", "tick-stacks")
        }
        of_main = [(int(time), text) for word, time, _, text in self._records["tick-stacks"] if word != "@"]
        self._main_times, self._main_stacks = [time for time, _ in of_main], [text for _, text in of_main]

    def samples(self, suffix: str) -> list[Sample]:
        """One with no Python of its own gets the next stack of the main thread, which it asked for."""
        found = []
        for word, time, rest, python in self._records[suffix]:
            if word == "@":
                thread, kind, weight, *addresses = rest.split()
                frames = _frames(python)
                if not frames and (suffix == "call-stacks" or thread == self._path.stem):
                    place = bisect.bisect_left(self._main_times, int(time))
                    frames = _frames("".join(self._main_stacks[place : place + 1]))
                stack = Stack(tuple(map(self._address, addresses)), frames, self._program)
                found.append(Sample(int(time), int(thread), int(kind), int(weight), stack))
        return found

    def _find_address(self, text: str) -> Address:
        address = int(text, 16) - 1  # A frame holds the address after its call.
        start, end, bias, path = self._parts[bisect.bisect_right(self._parts, (address + 1,)) - 1]
        return Address(path, address - bias) if start <= address < end else Address("", 0)


@functools.lru_cache(maxsize=4096)
def _frames(text: str) -> tuple[Frame, ...]:
    """Python escapes all that is not ASCII."""
    plain = text.encode("latin-1").decode("unicode_escape", errors="replace")
    return tuple(Frame(path, int(line), function) for path, line, function in _FRAME.findall(plain))
