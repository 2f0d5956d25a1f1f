"""All that one run did, from the files of its processes. Times are nanoseconds on the host's clock."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...errors import ProgramFailure
from ...measuring.trace.cupti import HOST_COPIES, TRANSFERS, is_waiting
from ...toolchain import names
from . import files
from .files import BY_DEVICE, BY_HOST, BY_MARK, Array, Call, Event, Process
from .places import Places

ACTIVITY = np.dtype(
    {
        "names": ["start", "end", "called", "variant", "place", "stream", "device", "launcher", "is_first"],
        "formats": ["i8", "i8", "i8", "i4", "i4", "u4", "u1", "u2", "?"],
    }
)
"""`called` is when the host asked for it. `is_first` marks a process's first launch of each kernel."""
_MEMORY = Event.ALLOCATION, Event.VARIABLE


@dataclass(frozen=True)
class Variant:
    """A kernel at one launch shape, or a copy of one size."""

    name: str
    """Mangled."""
    grid: tuple[int, ...] = ()
    block: tuple[int, ...] = ()
    shared_bytes: int = 0
    registers: int = 0
    size: int = 0
    parent: str = ""
    """If it stands for the kernels that a kernel launches: the mangled name of that one."""
    rank: int = 0
    """Tells apart kernels that are alike in all the above, as XLA's can be, by which ran first."""
    handle: int = field(default=0, compare=False)
    """Differs between kernels of one name, within a process."""

    @property
    def threads(self) -> int:
        return math.prod(self.block)

    @property
    def sizes(self) -> list[str]:
        """Of its grid and its block, as "128x4"."""
        return [
            "x".join(map(str, size)).removesuffix("x1").removesuffix("x1") for size in (self.grid, self.block)
        ]

    @property
    def launch(self) -> str:
        """As CUDA C++ writes it."""
        return f"<<<{', '.join(self.sizes)}>>>"

    @property
    def is_kernel(self) -> bool:
        return self.name not in TRANSFERS

    @property
    def is_host_copy(self) -> bool:
        return self.name in HOST_COPIES

    @property
    def keeps_gpu_busy(self) -> bool:
        """False where the host or another GPU sets its time."""
        return not (self.is_host_copy or is_waiting(self.name))


class Trace:
    def __init__(self, folder: Path, command: str) -> None:
        """Raises `ProgramFailure` or `MachineFault` if it is not whole."""
        self.processes = files.processes(folder)
        self.places = Places(folder)
        self.code: dict[str, frozenset[int]] = {}
        """The digests of the machine code that was loaded under each kernel's name."""
        self._numbers: dict[Variant, int] = {}
        for process in self.processes:
            process.require_whole(command)
        parts = [self._read(process, command) for process in self.processes if process.said["end"]]
        self.variants = list(self._numbers)
        if not any(variant.is_kernel for variant in self.variants):
            raise ProgramFailure(
                f"`{command}` launched no kernel. Check that it uses the GPU, that not all its tests skip, "
                "and that it starts no container."
            )
        activities, calls, events = zip(*parts, strict=True)
        self.activities = _in_order(activities, "start")
        self.calls, self.events = _in_order(calls, "time"), _in_order(events, "time")

    def says(self, word: str) -> list[str]:
        return [text for process in self.processes for text in process.said[word]]

    @property
    def waits(self) -> Array:
        """When the host waited for the GPU."""
        return self.calls["time"][np.isin(self.calls["kind"], (Call.WAIT, Call.BLOCKING_COPY))]

    @property
    def memory_changes(self) -> Array:
        """The events of allocations and of modules' variables. Each value is the change in the bytes held."""
        return self.events[np.isin(self.events["kind"], _MEMORY)]

    def called_before(self, times: Array) -> Array:
        """The last activity that the host had asked for at each time."""
        return (np.searchsorted(np.maximum.accumulate(self.activities["called"]), times, "right") - 1).clip(0)

    def called_after(self, times: Array) -> Array:
        """The next one that it asked for, or else the last."""
        called = np.maximum.accumulate(self.activities["called"])
        return np.searchsorted(called, times).clip(max=len(called) - 1)

    def per_activity(self, read: Callable[[Variant], int]) -> Array:
        """What `read` gives for each activity's variant."""
        return np.array([read(variant) for variant in self.variants])[self.activities["variant"]]

    def events_of(self, kind: Event) -> Array:
        return self.events[self.events["kind"] == kind]

    def _read(self, process: Process, command: str) -> tuple[Array, Array, Array]:
        raw, calls = _in_order([process.records("activities")], "start"), process.records("calls")
        if not ((raw["start"] > 0) & (raw["end"] >= raw["start"])).all():
            raise ProgramFailure(
                f"Some of the work of `{command}` has no time. Have it wait for the GPU before it ends, and "
                "leave some of the GPU's memory free for CUPTI."
            )
        events, lines = process.records("events"), [line.split(" ", 10) for line in process.said["variant"]]
        listed = self._listed(lines, events)
        raw = self._with_children(raw, listed)
        found = np.empty(len(raw), ACTIVITY)
        for name in ("start", "end", "device", "launcher"):
            found[name] = raw[name]
        (pid,) = process.said["pid"]
        found["stream"] = raw["stream"] ^ (int(pid) << 16 & 0xFFFFFFFF)
        found["called"], handles = _calls_of(raw, _in_order([calls], "correlation"))
        found["variant"], found["is_first"] = self._number(raw["variant"], handles, listed)
        found["place"] = self.places.at(found["called"], pid, events, [line[-1] for line in lines])
        kept = [events[events["kind"] == Event.PAUSE], _allocations(events, calls)]
        return found, calls, np.concatenate(kept)

    def _listed(self, lines: list[list[str]], events: Array) -> list[Variant]:
        """Those of a process's log, as it numbers them. Their code is added to `code`."""
        digests, callees, variants = _by_key(events, Event.CODE), _by_key(events, Event.CALLEE), []
        for *texts, name in lines:
            *shape, shared_bytes, registers, size, name_digest = map(int, texts)
            codes = _with_callees(name_digest, digests, callees)
            self.code[name] = self.code.get(name, frozenset()) | codes
            variants.append(Variant(name, tuple(shape[:3]), tuple(shape[3:]), shared_bytes, registers, size))
        return variants

    def _with_children(self, raw: Array, listed: list[Variant]) -> Array:
        """Turn each mark into the kernels that ran between it and the one before it in its stream."""
        marks = raw["launcher"] == BY_MARK
        for stream in np.unique(raw["stream"][marks]):
            own = np.flatnonzero(raw["stream"] == stream)
            children, parents = own[1:][marks[own[1:]]], own[:-1][marks[own[1:]]]
            numbers, places = np.unique(raw["variant"][parents], return_inverse=True)
            raw["variant"][children] = len(listed) + places
            raw["correlation"][children] = raw["correlation"][parents]
            raw["end"][children] = raw["start"][children]
            raw["start"][children] = np.minimum(raw["end"][parents], raw["end"][children])
            for parent in (listed[number] for number in numbers):
                name = f"what {names.forms(parent.name)[0]} launches"
                listed.append(replace(parent, name=name, parent=parent.name))
                self.code[listed[-1].name] = frozenset()
        raw["launcher"][marks] = BY_DEVICE
        return _in_order([raw], "start")

    def _number(self, own_numbers: Array, handles: Array, listed: list[Variant]) -> tuple[Array, Array]:
        """Each activity's variant, as the run numbers them, and whether it is its kernel's first launch."""
        has_namesake = np.array([len(self.code[variant.name]) > 1 for variant in listed], bool)
        keys = own_numbers.astype(np.int64) << 17 | handles * has_namesake[own_numbers]
        distinct, firsts = np.unique(keys, return_index=True)
        numbers, is_first = np.zeros(len(distinct), np.int32), np.zeros(len(keys), bool)
        ranks, loaded = Counter[Variant](), set()
        for place in np.argsort(firsts).tolist():
            own_number, handle = divmod(int(distinct[place]), 1 << 17)
            variant = listed[own_number]
            ranked = replace(variant, rank=ranks[variant], handle=handle)
            numbers[place] = self._numbers.setdefault(ranked, len(self._numbers))
            ranks[variant] += 1
            is_first[firsts[place]] = (kernel := (variant.name, variant.registers, handle)) not in loaded
            loaded.add(kernel)
        return numbers[np.searchsorted(distinct, keys)], is_first


