"""How often the gate would err on a machine, found by shuffling its recorded rounds between the two sides."""

from collections import Counter
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..judge import inference
from ..judge.inference import RETAKES, ROUNDS, STAGES, Array
from ..judge.limits import relative
from ..model import Status

LEAST_ROUNDS = 4 * ROUNDS
"""Two stages on both sides, with no round used twice."""
TRIALS = 2000
_LEAST_PLANT = 0.01


class Plant(NamedTuple):
    """A made-up slowdown. Each trial applies it to one of the `groups` of cases, given by their rows."""

    groups: list[list[int]]
    size: float


@dataclass(frozen=True)
class Recording:
    """The timed cases that have a limit, under one load."""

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
        control = np.array(controls, bool)
        higher = np.array([case.get("higher_is_better", False) for case in content["cases"]], bool)
        design = inference.Design(np.array(limits, float), higher, ~control, control)
        recording = cls(names, design, np.array(samples, float), np.array(content["disturbed"], bool))
        if (
            recording.samples.shape != (len(names), len(recording.disturbed))
            or len(samples[0]) < LEAST_ROUNDS
        ):
            raise ValueError(f"every case needs the same number of rounds, and at least {LEAST_ROUNDS}")
        return recording

    def spreads(self) -> Array:
        return np.abs(relative(self.samples.std(axis=1, ddof=1), np.median(self.samples, axis=1)))

    def plants(self) -> dict[float, Plant]:
        """For each limit in the suite: twice that limit, in one of the cases that have it."""
        gated, limits = self.design.gated, self.design.limits
        return {
            limit: Plant(
                np.flatnonzero(gated & (limits == limit))[:, None].tolist(), 2 * limit or _LEAST_PLANT
            )
            for limit in np.unique(limits[gated]).tolist()
        }


def rates(recording: Recording, plant: Plant | None = None, trials: int = TRIALS) -> dict[str, float]:
    """The fraction of runs that `failed`, gave `no_verdict`, `caught` the plant, and `blamed_others`."""
    random, seen = np.random.default_rng(0), Counter[str]()
    for _ in range(trials):
        sizes = np.zeros(len(recording.names))
        if plant:
            sizes[plant.groups[random.integers(len(plant.groups))]] = plant.size
        blamed, is_inconclusive = _trial(recording, sizes, random.permutation(len(recording.disturbed)))
        seen["failed"] += bool(blamed.any())
        seen["no_verdict"] += is_inconclusive
        seen["caught"] += bool(blamed[sizes > 0].any())
        seen["blamed_others"] += bool(blamed[sizes == 0].any())
    return {outcome: count / trials for outcome, count in seen.items()}


def _trial(recording: Recording, sizes: Array, order: Array) -> tuple[Array, bool]:
    """One run of the gate. It stops when the recording has no more rounds, where a real one may go on."""
    design, retakes = recording.design, min(RETAKES, len(order) - LEAST_ROUNDS)
    order = np.delete(order, np.flatnonzero(recording.disturbed[order])[:retakes])
    rounds = order[: min(len(order) // 2, STAGES * ROUNDS) * 2].reshape(-1, 2)
    base, head = (recording.samples[:, side] for side in rounds.T)
    head = head + np.abs(head) * np.where(design.higher_is_better, 1 / (1 + sizes) - 1, sizes)[:, None]
    taken, undecided = np.zeros(len(sizes), int), np.ones(len(sizes), bool)
    while (undecided & (taken < len(rounds))).any():
        taken[undecided] += ROUNDS
        unseen = np.arange(len(rounds)) >= taken[:, None]
        changes = inference.compare(design, np.where(unseen, np.nan, base), np.where(unseen, np.nan, head))
        undecided = changes.undecided
    disturbed = int(recording.disturbed[rounds[: taken.max()]].sum())
    has_moved = bool(inference.machine_faults(design, changes, disturbed=disturbed))
    blamed = design.gated & (changes.status == Status.SLOWER) & (not has_moved)
    is_noisy = (design.gated & (changes.status == Status.NOISY)).any()
    return blamed, not blamed.any() and bool(has_moved or is_noisy)
