"""The kernels of one build, or of a base and a head, as cases."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..model import Case, Detail, Origin, Outcome, Series, Terms, Value
from ..toolchain import occupancy
from ..toolchain.sass import MachineCode
from . import following
from .binaries import Binaries, Compiled
from .following import Track, Variants

LOCAL_MEMORY, USES_FP64, INDEXES_REGISTERS = "local_memory", "uses_fp64", "indexes_registers"
_VERSION = "2"


@dataclass
class Reading:
    """One side's."""

    binaries: Binaries
    outcomes: dict[Case, Outcome] = field(default_factory=dict)
    kernels: dict[Case, Compiled] = field(default_factory=dict)
    """The one behind each value."""


class _Measure(NamedTuple):
    unit: str
    of: Callable[[MachineCode, MachineCode | None], Value]
    """Of a kernel, given what it is compared with."""
    limit: float | None = None
    higher_is_better: bool = False


class _Entry(NamedTuple):
    kernel: Compiled
    value: Value


def _occupancy(code: MachineCode, other: MachineCode | None) -> Value:
    """If only one side has a launch bound, both take a block that it allows."""
    bounds = [side.threads for side in (other or code, code)]
    if all(bounds):
        threads, note = (
            code.threads,
            f"{' → '.join(map(str, dict.fromkeys(bounds)))} threads, its launch bound",
        )
    else:
        threads = min(filter(None, (*bounds, occupancy.USUAL_BLOCK)))
        note = f"{threads} threads"
    warps = occupancy.warps(code.capability, code.registers, code.shared_bytes, threads)
    return Value(warps, terms=Terms(note=f"assuming blocks of {note}"))


def _local_memory(code: MachineCode, other: MachineCode | None) -> Value:
    """A kernel that has some already may gain what a new sinf or printf needs."""
    gained = code.rare_bytes - other.rare_bytes if other else 0
    least_limit = gained / other.local_bytes if other and other.local_bytes and gained > 0 else 0
    return Value(code.local_bytes, terms=Terms(least_limit=least_limit))


def _indexes_registers(code: MachineCode, other: MachineCode | None) -> Value:
    """It is only shown if the array may have been in local memory before."""
    has_moved = other and other.local_bytes > code.local_bytes
    terms = Terms(least_limit=math.inf if has_moved else 0)
    return Value(int(code.indexes_registers), terms=terms)


def _measures(limit: float) -> dict[str, _Measure]:
    return {
        "occupancy": _Measure("warps", _occupancy, higher_is_better=True),
        LOCAL_MEMORY: _Measure("bytes", _local_memory, limit),
        USES_FP64: _Measure("flag", lambda code, _: Value(int(code.fp64 > 0)), 0),
        INDEXES_REGISTERS: _Measure("flag", _indexes_registers, 0),
        "registers": _Measure("registers", lambda code, _: Value(code.registers)),
        "instructions": _Measure(
            "instructions", lambda code, _: Value(sum(code.opcodes.values()), {Detail.PARTS: code.opcodes})
        ),
    }


def readings(sides: Sequence[Binaries], timed_by: Mapping[str, str]) -> list[Reading]:
    """Of one subject, or of a base and a head. A kernel that both have takes the head's name and file.

    `timed_by` has the owner of the series that time a kernel, by its mangled name.
    """
    is_paired = len(sides) > 1
    tracks = following.tracks(sides[0].kernels if is_paired else [], sides[-1].kernels)
    terms = _terms(tracks, timed_by, is_paired)
    found = [Reading(side, _architectures(side)) for side in sides]
    # The tighter limit counts, so that a branch cannot pass by widening its own.
    measures = _measures(min(side.recipe.limit or 0 for side in sides))
    files = defaultdict[str, dict[tuple[str, str], list[Track]]](lambda: defaultdict(list))
    for track in tracks:
        latest = next(filter(None, reversed(track)))
        files[latest.first.label][latest.name, latest.first.arch].append(track)
    for (label, namesakes), (name, measure) in itertools.product(files.items(), measures.items()):
        rows: dict[tuple[str, ...], Sequence[_Entry | None]] = {
            (repr(kernel + f" #{rank}" * (rank > 1)), repr(arch)): row
            for (kernel, arch), own in sorted(namesakes.items())
            if name != "occupancy" or int(arch.removeprefix("sm_")) in occupancy.SMS
            for rank, row in enumerate(_ranked(own, measure, terms), 1)
        }
        for case in _series(f"binaries.{label}.track_{name}", measure, list(rows)).cases:
            for reading, entry in zip(reversed(found), reversed(rows.get(case.params, ())), strict=False):
                if entry:
                    reading.kernels[case], reading.outcomes[case] = entry
    return found


