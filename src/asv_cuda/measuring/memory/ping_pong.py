"""The time for a flag to go one way between two players.

They pass a rising count through a flag each, as ROCm's iris does, by relaxed accesses at system scope. A GPU
plays against itself from its first and its last SM, and against a C loop on the host through pinned memory.
"""

import ctypes
import statistics
from pathlib import Path

import cupy
import numpy as np

from ...errors import Problem
from ...toolchain import host_c
from .. import device
from . import sms

_SOURCE = Path(__file__).with_name("ping_pong.cu")
_LEAD, _RALLIES = 32, 256
_PATIENCE = 1.0
# Each batch has mailboxes of its own, since an address decides which slice of L2 serves it.
_BATCHES = 15
_SPACING = 4096 + 256


class Player:
    """One thread on one SM of the GPU that is current when it is made."""

    def __init__(self, sm: int) -> None:
        self._gpu, self._sm = cupy.cuda.Device(), np.uint32(sm)
        # All loaded and allocated now: done while the other player spins, either would wait for it.
        self._kernel, self._grid = device.kernel(_SOURCE, "play"), sms.covering_grid()
        self._kernel.compile()
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self._mailboxes = device.filled(_BATCHES * _SPACING, np.uint8)
        self._claims = device.filled((_BATCHES, 1), np.uint32)
        self._outcomes = device.filled((_BATCHES, 2), np.uint64)
        device.wait()

    def mailbox(self, batch: int) -> int:
        return self._mailboxes.data.ptr + batch * _SPACING

    def begin(self, batch: int, mine: int, theirs: int, *, serves: bool) -> None:
        rules = (np.int32(serves), np.uint32(_LEAD), np.uint32(_RALLIES), np.uint64(_PATIENCE * 1e9))
        with self._gpu, self._stream:
            where = (self._sm, self._claims[batch], np.uint64(mine), np.uint64(theirs))
            self._kernel(self._grid, (32,), (*where, *rules, self._outcomes[batch]))

    def finish(self, batch: int) -> float:
        with self._gpu:
            device.wait(self._stream)
            nanoseconds, answered = self._outcomes[batch].get().tolist()
        if answered != _LEAD + _RALLIES:
            raise Problem(
                f"The partner did not answer within {_PATIENCE:g} s, after {answered} rallies. "
                "Stop other work on the GPUs, unset CUDA_LAUNCH_BLOCKING, and check the link between them."
            )
        return nanoseconds / 1e9 / _RALLIES / 2


def between(server: Player, partner: Player) -> float:
    seconds = []
    for batch in range(_BATCHES):
        partner.begin(batch, partner.mailbox(batch), server.mailbox(batch), serves=False)
        server.begin(batch, server.mailbox(batch), partner.mailbox(batch), serves=True)
        seconds.append(server.finish(batch))
        partner.finish(batch)
    return statistics.median(seconds)


def host_player() -> ctypes.CDLL:
    return host_c.library(Path(__file__).with_name("host_player.c"))


def with_host(server: Player) -> float:
    """Both mailboxes are in pinned memory, since the host cannot reach a GPU's."""
    answer, pinned = host_player().answer, device.Mapped(_BATCHES * _SPACING)
    ctypes.memset(pinned.ptr, 0, _BATCHES * _SPACING)
    seconds = []
    for batch in range(_BATCHES):
        gpus = pinned.ptr + batch * _SPACING
        hosts = gpus + _SPACING // 2
        server.begin(batch, gpus, hosts, serves=True)
        answer(ctypes.c_void_p(hosts), ctypes.c_void_p(gpus), _LEAD + _RALLIES, round(_PATIENCE * 1e3))
        seconds.append(server.finish(batch))
    return statistics.median(seconds)
