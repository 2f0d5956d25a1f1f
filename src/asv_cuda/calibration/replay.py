"""How often the gate would err on a machine, found by shuffling its recorded rounds between the two sides."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..judge import inference
from ..judge.inference import MOST_ROUNDS, RETAKES, Array
from ..judge.limits import relative
from ..model import Status

LEAST_PROCESSES = 24
"""Enough pairs to blame a case with, and a few to spare."""
TRIALS = 2000
_CASES_AT_ONCE = 10_000
"""Of all trials in a batch. With fewer, the time goes to calling NumPy."""
_LEAST_PLANT = 0.01
_LIMITS = (0.001, 0.002, 0.003, 0.005, 0.01, 0.02, 0.03, 0.05, 0.1, 0.2, 0.5)


class Plant(NamedTuple):
    """A made-up slowdown. Each trial applies it to one of the `groups` of cases, given by their rows.

    It is larger by as much as a case's limit is wider than that of its series.
    """

    groups: list[list[int]]
    size: float


@dataclass(frozen=True)
class Recording:
    """The timed cases that have a limit, under one load."""

    names: list[str]
    design: inference.Design
    series_limits: Array
    """Those of the design are wider for a program's shortest kernels."""
    samples: Array
    disturbed: Array
    """For each process."""
    is_paired: bool
    """Whether the processes took turns, two by two. In an older recording, any two make a pair."""

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> "Recording":
        names, limits, controls, samples = (
            [case[key] for case in content["cases"]] for key in ("case", "limit", "control", "samples")
        )
        control = np.array(controls, bool)

        def column(key: str, usual: object) -> Array:
            return np.array([case.get(key, usual) for case in content["cases"]])

        design = inference.Design(
            np.fmax(limits, column("widened_limit", 0), dtype=float),
            column("higher_is_better", False),
            ~control,
            control,
            inference.shares(np.ones(len(names), bool), column("whole", False)),
            presumed_after=column("presumed_after", 0),
        )
        recording = cls(
            names,
            design,
            np.array(limits, float),
            np.array(samples, float),
            np.array(content["disturbed"], bool),
            content.get("paired", False),
        )
        if (
            recording.samples.shape != (len(names), len(recording.disturbed))
            or len(samples[0]) < LEAST_PROCESSES
        ):
            raise ValueError(f"every case needs the same number of rounds, and at least {LEAST_PROCESSES}")
        return recording

    @property
    def widening(self) -> Array:
        """Each case's limit, over that of its series."""
        ones = np.ones(len(self.names))
        return np.divide(self.design.limits, self.series_limits, ones, where=self.series_limits > 0)

    def errors(self) -> Array:
        """The standard deviation of the change that one round finds, with the outliers pulled in."""
        count = len(self.disturbed) // 2 * 2
        base, head = self.samples[:, 0:count:2], self.samples[:, 1:count:2]
        sizes = np.abs(relative(head - base, np.median(self.samples, axis=1, keepdims=True)))
        return np.sqrt(
            np.mean(np.minimum(sizes, np.quantile(sizes, 0.9, axis=1, keepdims=True)) ** 2, axis=1)
        )

    def suggested_limits(self) -> dict[str, tuple[float, float, float | None]]:
        """For each gated series: its limit, its noisiest case's error, and a limit that suits that."""
        found: dict[str, tuple[float, float, float | None]] = {}
        errors = self.errors()
        # A widened limit follows from the case's size, so its series' limit does not govern it.
        for row in (row for row in np.argsort(errors) if self.design.gated[row] and self.widening[row] == 1):
            suggestion = next((limit for limit in _LIMITS if limit >= 2.5 * errors[row]), None)
            found[self.names[row].partition("(")[0]] = self.series_limits[row], errors[row], suggestion
        return dict(sorted(found.items()))

    def shuffled(self, random: np.random.Generator) -> Array:
        """The processes, as [round, side], for the longest run.

        A short recording is gone through again, in a new order and with the sides drawn anew. To stop at its
        end would count as no verdict a run that the gate would go on with.
        """
        count = len(self.disturbed) // 2 * 2

        def once() -> Array:
            if not self.is_paired:
                return random.permutation(len(self.disturbed))[:count].reshape(-1, 2)
            return random.permutation(random.permuted(np.arange(count).reshape(-1, 2), axis=1))

        return np.concatenate([once() for _ in range(math.ceil(2 * (MOST_ROUNDS + RETAKES) / count))])

    def plants(self) -> dict[float, Plant]:
        """For each limit in the suite: twice that limit, in one of the cases that have it."""
        gated, limits = self.design.gated, self.series_limits
        return {
            limit: Plant(
                np.flatnonzero(gated & (limits == limit))[:, None].tolist(), 2 * limit or _LEAST_PLANT
            )
            for limit in np.unique(limits[gated]).tolist()
        }


