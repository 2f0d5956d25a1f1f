"""What a reader must be told beside the values: each thing once, however many cases it touched."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from ..machine import driver, watch
from ..units import by_text, count, some
from .side import Samples


def failures(taken: Mapping[str, Samples]) -> list[str]:
    """The keys say where each was taken, such as ` at 1a2b3c4d`."""
    cases = defaultdict(list)
    for where, samples in taken.items():
        for case, missing in samples.missing().items():
            if missing.is_failure:
                cases[missing.reason].append(f"{case}{where}")
    return [f"FAILED: {some(names)}\n{cause}" for cause, names in cases.items()]


def skips(taken: Iterable[Samples]) -> list[str]:
    cases = defaultdict(set)
    for case, missing in (entry for samples in taken for entry in samples.missing().items()):
        if not missing.is_failure:
            cases[missing.reason].add(case)
    lines = []
    if cases.pop(driver.ABSENT, None):
        lines.append(f"Nothing was timed: {driver.ABSENT}. Only series that need no GPU were recorded.")
    return lines + [f"Skipped {count(len(cases[reason]), 'case')}: {reason}." for reason in cases]


def warnings(taken: Collection[Samples]) -> list[str]:
    of_cases = {case: texts for samples in taken for case, texts in samples.warnings().items()}
    return watch.warnings([process for samples in taken for process in samples.conditions]) + by_text(
        of_cases
    )