def _series(name: str, measure: _Measure, params: Sequence[tuple[str, ...]]) -> Series:
    return Series(
        name,
        measure.unit,
        _VERSION,
        measure.limit,
        {axis: sorted({own[place] for own in params}) for place, axis in enumerate(("kernel", "arch"))},
        exact=True,
        higher_is_better=measure.higher_is_better,
        needs_gpu=False,
        origin=Origin.PROGRAM,
        is_optional=True,
    )


def _architectures(binaries: Binaries) -> dict[Case, Outcome]:
    """These may not come and go, so a branch that drops an architecture, or reads other files, is named."""
    counts = Counter(kernel.arch for kernel in binaries.kernels)
    globs = binaries.recipe.alias or " ".join(sorted(binaries.recipe.binaries))
    axes = {"arch": [repr(arch) for arch in sorted(counts)]}
    series = Series(
        "binaries.track_kernels", "kernels", globs, None, axes, True, needs_gpu=False, origin=Origin.PROGRAM
    )
    return {
        case: Value(counts[arch], warnings=binaries.warnings)
        for case, arch in zip(series.cases, sorted(counts), strict=True)
    }


def _ranked(
    namesakes: Sequence[Track], measure: _Measure, terms: Mapping[Track, Terms]
) -> list[tuple[_Entry | None, _Entry | None]]:
    """The base's and the head's value of each kernel that has one name, the head's highest first.

    Variants are compared by their rank, so one more variant is blamed for spills or double precision.
    """

    def size(entry: _Entry | None) -> tuple[float, list[tuple[str, float]]]:
        return (
            (entry.value.number, sorted(entry.value.details.get(Detail.PARTS, {}).items()))
            if entry
            else (-1, [])
        )

    def entries(own: Variants | None, other: Variants | None, shared: Terms) -> Iterator[_Entry]:
        for kernel in own.kernels if own else ():
            value = measure.of(kernel.code, other.first.code if other else None)
            note = "; ".join(filter(None, (shared.note, value.terms.note))) or None
            least_limit = value.terms.least_limit
            yield _Entry(kernel, replace(value, terms=replace(shared, note=note, least_limit=least_limit)))

    rows = [
        row
        for old, new in namesakes
        for row in itertools.zip_longest(
            sorted(entries(old, new, terms[old, new]), key=size, reverse=True),
            sorted(entries(new, old, terms[old, new]), key=size, reverse=True),
        )
    ]
    return sorted(rows, key=lambda row: (size(row[1]), size(row[0])), reverse=True)


def _terms(tracks: Sequence[Track], timed_by: Mapping[str, str], is_paired: bool) -> dict[Track, Terms]:
    changed = _changed(tracks) if is_paired else {}
    found = {}
    for old, new in tracks:
        owners = (timed_by.get(kernel.mangled) for kernel in (new.kernels if new else ()))
        found[old, new] = Terms(
            timed_by=next(filter(None, owners), None),
            note=_note(old, new) if new and is_paired else None,
            changed_kernel=changed.get(new) if new else None,
        )
    return found


def _changed(tracks: Sequence[Track]) -> dict[Variants, str]:
    """The head's kernels whose code the base lacks. Each has one name for all its architectures."""
    known = {(old.signature, code) for old, _ in tracks if old for code in old.fingerprints}
    known |= {(new.signature, code) for old, new in tracks if old and new for code in old.fingerprints}
    changed = [
        new
        for _, new in tracks
        if new and any((new.signature, code) not in known for code in new.fingerprints)
    ]
    codes = defaultdict(set)
    for new in changed:
        codes[new.name, new.first.arch].add(new.fingerprints)
    shared = {name for (name, _), own in codes.items() if len(own) > 1}
    return {new: f"{new.name} in {new.first.file}" if new.name in shared else new.name for new in changed}


def _note(old: Variants | None, new: Variants) -> str | None:
    if old:
        name = old.name if old.name != new.name and old.signature != new.signature else None
        file = f"in {old.first.file}" if old.first.label != new.first.label else None
        return f"was {' '.join(filter(None, (name, file)))}" if name or file else None
    costs = []
    if local_bytes := max(kernel.code.local_bytes for kernel in new.kernels):
        costs.append(f"{local_bytes} bytes of local memory")
    if any(kernel.code.fp64 for kernel in new.kernels):
        costs.append("double precision")
    if any(kernel.code.indexes_registers for kernel in new.kernels):
        costs.append("a run-time index into registers")
    return f"it uses {' and '.join(costs)}" if costs else None
