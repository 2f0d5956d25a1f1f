"""Match the kernels of two runs, and then each kernel's launch shapes, and say how the work differs."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..toolchain import names
from . import pairing
from .traces.profile import Profile, Work
from .traces.trace import Variant

Works = Mapping[Variant, Work]
_OTHER_MODE = 0.25
"""A kernel has moved into or out of a graph, or an overlap, if this share of its launches has."""
SAME_SCALE = 1.1
"""Kernels whose launches change by factors within this of each other have only more or fewer steps."""


class Shape(NamedTuple):
    """One launch shape of a kernel, on the base and the head. A side that lacks it has None."""

    variants: tuple[Variant | None, Variant | None]
    works: tuple[Work, Work]
    has_same_code: bool | None
    """None where that is not known."""
    is_tuned: bool
    is_tuners_choice: bool
    """Whether both sides tried the same kernels, and chose differently here."""

    @property
    def variant(self) -> Variant:
        """The head's, if it has one."""
        return next(filter(None, reversed(self.variants)))

    @property
    def means(self) -> tuple[float, float]:
        """The seconds of one launch. Both sides must have some."""
        old, new = self.works
        return old.seconds / old.launches, new.seconds / new.launches

    @property
    def has_same_launch(self) -> bool:
        old, new = self.works
        return self.variants[0] == self.variants[1] and old.launches == new.launches and not self.changes_mode

    @property
    def is_unchanged(self) -> bool:
        return self.is_tuners_choice or bool(self.has_same_code and self.has_same_launch)

    @property
    def changes_mode(self) -> bool:
        old, new = self.works
        shares = ((old.in_graphs, new.in_graphs), (old.overlapped, new.overlapped))
        return all(self.variants) and any(
            abs(before / old.launches - after / new.launches) > _OTHER_MODE for before, after in shares
        )

    @property
    def freed(self) -> float:
        """The seconds of the base's launches that the head no longer makes in that way."""
        old, new = self.works
        kept = 0 if self.changes_mode or not old.launches else min(1, new.launches / old.launches)
        return old.seconds * (1 - kept)


@dataclass(frozen=True)
class Match:
    """The steady work of a program, or of a section of it, on both sides."""

    kernels: dict[str, list[Shape]]
    totals: tuple[Work, Work]
    is_unchanged: bool
    has_moved: bool
    """Whether launches have come or gone, or have moved into or out of a graph or an overlap."""
    is_only_rescaled: bool
    """Whether every kernel is launched more often, or less often, by one factor, as with fewer steps."""
    freed: float
    tuning_noise: float
    """The seconds by which an autotuner's choices differ."""