def _by_key(events: Array, kind: Event) -> dict[int, set[int]]:
    values = defaultdict(set)
    for _, _, key, value in events[events["kind"] == kind].tolist():
        values[key].add(value)
    return values


def _with_callees(kernel: int, digests: dict[int, set[int]], callees: dict[int, set[int]]) -> set[int]:
    """A digest for each kernel of that name, which covers the code of every function that it can reach."""
    reached, pending = set[int](), [kernel]
    while pending:
        found = callees[pending.pop()] - reached
        reached |= found
        pending += found
    called = sum(code for function in reached for code in digests[function])
    return {code + called for code in digests[kernel]}


def _in_order(parts: "tuple[Array, ...] | list[Array]", key: str) -> Array:
    records = parts[0] if len(parts) == 1 else np.concatenate(parts)
    is_sorted = (records[key][1:] >= records[key][:-1]).all()
    return records if is_sorted else records[np.argsort(records[key], kind="stable")]


def _calls_of(activities: Array, calls: Array) -> tuple[Array, Array]:
    """When each activity was asked for, and the handle of its kernel, or else of its graph."""
    handles = np.where(
        activities["launcher"] == BY_HOST, 0, activities["launcher"].astype(np.int32) + (1 << 16)
    )
    handles[activities["launcher"] == BY_DEVICE] = 0
    if not len(calls):
        return activities["start"], handles
    places = np.searchsorted(calls["correlation"], activities["correlation"]).clip(max=len(calls) - 1)
    is_known = calls["correlation"][places] == activities["correlation"]
    is_direct = is_known & (activities["launcher"] == BY_HOST) & (calls["kind"][places] == Call.LAUNCH)
    # What the device launched in a graph belongs with the latest work that the host did.
    called = calls["time"][places] * is_known
    called = np.where(is_known, called, np.maximum.accumulate(called))
    return np.where(called, called, activities["start"]), np.where(
        is_direct, calls["function"][places], handles
    )


def _allocations(events: Array, calls: Array) -> Array:
    """Without our own padding. What the process still holds at its end is freed then."""
    padding = {address: time for time, _, address, _ in events[events["kind"] == Event.PADDING].tolist()}
    held, changes = dict[int, int](), []
    for time, kind, address, size in _in_order([events[np.isin(events["kind"], _MEMORY)]], "time").tolist():
        if time >= padding.get(address, time + 1):
            del padding[address]
        else:
            changes.append((time, kind, address, size - held.pop(address, 0)))
            held[address] = size
    ended = max(events["time"].max(initial=0), calls["time"].max(initial=0)) + 1
    return np.array([*changes, (ended, Event.ALLOCATION, 0, -sum(held.values()))], events.dtype)
