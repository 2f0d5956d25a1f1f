"""The page of memory through which two live programs take turns. traces/inject/turns.c has the rules.

The side that is behind in its work goes next. A turn ends when its GPU work has, and never inside a graph's
capture. If a program's streams overlap, its turns are longer, and end only where the program itself waits.
"""

import ctypes
import enum
import mmap
from collections.abc import Sequence
from pathlib import Path

from .first_run import FirstRun

_SHORTEST_TURN, _LONGEST_TURN, _TURN_BETWEEN_WAITS = 0.002, 0.01, 0.05  # seconds
_FEWEST_TURNS = 25
_PATIENCE = 2.0
"""Turns are abandoned if one cannot end, or a side stands still, for this many seconds more than a run."""
_ABANDONED = {
    1: "a kernel seems to wait for a later launch",
    2: "several of its processes use the GPU at once",
    3: "one side stood still while the other was paused",
}


class Stage(enum.IntEnum):
    """The places at which a run waits until it is allowed further."""

    AT_DRIVER = 1
    AT_CONTEXT = 2
    HAS_CONTEXT = 3
    AT_STEADY_PART = 4
    RELEASED = 5


def _fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class _Side(ctypes.Structure):
    _fields_ = [
        *_fields(ctypes.c_int64, "launches expected_launches setup_launches waits_left launches_since_wait"),
        *_fields(ctypes.c_int32, "allowed reached is_away gpu_process process_count"),
        ("processes", ctypes.c_int32 * 64),
    ]


class _Page(ctypes.Structure):
    _fields_ = [
        *_fields(ctypes.c_int64, "turn_length patience"),
        *_fields(
            ctypes.c_int32, "abandoned only_after_waits keeps_pace_by_waits holder changes exiting_process"
        ),
        ("sides", _Side * 2),
    ]


class Turns:
    def __init__(self, path: Path, firsts: Sequence[FirstRun], *, sets_up_freely: bool) -> None:
        """Each side waits for its round at the driver, or with `sets_up_freely`, before its steady part."""
        self._path = path
        path.write_bytes(bytes(ctypes.sizeof(_Page)))
        with path.open("r+b") as file:
            self._page = page = _Page.from_buffer(mmap.mmap(file.fileno(), 0))
        # A turn that ends anywhere but after one of the program's waits would undo its streams' overlap.
        page.only_after_waits = any(first.overlaps_streams for first in firsts)
        length = min(first.steady_seconds for first in firsts) / _FEWEST_TURNS
        length = (
            _TURN_BETWEEN_WAITS if page.only_after_waits else min(max(length, _SHORTEST_TURN), _LONGEST_TURN)
        )
        page.turn_length = int(1e9 * length)
        page.patience = int(1e9 * (max(first.seconds for first in firsts) + _PATIENCE))
        page.keeps_pace_by_waits = all(first.tunes for first in firsts)
        for side, first in zip(page.sides, firsts, strict=True):
            side.setup_launches = first.setup_launches if sets_up_freely else 0
            side.expected_launches = max(1, first.launches - side.setup_launches)
            side.waits_left = first.waits
            side.allowed = Stage.AT_CONTEXT if sets_up_freely else 0

    def variables(self, side: int) -> dict[str, str]:
        return {"ASV_CUDA_TURNS": str(self._path), "ASV_CUDA_SIDE": str(side)}

    def allow(self, side: int, stage: Stage) -> None:
        self._page.sides[side].allowed = stage

    def reached(self, side: int) -> int:
        return self._page.sides[side].reached

    def release(self, sides: Sequence[int]) -> None:
        for side in sides:
            self.allow(side, Stage.RELEASED)

    def turn_off(self) -> None:
        """Each side still waits at the driver until it is released."""
        self._page.abandoned = -1

    def note_ends(self, sides: Sequence[int]) -> None:
        """Their commands have ended, perhaps by a crash in their turn."""
        for side in sides:
            self._page.sides[side].is_away = True
            if self._page.holder == side + 1:
                self._page.holder = 0

    @property
    def why_abandoned(self) -> str | None:
        return _ABANDONED.get(self._page.abandoned)
