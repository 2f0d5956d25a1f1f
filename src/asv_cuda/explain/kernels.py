"""What became of the kernels and copies that cost the time."""

from collections.abc import Sequence
from typing import NamedTuple

from ..model import Reason, Topic
from ..programs.matching import Shape, summed
from ..units import amount, count
from . import one_launch
from .account import Account, notable
from .observation import Tally
from .one_launch import Evidence
from .wording import plural, short_name, took

_MOST_NAMED = 2


class Change(NamedTuple):
    """One kernel or kind of copy, or all the kernels that came with all that went."""

    kernels: dict[str, list[Shape]]
    cost: float

    @property
    def shapes(self) -> list[Shape]:
        return [shape for own in self.kernels.values() for shape in own]

    def labels(self, *, on_side: int) -> list[str]:
        """The longest first."""
        works = {label: summed(shapes)[on_side] for label, shapes in self.kernels.items()}
        return sorted(
            (label for label in works if works[label].launches), key=lambda own: -works[own].seconds
        )

    @property
    def worst(self) -> Shape | None:
        """The launch whose own speed cost most, or that took the place of another. None if the counts did."""
        if len(self.kernels) > 1:
            old, new = ([shape for shape in self.shapes if shape.variants[side]] for side in (0, 1))
            if len(old) != 1 or len(new) != 1:
                return None
            pair = old[0].variants[0], new[0].variants[1]
            return new[0]._replace(variants=pair, works=(old[0].works[0], new[0].works[1]))
        kept = [shape for shape in self.shapes if all(shape.variants) and shape.variant.is_kernel]
        worst = max(kept, key=_loss, default=None)
        return worst if worst and sum(map(_loss, kept)) >= abs(self.cost) / 2 and _loss(worst) > 0 else None


def changes(account: Account) -> list[Change]:
    def is_on_one_side(shapes: Sequence[Shape]) -> bool:
        return shapes[0].variant.is_kernel and not all(work.launches for work in summed(shapes))

    swapped = {label: shapes for label, shapes in account.kernels.items() if is_on_one_side(shapes)}
    if not all(Change(swapped, 0).labels(on_side=side) for side in (0, 1)):
        swapped = {}
    groups = [{label: shapes} for label, shapes in account.kernels.items() if label not in swapped]
    return [
        Change(group, sum(map(account.cost, group.values()))) for group in filter(None, [*groups, swapped])
    ]


def reason(change: Change, account: Account, evidence: Evidence) -> Reason:
    worst, is_kernel = change.worst, change.shapes[0].variant.is_kernel
    if len(change.kernels) > 1:
        text, lines = _replacement(change, account, evidence)
    elif worst:
        text, lines = _slower_launch(change, worst, account, evidence)
    else:
        text, lines = (_of_launches if is_kernel else _of_copies)(change, account, evidence), []
    if worst and change.cost > 0:
        named, found = one_launch.why(worst, evidence, is_same_kernel=len(change.kernels) == 1)
        text, lines = f"{text}: {named}" if named else text, [*found, *lines]
    return Reason(Topic.KERNEL if is_kernel else Topic.COPIES, text, change.cost, lines)


def _slower_launch(
    change: Change, worst: Shape, account: Account, evidence: Evidence
) -> tuple[str, list[str]]:
    old, new = summed(change.shapes)
    lines = []
    if old.launches != new.launches:
        lines.append(f"Launches: {account.per.both(old.launches, new.launches)}.")
    others = [shape for shape in change.shapes if shape != worst and all(shape.variants)]
    for shape in notable(others, lambda shape: shape.works[1].seconds)[:_MOST_NAMED]:
        lines.append(f"At {shape.variant.launch} it {took(*shape.means)}.")
    where = f" at {worst.variant.launch}" if len(change.shapes) > 1 else ""
    (label,) = change.kernels
    return (
        f"{one_launch.title(label, worst, evidence.observations)} {took(*worst.means, f' a launch{where}')}",
        lines,
    )


def _of_copies(change: Change, account: Account, evidence: Evidence) -> str:
    (label,), (old, new), per = change.kernels, summed(change.shapes), account.per
    sizes = [
        sum(shape.variant.size * shape.works[side].launches for shape in change.shapes) for side in (0, 1)
    ]
    where = _launched_from(change.shapes, account, evidence) if change.cost > 0 else ""
    if old.launches == new.launches and sizes[0] == sizes[1]:
        return f"each {label} {took(old.seconds / old.launches, new.seconds / new.launches)}{where}"
    both_sizes = " → ".join(amount(size / per.steps, "bytes") for size in sizes)
    return f"{plural(label)}: {per.both(old.launches, new.launches)}, of {both_sizes}{where}"


def _of_launches(change: Change, account: Account, evidence: Evidence) -> str:
    """Of a kernel whose own speed is not the cause."""
    (label,), (old, new), per = change.kernels, summed(change.shapes), account.per
    name = short_name(label)
    if not new.launches:
        return f"{name} no longer runs"
    if old.launches != new.launches:
        where = _launched_from(change.shapes, account, evidence) if new.launches > old.launches else ""
        before = f"ran {per.count(old.launches)}" if old.launches else "is new"
        return f"{name} runs {per.times(new.launches)}, and {before}{where}"
    if abs(new.seconds - old.seconds) < abs(change.cost) / 2:
        before, after = (per.seconds(max(0, work.seconds - account.own_time(work))) for work in (old, new))
        return f"{name} overlaps other work for {after}{per}, and did for {before}"
    return f"{name} {took(old.seconds / old.launches, new.seconds / new.launches, ' a launch')}"


def _replacement(change: Change, account: Account, evidence: Evidence) -> tuple[str, list[str]]:
    gone, added = (change.labels(on_side=side) for side in (0, 1))
    text = f"{_kernels(added, 'new kernel')} replaced {_kernels(gone, 'kernel')}"
    lines = []
    for labels, side, word in ((added, 1, "New"), (gone, 0, "Gone")):
        for label in labels[: _MOST_NAMED + side]:
            shapes = change.kernels[label]
            where = _launched_from(shapes, account, evidence) if side else ""
            seconds = account.per.seconds(summed(shapes)[side].seconds)
            lines.append(f"{word}: {short_name(label)}, {seconds}{account.per}{where}.")
    return text, lines


def _launched_from(shapes: Sequence[Shape], account: Account, evidence: Evidence) -> str:
    wanted = {variant.name for shape in shapes for variant in shape.variants if variant}
    tallies = [
        side.steady_launches(account.scope, lambda variant: variant.name in wanted)
        for side in evidence.observations or ()
    ]
    if not tallies:
        return ""
    return str(tallies[1].rises_from(tallies[0])) or str(tallies[1].rises_from(Tally()))


def _kernels(labels: Sequence[str], noun: str) -> str:
    return short_name(labels[0]) if len(labels) == 1 else count(len(labels), noun)


def _loss(shape: Shape) -> float:
    """The seconds that its speed, and not its number of launches, adds to a run."""
    before, after = shape.means
    return (after - before) * shape.works[1].launches
