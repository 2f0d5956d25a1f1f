"""A series, as its suite declares it, and its cases."""

import enum
import functools
import itertools
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..errors import NothingSelected

_NUMPY_SCALAR = re.compile(r"np\.\w+\(([^()]*)\)|np\.(True|False)_")
_TIMES = {"seconds", "s", "ms", "us", "µs", "ns", "ps", "cycles"}


class Origin(enum.Enum):
    """What gives a series its values."""

    DECLARED = enum.auto()
    """A benchmark that `series` has declared."""
    TIMED_CALL = enum.auto()
    """One of asv's `time_*`."""
    ASV = enum.auto()
    """Any other of asv's own kinds of benchmark."""
    PROGRAM = enum.auto()
    """A program's trace, its report or its binaries."""

    @property
    def is_asvs(self) -> bool:
        return self in (Origin.TIMED_CALL, Origin.ASV)


@dataclass(frozen=True, eq=False)
class Series:
    """One benchmark. It has a case for each combination of its parameters' values."""

    name: str
    unit: str
    version: str
    limit: float | None
    """The relative worsening that is a regression, or None if the series is only shown."""
    axes: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Each parameter's values, as their reprs."""
    exact: bool = False
    higher_is_better: bool = False
    needs_gpu: bool | None = True
    """None if that is not known, as for most of asv's own kinds."""
    control: bool | Mapping[str, Sequence[str]] = False
    origin: Origin = Origin.DECLARED
    is_versioned: bool = True
    """False where the version is only a digest of the source, which any edit changes."""
    timeout: float | None = None
    setup_cache: str | None = None
    """Series with the same text here share what one `setup_cache` returns."""
    setup_cache_timeout: float | None = None
    limits: Mapping[str, float | None] = field(default_factory=dict)
    """Takes the place of `limit` where the first parameter has one of these values."""
    is_optional: bool = False
    """Whether its cases may come and go, as kernels do when they are renamed or fused."""
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Other names under which a case can be accepted, by its first parameter, or by "" if it has none."""

    @property
    def family(self) -> str:
        """Its module, or `run` or `binaries`."""
        return self.name.partition(".")[0]

    @property
    def owner(self) -> str:
        """The class, program or file that it belongs to, such as `run.train`."""
        return self.name.rpartition(".")[0]

    @property
    def measure(self) -> str:
        """What it says of its owner, such as `registers`."""
        return self.name.rpartition(".")[2].removeprefix("track_")

    @property
    def is_time(self) -> bool:
        return self.unit in _TIMES

    @functools.cached_property
    def cases(self) -> list["Case"]:
        combinations = enumerate(itertools.product(*self.axes.values()))
        return [Case(self.name, params, index, self._for(params)) for index, params in combinations]

    def _for(self, params: Sequence[str]) -> "Series":
        is_listed = params and params[0] in self.limits
        return replace(self, limit=self.limits[params[0]]) if is_listed else self


@dataclass(frozen=True)
class Case:
    """Two cases are the same if their names and parameter values are."""

    name: str
    params: tuple[str, ...]
    index: int = field(compare=False)
    """Its place among the cases of `series`. Another commit may have it elsewhere."""
    series: Series = field(compare=False, repr=False)

    def __str__(self) -> str:
        """The text that `-b` matches."""
        return f"{self.name}({', '.join(self.params)})" if self.params else self.name

    @property
    def label(self) -> str:
        """What all the series of its owner measure in it, such as a kernel for an architecture."""
        return " ".join(param.strip("'") for param in self.params) or self.series.owner

    @functools.cached_property
    def is_control(self) -> bool:
        if isinstance(control := self.series.control, bool):
            return control
        values = dict(zip(self.series.axes, map(plain_param, self.params), strict=True))
        return all(values.get(axis, "") in map(plain_param, listed) for axis, listed in control.items())

    @property
    def aliases(self) -> Sequence[str]:
        return self.series.aliases.get(self.params[0] if self.params else "", ())

    def with_least_limit(self, least: float) -> "Case":
        """Its limit is widened to that, in two digits, or lifted if that is infinite."""
        if self.series.limit is None or least <= self.series.limit:
            return self
        limit = max(self.series.limit, float(f"{least:.2g}")) if math.isfinite(least) else None
        return replace(self, series=replace(self.series, limit=limit))

    @property
    def is_gated(self) -> bool:
        """Whether a commit can be blamed for making it worse."""
        return self.series.limit is not None and not self.is_control


def is_rate(unit: str) -> bool:
    return unit.rstrip().endswith("/s")


def plain_param(text: str) -> str:
    """`text` with NumPy's scalars written as Python's, so that np.int64(3) is 3."""
    return _NUMPY_SCALAR.sub(lambda match: match[1] or match[2] or "", text)


def select(cases: Iterable[Case], patterns: Sequence[str] | None) -> list[Case]:
    """The cases that match any of `patterns`, as `-b` matches them in asv. It is an error if none does."""
    try:
        compiled = [re.compile(pattern) for pattern in patterns or [""]]
    except re.error as error:
        raise NothingSelected(
            f"{error.pattern!r} is not a regular expression ({error}). Write ( as \\(."
        ) from None
    if not (cases := list(cases)):
        raise NothingSelected("The suite has no benchmark that this command takes. Write one with `@series`.")
    if not (chosen := [case for case in cases if any(pattern.search(str(case)) for pattern in compiled)]):
        families = ", ".join(sorted({case.series.family for case in cases}))
        raise NothingSelected(
            f"No case matches {' or '.join(map(repr, patterns or ['']))}. The suite has: {families}."
        )
    return chosen
