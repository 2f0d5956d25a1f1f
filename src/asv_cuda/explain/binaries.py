"""Explain the failures of `--binaries`, once for each kernel, template or source line."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import Problem
from ..model import Explanation, Finding, Reason, Status, Topic
from ..programs.binaries import Compiled
from ..programs.machine_code import INDEXES_REGISTERS, LOCAL_MEMORY, USES_FP64, Reading
from ..programs.sources import BinariesSource
from ..scheduler.source import Source
from ..toolchain import fatbin, names
from ..units import some
from . import listings
from .code_changes import Comparison
from .listings import Kernel, Listing
from .source_files import Line

_MOST_READ = 40
"""Kernels whose instructions are read again. Any others are told by their totals."""
_NO_LINES = "Build with -lineinfo to see the source line."


class _Cost(NamedTuple):
    verb: str
    rest: str
    sentence: Callable[[Comparison], str | None]
    lines: Callable[[Comparison], list[Line]]


_COSTS = {
    LOCAL_MEMORY: _Cost(
        "use", "local memory", Comparison.local_memory, lambda own: own.lines(lambda step: step.is_local)
    ),
    USES_FP64: _Cost(
        "compute",
        "in double precision",
        Comparison.double_precision,
        lambda own: own.lines(lambda step: step.is_fp64),
    ),
    INDEXES_REGISTERS: _Cost(
        "keep", "a long indexed array in registers", Comparison.register_array, Comparison.indexing_lines
    ),
}


class _Fault(NamedTuple):
    finding: Finding
    old: Compiled
    new: Compiled

    @property
    def measure(self) -> str:
        return self.finding.case.series.measure

    @property
    def name(self) -> str:
        return names.forms(self.new.mangled)[0]


def explanations(
    blamed: Sequence[Finding], base: Sequence[Source], head: Sequence[Source]
) -> list[Explanation]:
    """For those of `blamed` that are about a kernel's machine code. The worst comes first."""
    old, new = _reading(base), _reading(head)
    if not (old and new):
        return []
    faults = [
        _Fault(finding, old.kernels[finding.case], new.kernels[finding.case])
        for finding in sorted(blamed, key=lambda finding: (finding.before or 0) - (finding.after or 0))
        if finding.status is Status.SLOWER and finding.case in old.kernels and finding.case in new.kernels
    ]
    templates = defaultdict(list)
    for fault in faults:
        is_template = names.arguments(fault.new.mangled)
        templates[names.family(fault.new.mangled), "" if is_template else fault.new.file].append(fault)
    comparisons = _compared([lead for own in templates.values() for lead in _leads(own)], old, new)
    causes = defaultdict[Hashable, list[_Fault]](list)
    for template, own in templates.items():
        lines = [(lead.measure, _first_line(lead, comparisons[lead.new, lead.old])) for lead in _leads(own)]
        causes[frozenset(lines) if all(line for _, line in lines) else template] += own
    return [_explanation(own, comparisons) for own in causes.values()]


def _reading(sources: Sequence[Source]) -> Reading | None:
    return next((source.reading for source in sources if isinstance(source, BinariesSource)), None)


def _leads(faults: Sequence[_Fault]) -> list[_Fault]:
    """The first of each measure, which stands for the others."""
    first: dict[str, _Fault] = {}
    for fault in faults:
        first.setdefault(fault.measure, fault)
    return list(first.values())


def _compared(
    faults: Sequence[_Fault], old: Reading, new: Reading
) -> dict[tuple[Compiled, Compiled], Comparison]:
    roots = {fault.old: old.binaries.root for fault in faults[:_MOST_READ]}
    roots |= {fault.new: new.binaries.root for fault in faults[:_MOST_READ]}
    cubins = functools.cache(lambda path: list(fatbin.cubins(path)))

    def kernel(compiled: Compiled, root: Path) -> Kernel:
        own, *others = (cubins(path)[number] for path, number in compiled.cubins)
        return Kernel(own, compiled.mangled, root, tuple(others))

    read: dict[Compiled, Listing | None] = {}
    with contextlib.suppress(Problem, OSError, IndexError):  # A later run may have rewritten a cache.
        read = dict(zip(roots, listings.read([kernel(*entry) for entry in roots.items()]), strict=True))
    return {
        (fault.new, fault.old): Comparison(
            *(read.get(side) or Listing(side.code, []) for side in (fault.old, fault.new))
        )
        for fault in faults
    }


def _first_line(fault: _Fault, comparison: Comparison) -> Hashable:
    lines = _COSTS[fault.measure].lines(comparison)
    return lines[0] if lines else None


def _explanation(
    faults: Sequence[_Fault], comparisons: dict[tuple[Compiled, Compiled], Comparison]
) -> Explanation:
    leads, kernels = _leads(faults), list(dict.fromkeys(fault.name for fault in faults))
    is_folded = len({fault.new for fault in faults}) > 1
    reasons = []
    for lead in leads:
        comparison = comparisons[lead.new, lead.old]
        text = _COSTS[lead.measure].sentence(comparison)
        evidence = [f"These numbers are of {lead.name:.200}, for {lead.new.arch}."] if is_folded else []
        if (former := names.forms(lead.old.mangled)[0]) != lead.name and lead is leads[0]:
            evidence.append(f"On the base, it was {former:.200}.")
        if lead is leads[-1] and comparison.lacks_lines:
            evidence.append(_NO_LINES)
        reasons.append(Reason(Topic.MACHINE_CODE, text or "", evidence=evidence))
    summary = f"{_subject(faults, kernels)} now {_deeds(faults, is_plural=len(kernels) > 1)}."
    return Explanation(
        summary, [fault.finding.case for fault in faults], reasons, leads[0].finding.case.series.unit
    )


def _subject(faults: Sequence[_Fault], kernels: Sequence[str]) -> str:
    families = list(dict.fromkeys(f"{names.family(fault.new.mangled):.200}" for fault in faults))
    if len(kernels) == 1:
        return f"{kernels[0]:.200}"
    if len(families) == 1:
        return f"{len(kernels)} instances of {families[0]}"
    return f"{len(kernels)} kernels ({some(families)})"


def _deeds(faults: Sequence[_Fault], *, is_plural: bool) -> str:
    """Joined by "or" unless every kernel has every fault."""
    ending, leads, deeds = "" if is_plural else "s", _leads(faults), []
    for lead in leads:
        cost = _COSTS[lead.measure]
        deeds.append(f"{cost.verb}{ending} {'more ' if lead.finding.before else ''}{cost.rest}")
    kinds = len({(fault.name, fault.measure) for fault in faults})
    return (" and " if kinds == len(leads) * len({fault.name for fault in faults}) else " or ").join(deeds)