class Matcher:
    def __init__(self, old: Profile, new: Profile) -> None:
        self._profiles = old, new
        self._tried = [
            {replace(variant, rank=0) for variant in (*own.candidates, *own.setup)} for own in (old, new)
        ]
        self._tuned = old.candidates | new.candidates
        self.labels = _labels(old, new)
        """For each side, the name under which each of its kernels is compared."""

    def match(self, old: Works, new: Works) -> Match:
        grouped: dict[str, tuple[list[Variant], list[Variant]]] = defaultdict(lambda: ([], []))
        for side, works in enumerate((old, new)):
            for variant in sorted(works, key=lambda variant: works[variant].first):
                grouped[self.labels[side][variant.name]][side].append(variant)
        chosen = self._chosen_differently(old, new)
        kernels = {
            label: [self._shape(pair, old, new, chosen) for pair in _pair_shapes(*variants, old, new)]
            for label, variants in grouped.items()
        }
        shapes = [shape for own in kernels.values() for shape in own]
        moved = [
            shape
            for shape in shapes
            if not shape.is_tuners_choice
            and (shape.works[0].launches != shape.works[1].launches or shape.changes_mode)
        ]
        scales = [
            shape.works[1].launches / shape.works[0].launches for shape in shapes if shape.works[0].launches
        ]
        is_alike = all(shape.variants[0] == shape.variants[1] and not shape.changes_mode for shape in shapes)
        return Match(
            kernels,
            (Work.sum(old.values()), Work.sum(new.values())),
            all(shape.is_unchanged for shape in shapes),
            bool(moved),
            bool(moved) and is_alike and max(scales) <= SAME_SCALE * min(scales),
            sum(shape.freed for shape in moved),
            abs(
                sum(
                    shape.works[1].seconds - shape.works[0].seconds
                    for shape in shapes
                    if shape.is_tuners_choice
                )
            ),
        )

    def _shape(
        self, pair: tuple[Variant | None, Variant | None], old: Works, new: Works, chosen: set[Variant]
    ) -> Shape:
        before, after = pair
        works = old[before] if before else Work(), new[after] if after else Work()
        has_same_code = self._has_same_code(before, after) if before and after else None
        return Shape(
            pair, works, has_same_code, not self._tuned.isdisjoint(pair), not chosen.isdisjoint(pair)
        )

    def _has_same_code(self, before: Variant, after: Variant) -> bool | None:
        old, new = self._profiles
        if old is new:  # In history, the next commit's code may be any.
            return None
        codes = old.code[before.name], new.code[after.name]
        return not before.is_kernel or (codes[0] == codes[1] if all(codes) else None)

    def _chosen_differently(self, old: Works, new: Works) -> set[Variant]:
        """Variants that both sides tried, with the same code, and among which launches only shifted."""
        shifts = {
            variant: new.get(variant, Work()).launches - old.get(variant, Work()).launches
            for variant in {*old, *new}
            if all(replace(variant, rank=0) in tried for tried in self._tried)
            and variant.is_kernel
            and self._has_same_code(variant, variant) is not False
        }
        return set() if sum(shifts.values()) else {variant for variant, shift in shifts.items() if shift}


def summed(shapes: Sequence[Shape]) -> tuple[Work, Work]:
    return Work.sum(shape.works[0] for shape in shapes), Work.sum(shape.works[1] for shape in shapes)


def _pair_shapes(
    before: list[Variant], after: list[Variant], old: Works, new: Works
) -> list[tuple[Variant | None, Variant | None]]:
    """How often a shape is launched, and in what order, says more than its grid: a branch can change that."""
    counts = [old[variant].launches for variant in before], [new[variant].launches for variant in after]
    is_reordered = set(zip(before, counts[0], strict=True)) == set(zip(after, counts[1], strict=True))
    if counts[0] == counts[1] and not is_reordered:
        return list(zip(before, after, strict=True))
    keys: list[Callable[[int, Variant], Hashable]] = [
        lambda side, variant: (variant, (old, new)[side][variant].launches),
        lambda side, variant: (old, new)[side][variant].launches,
        lambda side, variant: (variant.grid, variant.block, variant.size),
    ]
    pairs, gone, added = pairing.by_keys(before, after, keys)
    return [*pairs, *((variant, None) for variant in gone), *((None, variant) for variant in added)]


def _labels(old: Profile, new: Profile) -> tuple[dict[str, str], dict[str, str]]:
    """A kernel has the head's name, even if a parameter or a template argument has changed it."""
    launches = _launches(old), _launches(new)
    pairs, gone, added = pairing.by_keys(
        list(launches[0]), list(launches[1]), [lambda _, name: names.forms(name)]
    )
    renamed, gone, _ = pairing.relatives(
        gone, added, str, names.family, lambda before, after: (launches[0][before] == launches[1][after],)
    )
    partners, stable = dict(pairs + renamed), names.stable([*launches[1], *gone])
    tuned = {variant.name for variant in old.candidates | new.candidates}
    stable |= {name: names.family(name) for name in tuned}  # Whichever instance of a template wins.
    return {name: stable[partners.get(name, name)] for name in launches[0]}, stable


def _launches(profile: Profile) -> Counter[str]:
    """Of each kernel, in the order of its first launch."""
    steady = (works for part in profile.parts.values() for works in part.steady.values())
    entries = [entry for works in (*steady, profile.setup) for entry in works.items()]
    launches = Counter[str]()
    for variant, work in sorted(entries, key=lambda entry: entry[1].first):
        launches[variant.name] += work.launches
    return launches
