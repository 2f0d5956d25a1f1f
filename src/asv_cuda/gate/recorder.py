"""Record rounds for `calibrate`: the working tree's code on both sides, taking turns as in the gate."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from ..asv_bridge.interpreter import Interpreter
from ..errors import Problem
from ..machine import watch
from ..model import Case, Missing
from ..rounds.pairing import Pairing
from ..rounds.sampler import Sampler
from ..rounds.side import Side, Suite


def record(
    interpreter: Interpreter, cases: Sequence[Case], rounds: int, step: Callable[[str], None]
) -> dict[str, Any]:
    """One load of a recording. Each case has two samples for each round."""
    declared = {case: case for case in cases}
    sides = [Side([Suite(Sampler(interpreter), declared)], declared, is_base=False) for _ in range(2)]
    samples: dict[Case, list[float]] = {case: [] for case in cases}
    seen: list[list[watch.Conditions]] = [[] for _ in range(rounds)]
    with contextlib.closing(Pairing(sides)) as pairing:
        for is_stock, number in (
            (is_stock, number) for is_stock in (False, True) for number in range(rounds)
        ):
            wanted = {case: sides for case in samples if case.series.is_stock == is_stock}
            taken = pairing.take_round(wanted, lambda case: step(case.name))
            seen[number] += taken.conditions
            for case, outcome in (
                (case, each[side]) for case, each in taken.outcomes.items() for side in sides
            ):
                if isinstance(outcome, Missing) and outcome.is_failure:
                    raise Problem(f"FAILED: {case}\n{outcome.reason}")
                if isinstance(outcome, Missing):
                    samples.pop(case, None)
                elif case in samples:
                    samples[case].append(outcome.number)
    if not samples:
        raise Problem("None of the chosen cases is both gated and timed. Widen --bench.")
    return {
        "paired": True,
        "disturbed": [bool(watch.disturbances(each)) for each in seen for _ in sides],
        "disturbances": watch.disturbances([each for conditions in seen for each in conditions]),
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
