"""Record rounds for `calibrate`: the working tree's code on both sides, taking turns as in the gate."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from ..asv_bridge.interpreter import Interpreter
from ..errors import Problem
from ..machine import watch
from ..model import Case
from ..scheduler.scheduler import Scheduler
from ..scheduler.side import Side
from ..suites.sources import Suite


def record(
    interpreter: Interpreter, cases: Sequence[Case], rounds: int, step: Callable[[str], None]
) -> dict[str, Any]:
    """One load of a recording. Each case has two samples for each round."""
    sides = [Side(Suite(interpreter).sources(cases)) for _ in range(2)]
    scheduler = Scheduler(sides, lambda *_: contextlib.nullcontext(step))
    scheduler.run_rounds(dict.fromkeys(cases, rounds))
    for case, missing in (entry for side in sides for entry in side.samples.missing().items()):
        if missing.is_failure:
            raise Problem(f"FAILED: {case}\n{missing.reason}")
    pairs = {case: zip(*(side.samples.numbers(case) for side in sides), strict=False) for case in cases}
    samples = {
        case: numbers for case in cases if (numbers := [number for pair in pairs[case] for number in pair])
    }
    # Our series and asv's own kinds have rounds of their own.
    seen = [
        [process for stage in scheduler.conditions[number::rounds] for process in stage]
        for number in range(rounds)
    ]
    if not samples:
        raise Problem("None of the chosen cases is both gated and timed. Widen --bench.")
    return {
        "paired": True,
        "disturbed": [bool(watch.disturbances(conditions)) for conditions in seen for _ in sides],
        "disturbances": watch.disturbances([process for conditions in seen for process in conditions]),
        "cases": [
            {
                "case": str(case),
                "limit": case.series.limit,
                "higher_is_better": case.series.higher_is_better,
                "control": case.is_control,
                "samples": numbers,
            }
            for case, numbers in samples.items()
        ],
    }
