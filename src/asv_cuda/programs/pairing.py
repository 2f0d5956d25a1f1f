"""Pair the items of a base with those of a head: by keys that they share, or as a template's instances."""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from ..toolchain import names

_Item = TypeVar("_Item")
_Paired = tuple[list[tuple[_Item, _Item]], list[_Item], list[_Item]]
"""The pairs, and then the rest of each side."""
_TYPE_WORDS = re.compile(
    r"true|false|void|bool|char|short|int|long|(un)?signed|float|double|const|__half|__nv_\w+"
)


def by_keys(
    before: Sequence[_Item], after: Sequence[_Item], keys: Iterable[Callable[[int, _Item], Hashable]]
) -> _Paired[_Item]:
    """Pair items of one key in their order, by each kind of key in turn. A key is also given the side."""
    pairs: list[tuple[_Item, _Item]] = []
    for key in keys:
        waiting = defaultdict(list)
        for item in reversed(after):
            waiting[key(1, item)].append(item)
        found = [(item, alike.pop()) for item in before if (alike := waiting[key(0, item)])]
        found, before, after = _with_rest(found, before, after)
        pairs += found
    return pairs, list(before), list(after)


def relatives(
    before: Sequence[_Item],
    after: Sequence[_Item],
    mangled: Callable[[_Item], str],
    family: Callable[[_Item], Hashable],
    closeness: Callable[[_Item, _Item], tuple[float, ...]],
) -> _Paired[_Item]:
    """Within each family, pair the kernels that may be one under two names, the closest first."""
    families = defaultdict(list)
    for item in after:
        families[family(item)].append(item)
    candidates = [
        (old, new)
        for old in before
        for new in families[family(old)]
        if _may_be_renamed(mangled(old), mangled(new))
    ]
    partners, taken = dict[_Item, _Item](), set[_Item]()
    for old, new in sorted(candidates, key=lambda pair: closeness(*pair), reverse=True):
        if old not in partners and new not in taken:
            partners[old] = new
            taken.add(new)
    return _with_rest(list(partners.items()), before, after)


def _with_rest(
    pairs: list[tuple[_Item, _Item]], before: Sequence[_Item], after: Sequence[_Item]
) -> _Paired[_Item]:
    olds, news = {old for old, _ in pairs}, {new for _, new in pairs}
    return pairs, [item for item in before if item not in olds], [item for item in after if item not in news]


def _may_be_renamed(old: str, new: str) -> bool:
    """False where each has a word of its own in its template arguments, as PyTorch's add and gelu do."""
    return _words(old) <= _words(new) or _words(new) <= _words(old)


@functools.cache
def _words(mangled: str) -> frozenset[str]:
    words = re.findall(r"\b[A-Za-z_]\w*", names.arguments(mangled))
    return frozenset(word for word in words if not _TYPE_WORDS.fullmatch(word))
