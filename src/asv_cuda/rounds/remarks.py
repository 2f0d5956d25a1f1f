"""What a reader must be told beside the values: each thing once, however many cases it touched."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from ..machine import driver
from ..units import count
from .runner import Runner

_NAMED_CASES = 3


def failures(runners: Mapping[str, Runner]) -> list[str]:
    """The keys say where each runner ran, such as ` at 1a2b3c4d`."""
    cases = defaultdict(list)
    for where, runner in runners.items():
        for case, outcomes in runner.outcomes.items():
            if outcomes[-1].failed:
                cases[outcomes[-1].failed].append(f"{case}{where}")
    return [f"FAILED: {_some(names)}\n{cause}" for cause, names in cases.items()]


def skips(runners: Iterable[Runner]) -> list[str]:
    cases = defaultdict(set)
    for runner in runners:
        for case, outcomes in runner.outcomes.items():
            if outcomes[-1].skipped:
                cases[outcomes[-1].skipped].add(case)
    lines = [
        f"Skipped {count(len(each), 'case')}: {reason}."
        for reason, each in cases.items()
        if reason != driver.ABSENT
    ]
    if not driver.is_expected():
        lines.append(f"Nothing was timed: {driver.ABSENT}. Only the codegen series can be recorded here.")
    return lines


def warnings(runners: Iterable[Runner]) -> list[str]:
    return disturbances([conditions for runner in runners for conditions in runner.conditions])


def disturbances(seen: Sequence[Mapping[str, Any]]) -> list[str]:
    lines = []
    if faults := [each["clock_faults"] for each in seen if each["clock_faults"]]:
        lines.append(
            f"This GPU's clocks failed the audit in {len(faults)} of {len(seen)} processes: "
            f"{'; '.join(faults[0])}. Distrust its device-side figures, and run `asv-cuda doctor`."
        )
    if reasons := sorted({reason for each in seen for reason in each["throttling"] or ()}):
        lines.append(f"The GPU was throttled ({', '.join(reasons)}), so its times may be high.")
    if others := max((each["other_processes"] or 0 for each in seen), default=0):
        lines.append(f"The GPU had {others} other process(es) on it, so its times may be high.")
    return lines


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMED_CASES
    return ", ".join(names[:_NAMED_CASES]) + (f" and {more} more" if more > 0 else "")
