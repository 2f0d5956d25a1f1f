"""Share the change in a program's time among its kernels, its copies and the GPU's idle time."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from ..model import Reason, Topic
from ..programs.matching import Shape
from ..programs.terms import Scope
from ..programs.traces.profile import Work
from ..units import count
from .wording import Per

_Item = TypeVar("_Item")
_NOTABLE, _MOST_REASONS = 0.1, 5
_FEWEST_STEPS, _SLACK, _REGULAR = 8, 0.06, 0.9


class Account(NamedTuple):
    """The whole program's, or a section's. Each figure is a median of the verdict's rounds."""

    scope: Scope
    kernels: dict[str, list[Shape]]
    totals: tuple[Work, Work]
    before: float
    after: float
    has_idle_time: bool
    """Whether it is of the elapsed time. Otherwise it is of the time in which the GPU is busy."""
    per: Per

    @classmethod
    def of(cls, rounds: Sequence[Scope], *, has_idle_time: bool) -> "Account":
        works = defaultdict(list)
        for shape in (shape for scope in rounds for own in scope.match.kernels.values() for shape in own):
            works[shape.variants].append(shape.works)
        kernels = {
            label: [shape._replace(works=_medians(works[shape.variants])) for shape in shapes]
            for label, shapes in rounds[-1].match.kernels.items()
        }
        totals = [scope.match.totals for scope in rounds]
        times = [[work.elapsed if has_idle_time else work.busy for work in pair] for pair in totals]
        before = statistics.median(old for old, _ in times)
        after = before * statistics.median(new / old for old, new in times if old) if before else times[-1][1]
        shapes = [shape for own in kernels.values() for shape in own]
        return cls(rounds[-1], kernels, _medians(totals), before, after, has_idle_time, Per(_steps(shapes)))

    def cost(self, shapes: Iterable[Shape]) -> float:
        """The seconds that they add to a run. Work that overlaps other work adds only what sticks out."""
        return sum(self.own_time(shape.works[1]) - self.own_time(shape.works[0]) for shape in shapes)

    @property
    def idle(self) -> float:
        """The rise in the time that the GPU has nothing to do."""
        return self.after - self.before - sum(map(self.cost, self.kernels.values()))

    def own_time(self, work: Work) -> float:
        return work.elapsed - work.idle if self.has_idle_time else work.busy


def notable(
    items: Iterable[_Item],
    cost: Callable[[_Item], float],
    is_blamed: Callable[[_Item], bool] = lambda _: False,
) -> list[_Item]:
    """The few that matter, the costliest first. If all those are gains, the worst blamed one joins them."""
    ranked = sorted(items, key=lambda item: -abs(cost(item)))
    kept = [item for item in ranked[:_MOST_REASONS] if abs(cost(item)) > _NOTABLE * abs(cost(ranked[0]))]
    if not any(cost(item) > 0 for item in kept):
        kept += sorted((item for item in ranked if is_blamed(item) and item not in kept), key=cost)[-1:]
    return sorted(kept, key=cost, reverse=True)


def adding_up(reasons: Sequence[Reason], change: float, folded: int = 0, steps: int = 1) -> list[Reason]:
    """With one more for the rest of `change`, of which `folded` known parts are too small to name.

    The amounts become those of one step.
    """
    rest = change - sum(reason.amount or 0 for reason in reasons)
    text = count(folded, "smaller change") if folded else "the rest" if reasons else "no cause was found"
    with_rest = [*reasons, Reason(Topic.REST, text, rest)] if abs(rest) > 1e-6 * abs(change) else reasons
    return [replace(reason, amount=reason.amount and reason.amount / steps) for reason in with_rest]


def _medians(pairs: Sequence[tuple[Work, Work]]) -> tuple[Work, Work]:
    old, new = (
        Work._make(map(statistics.median_low, zip(*side, strict=True))) for side in zip(*pairs, strict=True)
    )
    return old, new


def _steps(shapes: Sequence[Shape]) -> int:
    """How often the program repeats itself, if it plainly does, and alike on both sides. Otherwise 1."""
    found = set()
    for side in range(2):
        works = [shape.works[side] for shape in shapes if shape.variant.is_kernel]
        works = [work for work in works if work.launches >= _FEWEST_STEPS]
        steps = min((work.launches for work in works), default=1)
        multiples = [work.launches / steps for work in works]
        is_regular = sum(abs(own / round(own) - 1) <= _SLACK for own in multiples) >= _REGULAR * len(works)
        # A kernel that starts late belongs to another phase, with steps of its own.
        spread = max((work.first for work in works), default=0) - min(
            (work.first for work in works), default=0
        )
        is_one_loop = spread <= sum(work.launches for work in works) / 4
        found.add(steps if len(works) > 1 and is_regular and is_one_loop else 1)
    return found.pop() if len(found - {1}) == len(found) == 1 else 1
