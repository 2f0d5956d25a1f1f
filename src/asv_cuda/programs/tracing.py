"""Run a command with inject.c in each of its processes, and add up what they wrote."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..errors import MachineFault, NoTrace, Problem, ProgramFailure, Skip
from ..measuring.trace import cupti
from ..toolchain import host_c, names, nvrtc

MOST_LAUNCHES = 50_000_000
HOST_COPIES = "copy to the device", "copy to the host", "copy on the host"
"""The host's memory and load set their time, so they are no part of the total."""
_NOT_KERNELS = *HOST_COPIES, "copy on the device", "copy to a peer", "memset"
_RECORD = np.dtype([("start", "<i8"), ("end", "<i8"), ("name", "<u4"), ("device", "<u4")])


class Launches(NamedTuple):
    number: int
    seconds: float
    """Of them all."""


@dataclass(frozen=True)
class Trace:
    kernels: dict[str, Launches]
    """By name, the longest first. Copies and memsets are here too."""
    busy: float
    """Seconds in which anything ran. Work that overlaps counts once on each GPU."""


def variables(folder: Path) -> dict[str, str]:
    """Those under which every process that uses CUDA writes its trace in `folder`."""
    try:
        library = str(host_c.library(Path(__file__).with_name("inject.c"))._name)
    except Skip as reason:
        raise MachineFault(f"A program cannot be traced, since {reason}.") from None
    # LD_PRELOAD has no way to quote a space or a colon, which the cache's path may hold.
    (link := folder / "asv_cuda_inject.so").symlink_to(library)
    return {
        "CUDA_INJECTION64_PATH": str(link),
        "LD_PRELOAD": f"{os.environ.get('LD_PRELOAD', '')} {link}".strip(),
        "ASV_CUDA_TRACE": str(folder),
        "ASV_CUDA_CUPTI": cupti.library()._name,
    }


def processes(folder: Path) -> int:
    """How many have begun to use CUDA so far. Raises `Problem` once their traces are too long to read."""
    files = list(folder.glob("*.rec"))
    if sum(file.stat().st_size for file in files) > MOST_LAUNCHES * _RECORD.itemsize:
        raise Problem(f"The program makes over {MOST_LAUNCHES:,} launches. Give it fewer steps.")
    return len(files)


def read(folder: Path, command: str) -> Trace:
    processes(folder)
    counts, nanoseconds = defaultdict[str, int](int), defaultdict[str, float](float)
    spans: dict[int, list[tuple[NDArray[np.int64], NDArray[np.int64]]]] = defaultdict(list)
    for path in sorted(folder.glob("*.log")):
        log = defaultdict(list)
        for word, _, text in (line.partition(" ") for line in path.read_text(errors="replace").splitlines()):
            log[word].append(text)
        _require_whole(log, command)
        records, own = np.fromfile(path.with_suffix(".rec"), _RECORD), log["name"]
        if not ((records["start"] > 0) & (records["end"] >= records["start"])).all():
            raise ProgramFailure(
                f"Some of the work of `{command}` has no time. Have it wait for the GPU before it ends, and "
                "leave some of the GPU's memory free for CUPTI."
            )
        durations = np.bincount(records["name"], records["end"] - records["start"], len(own))
        for name, count, duration in zip(
            own, np.bincount(records["name"], None, len(own)), durations, strict=True
        ):
            counts[name] += int(count)
            nanoseconds[name] += float(duration)
        is_counted = np.array([name not in HOST_COPIES for name in own], bool)[records["name"]]
        for device in np.unique(records["device"]):
            chosen = is_counted & (records["device"] == device)
            spans[device].append((records["start"][chosen], records["end"][chosen]))
    if not counts.keys() - _NOT_KERNELS:
        raise ProgramFailure(
            f"`{command}` launched no kernel. Check that it uses the GPU, that not all its tests skip, "
            "and that it hands its environment to any process that it starts."
        )
    kernels: dict[str, Launches] = {}
    for mangled, name in names.stable(counts).items():
        number, seconds = kernels.get(name, (0, 0.0))
        kernels[name] = Launches(number + counts[mangled], seconds + nanoseconds[mangled] / 1e9)
    longest_first = dict(sorted(kernels.items(), key=lambda each: -each[1].seconds))
    return Trace(longest_first, sum(map(_union, spans.values())) / 1e9)


def _require_whole(log: dict[str, list[str]], command: str) -> None:
    who = f"{''.join(log['process'])}, a process of `{command}`,"
    if log["error"]:
        raise NoTrace(
            f"{who} cannot be traced: {log['error'][0]}. CUPTI serves one client, so run without Nsight or "
            f"compute-sanitizer. It must also fit the driver. {nvrtc.INSTALL}"
        )
    if log["context"] and not log["end"]:
        raise ProgramFailure(
            f"{who} was killed, or left running, before its trace was whole. "
            "Have the command wait for it, or stop it with SIGTERM."
        )
    if log["context"] and log["taken"]:
        raise ProgramFailure(
            f"{who} used CUPTI itself, which took the trace. Turn off its profiler, such as torch.profiler. "
            "If it is a benchmark that writes JSON, name that file with --values."
        )
    if log["dropped"]:
        raise MachineFault(
            f"CUPTI dropped records of {who[:-1]}. Leave it more of the host's and the GPU's memory."
        )


def _union(spans: Sequence[tuple[NDArray[np.int64], NDArray[np.int64]]]) -> int:
    """The length that the spans cover. With both sorted, a gap lies between an end and the next start."""
    starts, ends = (np.concatenate(side) for side in zip(*spans, strict=True))
    starts.sort()
    ends.sort()
    np.maximum(starts[1:], ends[:-1], out=starts[1:])
    return int((ends - starts).sum())
