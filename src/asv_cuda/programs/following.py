"""Follow each compiled kernel from the base to the head, through changes of its name and its file.

The matches are made in this order: the same signature in the same file; the same signature and code in any
file; the same signature, or else the overload or instance with the same code or the closest name; the same
code under any name.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from ..toolchain import names
from . import pairing
from .binaries import Compiled


@dataclass(frozen=True, eq=False)
class Variants:
    """Kernels that nothing but their code tells apart, as Triton's are. Most often there is one."""

    name: str
    """As its own side would list it."""
    kernels: Sequence[Compiled]

    @property
    def first(self) -> Compiled:
        return self.kernels[0]

    @functools.cached_property
    def signature(self) -> str:
        return names.forms(self.first.mangled)[1]

    @functools.cached_property
    def fingerprints(self) -> frozenset[str]:
        return frozenset(kernel.code.fingerprint for kernel in self.kernels)

    @functools.cached_property
    def words(self) -> list[list[str]]:
        """Those of its template arguments, and those of its parameters."""
        parameters = self.signature.removeprefix(names.forms(self.first.mangled)[0])
        return [re.findall(r"[\w.-]+", text) for text in (names.arguments(self.first.mangled), parameters)]

    @functools.cached_property
    def size(self) -> int:
        return sum(self.first.code.opcodes.values())


Track = tuple[Variants | None, Variants | None]
"""One kernel on the base and the head. A side that lacks it has None."""

_SCOPES: list[Callable[[Variants], Hashable]] = [
    lambda own: (own.first.arch, own.first.file),
    lambda own: (own.first.arch, own.first.label),
    lambda own: own.first.arch,
]
"""Where a kernel is looked for: in its file, in a file of that name, and anywhere."""


def tracks(base: Sequence[Compiled], head: Sequence[Compiled]) -> list[Track]:
    """The surest matches are made first, so that a namesake or an overload cannot take a kernel's place."""
    pairs, gone, added = pairing.by_keys(
        _variants(base),
        _variants(head),
        [
            lambda _, own: (own.first.arch, own.first.file, names.forms(own.first.mangled)),
            lambda _, own: (own.first.label, own.signature, own.fingerprints, own.first.arch),
            lambda _, own: (own.signature, own.fingerprints, own.first.arch),
        ],
    )
    for scope in _SCOPES:
        found, gone, added = _within(scope, gone, added)
        pairs += found
    renamed, gone, added = pairing.by_keys(gone, added, [lambda _, own: (own.first.arch, own.fingerprints)])
    return [*pairs, *renamed, *((old, None) for old in gone), *((None, new) for new in added)]


def _variants(kernels: Sequence[Compiled]) -> list[Variants]:
    labelled, grouped = defaultdict(list), defaultdict(list)
    for kernel in kernels:
        labelled[kernel.label].append(kernel.mangled)
    known = {label: names.stable(mangled) for label, mangled in labelled.items()}
    for kernel in kernels:
        grouped[known[kernel.label][kernel.mangled], kernel.file, kernel.arch].append(kernel)
    return [Variants(name, grouped[name, file, arch]) for name, file, arch in sorted(grouped)]


def _within(
    scope: Callable[[Variants], Hashable], gone: list[Variants], added: list[Variants]
) -> tuple[list[tuple[Variants, Variants]], list[Variants], list[Variants]]:
    same, gone, added = pairing.by_keys(gone, added, [lambda _, own: (scope(own), own.signature)])
    related, gone, added = pairing.relatives(
        gone,
        added,
        lambda own: own.first.mangled,
        lambda own: (scope(own), names.family(own.first.mangled).rpartition("::")[2]),
        _closeness,
    )
    return same + related, gone, added


def _closeness(old: Variants, new: Variants) -> tuple[float, ...]:
    """The same code decides, then the names, and then a like size."""
    likeness = min(old.size, new.size) / max(old.size, new.size, 1)
    return old.fingerprints == new.fingerprints, sum(map(_in_place, old.words, new.words)), likeness


def _in_place(old: Sequence[str], new: Sequence[str]) -> int:
    """How many words of the shorter list are at the same place in the other, counted from either end."""
    short, long = sorted((old, new), key=len)
    shift = len(long) - len(short)
    return sum(word in (long[place], long[place + shift]) for place, word in enumerate(short))
