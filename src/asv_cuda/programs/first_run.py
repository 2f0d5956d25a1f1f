"""What the first run of a program shows about whether another may run beside it."""

import itertools
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..files import CachedRecord
from ..supervisor.claims import is_shareable
from ..workspace.record import CLAIM, WRITE, Access, is_in
from .runs import TracedRun
from .traces.profile import Profile, Work
from .traces.trace import Trace

_ADDRESSES = "/port", "/socket"
_OVERLAP = 1.02
_MOST_MEMORY = 0.4  # of the GPU's


@dataclass(frozen=True)
class FirstRun(CachedRecord):
    seconds: float
    seconds_to_set_up: float
    steady_seconds: float
    launches: int
    setup_launches: int
    waits: int
    tunes: bool
    gpu_processes: int
    device_bytes: int
    resident_bytes: int
    ran_out_of_memory: bool
    overlaps_streams: bool
    launches_graphs_on_device: bool
    claimed: list[str]
    """The files that it wrote, and the addresses at which it listened."""
    claimed_before_cuda: int
    """How many of those."""
    lasting: list[str]
    """Those that are surely not temporary files."""
    root: str
    """Of its checkout."""

    @classmethod
    def of(cls, run: TracedRun, trace: Trace, accesses: Sequence[Access]) -> "FirstRun":
        profile, ours = Profile.of(trace, *run.span), (run.folder, run.program.caches)
        steady = Work.sum(profile.steady_work(profile.parts).values())

        def is_claim(access: Access) -> bool:
            is_own = is_in(access.real, *ours) or is_shareable(os.fsencode(access.real))
            return access.kind in (WRITE, CLAIM) and not is_own

        early = itertools.takewhile(
            lambda access: not (access.kind == WRITE and is_in(access.real, run.folder)), accesses
        )
        claims = list(filter(is_claim, accesses))
        return cls(
            seconds=(run.span[1] - run.span[0]) / 1e9,
            seconds_to_set_up=profile.pace.seconds_to_set_up,
            steady_seconds=steady.elapsed,
            launches=profile.pace.launches,
            setup_launches=profile.pace.setup_launches,
            waits=profile.pace.waits,
            tunes=bool(profile.candidates),
            gpu_processes=len(trace.processes),
            device_bytes=sum(part.memory for part in profile.parts.values()),
            resident_bytes=1024 * sum(map(int, trace.says("resident"))),
            ran_out_of_memory=bool(trace.says("out-of-memory")),
            overlaps_streams=profile.pace.overlap > _OVERLAP,
            launches_graphs_on_device=bool(trace.says("device-graphs")),
            claimed=[access.real for access in claims],
            claimed_before_cuda=sum(map(is_claim, early)),
            lasting=[
                access.real
                for access in claims
                if is_in(access.real, *_ADDRESSES) or Path(access.real).exists()
            ],
            root=str(run.program.workspace.root),
        )


def conflict(old: FirstRun, new: FirstRun) -> str | None:
    """Why the two must not run at once, if there is a reason."""
    if not (both := sorted(set(old.claimed).intersection(new.claimed))):
        return None
    kind, _, name = both[0][1:].partition("/")
    return f"both listen at the {kind} {name}" if is_in(both[0], *_ADDRESSES) else f"both write {both[0]}"


def crowding(firsts: Sequence[FirstRun], gpu_bytes: int | None) -> str | None:
    """Why they must not be on the GPU at once, if there is a reason."""
    is_large = gpu_bytes and max(first.device_bytes for first in firsts) > _MOST_MEMORY * gpu_bytes
    if is_large or any(first.ran_out_of_memory for first in firsts):
        return "it takes much of the GPU's memory, as JAX does unless XLA_PYTHON_CLIENT_PREALLOCATE is false"
    return None


def share_files(old: FirstRun, new: FirstRun, *, only_before_cuda: bool = False) -> bool:
    """Whether two runs of one side would write one file: it lasts, or the other side has one of that name."""
    names = []
    for first in (old, new):
        claimed = first.claimed[: first.claimed_before_cuda if only_before_cuda else None]
        if set(claimed).intersection(first.lasting):
            return True
        names.append({os.path.relpath(path, first.root) for path in claimed})
    return bool(names[0] & names[1])
