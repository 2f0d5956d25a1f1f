"""How often the gate would err on a machine, found by dealing its recorded rounds to the two sides."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from . import inference
from .inference import RETAKES, ROUNDS, Array, Status

LEAST_ROUNDS = 4 * ROUNDS
"""Both sides, and both again for the suspects, with no round used twice."""
TRIALS = 2000


class Plant(NamedTuple):
    cases: str
    factor: float
    one_case: bool
    """Whether each trial slows one of the matching cases alone, and not all."""


PLANTS = {
    "2% in a reduction": Plant(r"warp_reduce\..*'tuned'", 1.02, one_case=True),
    "5% in the launcher": Plant(r"launch\.Launch\.track_enqueue_ratio\('bound'", 1.05, one_case=False),
}


@dataclass(frozen=True)
class Recording:
    """The gated, timed cases under one load."""

    names: list[str]
    design: inference.Design
    samples: Array
    disturbed: Array
    """For each round."""

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Recording":
        names, limits, controls, samples = (
            [case[key] for case in content["cases"]] for key in ("case", "limit", "control", "samples")
        )
        design = inference.Design(
            np.array(limits, float), np.ones(len(names), bool), np.array(controls, bool)
        )
        recording = cls(names, design, np.array(samples, float), np.array(content["disturbed"], bool))
        if (
            recording.samples.shape != (len(names), len(recording.disturbed))
            or len(samples[0]) < LEAST_ROUNDS
        ):
            raise ValueError(f"every case needs the same number of rounds, and at least {LEAST_ROUNDS}")
        return recording

    def spreads(self) -> Array:
        return self.samples.std(axis=1, ddof=1) / np.median(self.samples, axis=1)


def rates(recording: Recording, plant: Plant | None = None, trials: int = TRIALS) -> dict[str, float] | None:
    """The share of runs that `failed`, gave `no_verdict`, `caught` the plant, and `blamed_others`.

    None if the recording has no case for the plant.
    """
    random, seen = np.random.default_rng(0), Counter[str]()
    targets = [i for i, name in enumerate(recording.names) if plant and re.match(plant.cases, name)]
    if plant and not targets:
        return None
    for _ in range(trials):
        factors = np.ones(len(recording.names))
        if plant:
            factors[random.choice(targets) if plant.one_case else targets] = plant.factor
        blamed, in_doubt = _trial(recording, factors, random.permutation(len(recording.disturbed)))
        seen["failed"] += bool(blamed.any())
        seen["no_verdict"] += in_doubt
        seen["caught"] += bool(blamed[factors > 1].any())
        seen["blamed_others"] += bool(blamed[factors == 1].any())
    return {outcome: count / trials for outcome, count in seen.items()}


def _trial(recording: Recording, factors: Array, order: Array) -> tuple[Array, bool]:
    retakes = min(RETAKES, len(order) - LEAST_ROUNDS)
    order = np.delete(order, np.flatnonzero(recording.disturbed[order])[:retakes])
    hands = order[:LEAST_ROUNDS].reshape(4, ROUNDS)
    base, head, base_again, head_again = (recording.samples[:, hand] for hand in hands)
    head, head_again = head * factors[:, None], head_again * factors[:, None]
    design = recording.design
    changes = inference.decide(design, (base, head), lambda cases: (base_again[cases], head_again[cases]))
    spoiled = bool(inference.spoilers(design, changes, disturbed=int(recording.disturbed[hands].sum())))
    blamed = (changes.status == Status.SLOWER) & design.judged & (not spoiled)
    return blamed, not blamed.any() and (spoiled or bool(inference.doubts(design, changes)))