def rates(recording: Recording, plant: Plant | None = None, trials: int = TRIALS) -> dict[str, float]:
    """The fraction of runs that `failed`, gave `no_verdict`, `caught` the plant, and `blamed_others`."""
    seen = Counter[str]()
    for sizes, rounds in _batches(recording, plant, trials):
        for planted, status, taken, order in zip(
            sizes > 0, *_replay(recording, sizes, rounds), rounds, strict=True
        ):
            disturbed = int(recording.disturbed[order[:taken]].any(axis=1).sum())
            blamed, is_inconclusive = _verdict(recording.design, status, disturbed)
            seen["failed"] += bool(blamed.any())
            seen["no_verdict"] += is_inconclusive
            seen["caught"] += bool(blamed[planted].any())
            seen["blamed_others"] += bool(blamed[~planted].any())
    return {outcome: count / trials for outcome, count in seen.items()}


def _batches(recording: Recording, plant: Plant | None, trials: int) -> Iterator[tuple[Array, Array]]:
    """Some trials: their slowdowns as [trial, case], and processes as [trial, round, side]."""
    random, cases = np.random.default_rng(0), len(recording.names)
    step = max(1, _CASES_AT_ONCE // cases)
    for start in range(0, trials, step):
        sizes = np.zeros((min(step, trials - start), cases))
        if plant:
            for own in sizes:
                own[plant.groups[random.integers(len(plant.groups))]] = plant.size
        yield (
            sizes * recording.widening,
            np.array([_retaken(recording, recording.shuffled(random)) for _ in sizes]),
        )


def _retaken(recording: Recording, rounds: Array) -> Array:
    """The rounds that a run would keep."""
    disturbed = np.flatnonzero(recording.disturbed[rounds].any(axis=1))
    return np.delete(rounds, disturbed[:RETAKES], 0)[:MOST_ROUNDS]


def _replay(recording: Recording, sizes: Array, rounds: Array) -> tuple[Array, Array]:
    """Run the gate on each trial, for the status of its cases and the number of rounds that it took."""
    trial, case = np.indices(sizes.shape).reshape(2, -1)
    design, size = recording.design.of(case), sizes.ravel()
    base, head = (recording.samples[case[:, None], rounds[trial, :, side]] for side in (0, 1))
    head += np.abs(head) * np.where(design.higher_is_better, 1 / (1 + size) - 1, size)[:, None]
    status, rows = np.full(sizes.size, Status.NOISY, object), np.arange(sizes.size)
    taken, count = np.zeros(len(sizes), int), 0
    while rows.size and count < rounds.shape[1]:
        count += 1
        taken[trial[rows]] = count
        changes = inference.compare(design.of(rows), base[rows, :count], head[rows, :count])
        status[rows], rows = changes.status, rows[changes.is_open]
    return status.reshape(sizes.shape), taken


def _verdict(design: inference.Design, status: Array, disturbed: int) -> tuple[Array, bool]:
    """Which cases a run blames, and whether it has no verdict."""
    has_moved = bool(inference.machine_faults(design, status, disturbed=disturbed))
    blamed = design.gated & (status == Status.SLOWER) & (not has_moved)
    is_noisy = (design.gated & (status == Status.NOISY)).any()
    return blamed, not blamed.any() and bool(has_moved or is_noisy)
