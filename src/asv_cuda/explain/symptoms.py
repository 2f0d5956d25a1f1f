"""Say in the field's words what moved between two launches, from Nsight Compute's counters.

A symptom is named only if its counter has moved, and by enough to matter. Each has a rough least cost, in
cycles of one SM, which must be a fair part of the time that the launch has lost.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from ..units import amount

INSTRUCTIONS, OPCODES = "inst_executed", "sass__inst_executed_per_opcode_with_modifier_all"
SPILLS = "sass__inst_executed_register_spilling"
"""Newer releases give this unasked, and older ones lack it."""
_LANES = "thread_inst_executed_true"
_SECTORS, _NEEDED_SECTORS = (
    "memory_l2_theoretical_sectors_global",
    "memory_l2_theoretical_sectors_global_ideal",
)
_PASSES, _NEEDED_PASSES = "memory_l1_wavefronts_shared", "memory_l1_wavefronts_shared_ideal"
_LOCAL_SECTORS = "memory_l2_theoretical_sectors_local"
_REPLAYS = "sm__idc_divergent_instruction_replays.sum"
_ATOMIC_PASSES = "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_atom.sum"
_BUSIEST_SLICE, _MEAN_SLICE = "lts__d_atomic_input_cycles_active.max", "lts__d_atomic_input_cycles_active.avg"
_WARPS, _CLOCK, _SMS = (
    "sm__warps_active.avg.per_cycle_active",
    "sm__cycles_elapsed.avg.per_second",
    "launch__sm_count",
)
METRICS = (
    *(INSTRUCTIONS, OPCODES, _LANES, _SECTORS, _NEEDED_SECTORS, _PASSES, _NEEDED_PASSES, _LOCAL_SECTORS),
    *(_REPLAYS, _ATOMIC_PASSES, _BUSIEST_SLICE, _MEAN_SLICE, _WARPS, _CLOCK, _SMS),
)

# The tensor pipe's own counter also counts HFMA2.MMA, with which the compiler merely sets a register.
_MATRIX, _DOUBLE = r"[A-Z]*MMA\b", r"D(ADD|FMA|MUL|SETP|MNMX)\b"
_GLOBAL_ATOMIC, _SHARED_ATOMIC, _RETRIED = r"(ATOMG?|REDG?)\b", r"ATOMS\b", r"ATOMS\.CAS"
_WARP, _SCHEDULERS, _SECTOR_BYTES = 32, 4, 32
_MOVED, _MORE_INSTRUCTIONS, _HOT = 1.25, 1.1, 3
_OF_THE_LOSS, _OF_THE_FIRST = 0.1, 0.5


class Counters(NamedTuple):
    """Of one launch."""

    totals: Mapping[str, float]
    by_offset: Mapping[str, Mapping[int, float]]
    opcodes: Mapping[str, float]
    """How often each ran, with its modifiers."""

    def total(self, metric: str) -> float:
        """Not a number where the GPU has no such counter, so that no comparison with it holds."""
        return self.totals.get(metric, math.nan)

    def ratio(self, metric: str, other: str) -> float:
        return self.total(metric) / self.total(other) if self.total(other) else 1

    def runs(self, opcode: str) -> float:
        return sum(count for name, count in self.opcodes.items() if re.match(opcode, name))


class Symptom(NamedTuple):
    name: str
    numbers: str
    """The two behind it."""
    cycles: float
    where: Callable[[Counters], Mapping[int, float]] = lambda side: {}
    """How much of it each instruction of a side has, by its offset."""
    opcode: str = ""
    """Only instructions that match this count there."""


def find(old: Counters, new: Counters, lost_seconds: float) -> list[Symptom]:
    """The costliest first."""
    lost = lost_seconds * new.total(_CLOCK) * new.total(_SMS)
    found = [
        symptom for rule in _RULES for symptom in rule(old, new) if symptom.cycles >= _OF_THE_LOSS * lost
    ]
    found.sort(key=lambda symptom: -symptom.cycles)
    return [own for own in found if own.cycles >= _OF_THE_FIRST * found[0].cycles] or list(
        _occupancy(old, new)
    )


def _tensor_cores(old: Counters, new: Counters) -> Iterator[Symptom]:
    before, after = old.runs(_MATRIX), new.runs(_MATRIX)
    if after < before / 2 and new.total(INSTRUCTIONS) > old.total(INSTRUCTIONS):
        yield Symptom("lost tensor cores", f"{_both(before, after)} matrix instructions", math.inf)


def _global_atomics(old: Counters, new: Counters) -> Iterator[Symptom]:
    before, after = old.total(_BUSIEST_SLICE), new.total(_BUSIEST_SLICE)
    if after > _MOVED * before:
        is_hot = new.ratio(_BUSIEST_SLICE, _MEAN_SLICE) >= _HOT
        yield Symptom(
            "contended atomics" if is_hot else "more atomic traffic",
            f"{_both(before, after)} cycles of atomics in the busiest slice of L2",
            (after - before) * new.total(_SMS),  # Every SM waits for that slice.
            _of_head(new),
            _GLOBAL_ATOMIC,
        )


def _shared_atomics(old: Counters, new: Counters) -> Iterator[Symptom]:
    before, after = old.total(_ATOMIC_PASSES), new.total(_ATOMIC_PASSES)
    if after > _MOVED * before:
        runs = old.runs(_SHARED_ATOMIC), new.runs(_SHARED_ATOMIC)
        takes_more_passes = runs[1] and after / runs[1] > _MOVED * (before / runs[0] if runs[0] else _HOT)
        is_retried = new.runs(_RETRIED) > _MOVED * old.runs(_RETRIED) and _has_fewer_lanes(old, new)
        yield Symptom(
            "contended atomics" if takes_more_passes or is_retried else "more atomic traffic",
            f"{_both(before, after)} passes of atomics through shared memory",
            after - before,
            _of_head(new),
            _SHARED_ATOMIC,
        )


def _local_memory(old: Counters, new: Counters) -> Iterator[Symptom]:
    before, after = old.total(_LOCAL_SECTORS), new.total(_LOCAL_SECTORS)
    if after > _MOVED * before:
        runs = old.runs("LDL|STL"), new.runs("LDL|STL")
        is_spill = new.total(SPILLS) - old.total(SPILLS) >= (runs[1] - runs[0]) / 2
        name = "spills" if is_spill else "an array in local memory"
        yield Symptom(
            name if SPILLS in new.totals else "spills, or an array in local memory",
            f"{_both(*runs)} loads and stores of local memory",
            after - before,
            lambda side: side.by_offset[_LOCAL_SECTORS],
        )


def _constants(old: Counters, new: Counters) -> Iterator[Symptom]:
    before, after = old.total(_REPLAYS), new.total(_REPLAYS)
    if after > _MOVED * before:
        numbers = f"{_both(before, after)} replays, for threads of a warp that read different addresses"
        yield Symptom("serialised constant loads", numbers, 2 * (after - before), _of_head(new), r"LDC\b")


def _banks(old: Counters, new: Counters) -> Iterator[Symptom]:
    before, after = (side.ratio(_PASSES, _NEEDED_PASSES) for side in (old, new))
    if after > _MOVED * before:
        of_atomics = max(0, new.total(_ATOMIC_PASSES) - old.total(_ATOMIC_PASSES))
        yield Symptom(
            "bank conflicts",
            f"{before:.1f} → {after:.1f} passes through shared memory for each that is needed",
            new.total(_NEEDED_PASSES) * (after - before) - of_atomics,
            _excess(_PASSES, _NEEDED_PASSES),
        )


def _global_memory(old: Counters, new: Counters) -> Iterator[Symptom]:
    before, after = (side.ratio(_SECTORS, _NEEDED_SECTORS) for side in (old, new))
    if after > _MOVED * before:
        yield Symptom(
            "uncoalesced accesses",
            f"{before:.1f} → {after:.1f} sectors of global memory for each that is needed",
            new.total(_NEEDED_SECTORS) * (after - before),
            _excess(_SECTORS, _NEEDED_SECTORS),
        )
    before, after = old.total(_NEEDED_SECTORS), new.total(_NEEDED_SECTORS)
    if after > _MOVED * before:
        sizes = " → ".join(amount(_SECTOR_BYTES * sectors, "bytes") for sectors in (before, after))
        numbers = f"{sizes} of global memory are read and written"
        yield Symptom("more memory traffic", numbers, after - before, lambda side: side.by_offset[_SECTORS])


def _double_precision(old: Counters, new: Counters) -> Iterator[Symptom]:
    before, after = old.runs(_DOUBLE), new.runs(_DOUBLE)
    if after > _MOVED * before:
        numbers = f"{_both(before, after)} such instructions"
        yield Symptom("double precision", numbers, 2 * (after - before), _executed, _DOUBLE)


def _instructions(old: Counters, new: Counters) -> Iterator[Symptom]:
    """A warp issues more either because its threads have more to do, or because fewer do it at once."""
    lanes = old.ratio(_LANES, INSTRUCTIONS), new.ratio(_LANES, INSTRUCTIONS)
    before, after = old.total(INSTRUCTIONS), new.total(INSTRUCTIONS)
    at_old_width = min(new.total(_LANES) / lanes[0], after) if lanes[0] else after
    if _has_fewer_lanes(old, new):
        yield Symptom(
            "divergence",
            f"{lanes[0]:.1f} → {lanes[1]:.1f} of a warp's {_WARP} threads are active",
            (after - max(at_old_width, before)) / _SCHEDULERS,
            _excess(INSTRUCTIONS, _LANES, 1 / _WARP),
        )
    if at_old_width > _MORE_INSTRUCTIONS * before:
        numbers = f"{_both(before, after)} are executed"
        yield Symptom("more instructions", numbers, (at_old_width - before) / _SCHEDULERS, _executed)


def _occupancy(old: Counters, new: Counters) -> Iterator[Symptom]:
    """Other symptoms change it too, so it is named only where there is none."""
    before, after = old.total(_WARPS), new.total(_WARPS)
    if before > _MOVED**2 * after:
        yield Symptom("lower occupancy", f"{before:.1f} → {after:.1f} warps are active on an SM", 0)


_RULES = (
    *(_tensor_cores, _global_atomics, _shared_atomics, _local_memory, _constants),
    *(_banks, _global_memory, _double_precision, _instructions),
)


def _has_fewer_lanes(old: Counters, new: Counters) -> bool:
    return old.ratio(_LANES, INSTRUCTIONS) > _MOVED * new.ratio(_LANES, INSTRUCTIONS)


def _both(before: float, after: float) -> str:
    return f"{before:,.0f} → {after:,.0f}"


def _executed(side: Counters) -> Mapping[int, float]:
    return side.by_offset.get(INSTRUCTIONS, {})


def _of_head(head: Counters) -> Callable[[Counters], Mapping[int, float]]:
    """For instructions that run no more often than they did, but take longer."""
    return lambda side: _executed(side) if side is head else {}


def _excess(metric: str, needed: str, scale: float = 1) -> Callable[[Counters], Mapping[int, float]]:
    return lambda side: {
        offset: value - scale * side.by_offset[needed].get(offset, 0)
        for offset, value in side.by_offset[metric].items()
    }
