"""The pieces that the page is built of. All their text is escaped as it goes in."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..model import Series
from . import wording
from .charts import Chart
from .history import History, Line

_MOST_ROWS = 100


@dataclass(frozen=True)
class Table:
    title: str
    head: Sequence[str]
    rows: Sequence[Sequence[str]]
    labels: int = 1
    """How many of the columns are not figures."""
    folded: bool = False
    note: str = ""

    @property
    def is_wide(self) -> bool:
        return len(self.head) > 3 and all(len(row) <= len(self.head) for row in self.rows)


@dataclass(frozen=True)
class Panel:
    title: str
    intro: str = ""
    charts: Sequence[Chart] = ()
    tables: Sequence[Table] = ()


@dataclass
class Latest:
    """A line's newest values. It notes which benchmarks were asked for, so that the rest can be listed."""

    line: Line
    history: History
    asked: set[str] = field(default_factory=set)
    units: Mapping[str, str] = field(default_factory=dict)

    @property
    def suite(self) -> Mapping[str, Series]:
        return self.history.suite

    def of(self, name: str) -> dict[tuple[str, ...], float]:
        """By the parameters, for the cases that have a value."""
        if (values := self.line.latest(name)) is None:
            return {}
        self.asked.add(name)
        cases = (case for case in self.suite[name].cases if np.isfinite(values[case.index]))
        return {tuple(map(wording.plain, case.params)): float(values[case.index]) for case in cases}

    def table(self, name: str, title: str, *, folded: bool = False) -> Table | None:
        """With the last parameter across, if there are several."""
        if not (values := self.of(name)):
            return None
        series = self.suite[name]
        axes, params, unit = list(series.axes), list(series.axes.values()), series.unit
        split = len(axes) - 1 if len(axes) > 1 and len(params[-1]) <= 12 else len(axes)
        rows = list(dict.fromkeys(key[:split] for key in values))
        order = itertools.product(*(map(wording.plain, each) for each in params[split:]))
        columns = [each for each in order if any(row + each in values for row in rows)]
        cells = [
            [*row, *(wording.amount(values.get(row + column, np.nan), unit) for column in columns)]
            for row in rows[:_MOST_ROWS]
        ]
        note = f"The explorer has {len(rows) - _MOST_ROWS} more." if len(rows) > _MOST_ROWS else ""
        note = f"{wording.ratio(unit, self.units)} {note}".strip()
        return Table(title, [*axes[:split], *map("".join, columns)], cells, split, folded, note)
