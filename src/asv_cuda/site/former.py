"""The values that today's suite has no place for: of another version or unit, or of what it has no more.

They become series of their own, which are only shown.
"""

import hashlib
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..asv_bridge.benchmarks import stable
from ..asv_bridge.results import Row
from ..model import Series, is_rate
from .tables import Runs, Table

_Axes = tuple[tuple[str, ...], ...]


class _Meaning(NamedTuple):
    """Values belong on one line if they have all this in common."""

    name: str
    version: str
    unit: str
    axes: int


class Former:
    def __init__(self, suite: Mapping[str, Series], files: int) -> None:
        self._suite, self._files = suite, files
        self._axes = {name: list(series.axes.values()) for name, series in suite.items()}
        self._tables: dict[_Meaning, dict[_Axes, Table]] = defaultdict(dict)
        self._dropped: dict[tuple[str, _Axes], set[int]] = {}

    def add(self, index: int, name: str, row: Row, runs: Runs) -> None:
        """Whatever the row holds that today's series of that name does not."""
        today = self._suite.get(name)
        is_todays = today and row.is_of(today)
        if is_todays and row.axes == self._axes[name]:
            return
        axes = tuple(tuple(stable(values)) for values in row.axes)
        if today and is_todays:
            if (name, axes) not in self._dropped:
                kept = {case.params for case in today.cases}
                self._dropped[name, axes] = {at for params, at in row.places().items() if params not in kept}
            if not self._dropped[name, axes]:
                return
            row = row.only(self._dropped[name, axes])
        if row.has_values:
            version = row.version or (today.version if today else "")
            meaning = _Meaning(
                name, str(version), str(row.unit or (today.unit if today else "unit")), len(axes)
            )
            if axes not in (tables := self._tables[meaning]):
                tables[axes] = Table(self._series(meaning, name, axes), self._files)
            tables[axes].add(index, row, runs)

    def tables(self) -> Iterator[tuple[str, Table]]:
        """Each with the name that its series had."""
        taken = set(self._suite)
        for meaning in sorted(self._tables):
            parts = self._tables.pop(meaning)
            axes = [list(dict.fromkeys(itertools.chain(*values))) for values in zip(*parts, strict=True)]
            label = self._label(meaning)
            numbered = itertools.chain([label], (f"{label}, {number}" for number in itertools.count(2)))
            name = next(name for text in numbered if (name := f"{meaning.name} [{text}]") not in taken)
            taken.add(name)
            table = Table(self._series(meaning, name, axes), self._files)
            for part in parts.values():
                table.take(part)
            yield meaning.name, table

    def _label(self, meaning: _Meaning) -> str:
        if not (today := self._suite.get(meaning.name)):
            return "removed"
        facts = []
        if meaning.version != today.version:  # A version may be a digest of the source, or a whole command.
            is_short = re.fullmatch(r"[\w.-]{1,16}", meaning.version)
            digest = hashlib.sha256(meaning.version.encode(errors="replace")).hexdigest()[:8]
            facts.append(f"version {meaning.version if is_short else digest}")
        if meaning.unit != today.unit:
            facts.append(f"in {meaning.unit[:30]}")
        return ", ".join(facts) or "removed cases"

    def _series(self, meaning: _Meaning, name: str, axes: Sequence[Sequence[str]]) -> Series:
        today = self._suite.get(meaning.name)
        names = [f"param{number + 1}" for number in range(len(axes))]
        is_higher_better = is_rate(meaning.unit)
        if today:
            names = list(today.axes) if len(today.axes) == len(axes) else names
            is_higher_better = today.higher_is_better if today.unit == meaning.unit else is_higher_better
        return Series(
            *(name, meaning.unit, meaning.version, None, dict(zip(names, map(list, axes), strict=True))),
            exact=bool(today and today.exact and today.unit == meaning.unit),
            higher_is_better=is_higher_better,
            needs_gpu=None,
            is_optional=True,
        )
