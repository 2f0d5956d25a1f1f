"""Keep the values of an older unit off the line of a new one.

Each result names its units. One that an older release wrote does not, and means those of benchmarks.json, so
they are written into it before that file changes or drops them.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from ..asv_bridge import results
from ..files import replacing
from ..model import Series
from . import transaction


def replaced(old: Mapping[str, Series], new: Iterable[Series]) -> dict[str, str]:
    """The old unit of each series that has another now."""
    return {each.name: old[each.name].unit for each in new if old.get(each.name, each).unit != each.unit}


def preserve(folder: Path, today: Iterable[Series]) -> None:
    """Call before `today` becomes the folder's benchmarks.json."""
    with transaction.settled(folder):
        old = results.suite(folder) if (folder / results.BENCHMARKS).exists() else {}
        kept = {(series.name, series.unit) for series in today}
        if units := {name: series.unit for name, series in old.items() if (name, series.unit) not in kept}:
            for path, _, result in results.readable(results.result_paths(folder), lambda why: None):
                if result.assume_units(units):
                    with replacing(path) as scratch:
                        scratch.write_bytes(result.to_bytes())
