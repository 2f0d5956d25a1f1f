"""What a reader must be told beside the values: each thing once, however many cases it touched."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from ..machine import driver, watch
from ..units import by_text, count, some
from .runner import Runner


def failures(runners: Mapping[str, Runner]) -> list[str]:
    """The keys say where each runner ran, such as ` at 1a2b3c4d`."""
    cases = defaultdict(list)
    for where, runner in runners.items():
        for case, missing in runner.missing().items():
            if missing.is_failure:
                cases[missing.reason].append(f"{case}{where}")
    return [f"FAILED: {some(names)}\n{cause}" for cause, names in cases.items()]


def skips(runners: Iterable[Runner]) -> list[str]:
    cases = defaultdict(set)
    for case, missing in (each for runner in runners for each in runner.missing().items()):
        if not missing.is_failure:
            cases[missing.reason].add(case)
    lines = []
    if cases.pop(driver.ABSENT, None):
        lines.append(f"Nothing was timed: {driver.ABSENT}. Only series that need no GPU were recorded.")
    return lines + [f"Skipped {count(len(each), 'case')}: {reason}." for reason, each in cases.items()]


def warnings(runners: Collection[Runner]) -> list[str]:
    spoken = {case: texts for runner in runners for case, texts in runner.warnings().items()}
    return watch.warnings([each for runner in runners for each in runner.conditions]) + by_text(spoken)
