"""Charts as inline SVG, sized for a phone. Their colours are the page's, so they follow its dark mode."""

import io
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from numpy.typing import NDArray

from ..model import Case
from . import wording
from .history import Commit, Line

SERIES_COLOURS = 6
_WIDTH, _HEIGHT = 3.8, 2.0  # inches. On the narrowest phone, a point is then a pixel.
_LETTER = 0.085  # inches
MOST_POINTS = 100
_CONTEXT = 25  # values at each side of a marked range
_GAP = 10  # times the usual distance between measured commits
# Stand-ins, which become the variables of the style sheet.
_NAMES = ["ink", "faint", "rule", "bad", *(f"series-{number}" for number in range(SERIES_COLOURS))]
_COLOUR = {name: f"#0101{number + 1:02x}" for number, name in enumerate(_NAMES)}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "asv-cuda",
    "font.size": 10,
    "text.parse_math": False,
    "text.color": _COLOUR["ink"],
    "grid.color": _COLOUR["rule"],
    "axes.axisbelow": True,
    "xtick.major.pad": 8,
    **{f"axes.spines.{side}": False for side in ("top", "right", "left", "bottom")},
    **{f"{axis}tick.color": _COLOUR["faint"] for axis in "xy"},
    **{f"{axis}tick.major.size": 0 for axis in "xy"},
}


@dataclass(frozen=True)
class Chart:
    title: str
    svg: Markup
    legend: Sequence[tuple[int, str]] = ()
    """Each name, with the number of its colour."""
    caption: str = ""
    link: str | None = None


def shown(line: Line, case: Case, marked: Sequence[tuple[Commit, Commit]] = ()) -> NDArray[np.intp]:
    """The places of the values that a chart draws: those around the marked ranges, or else the newest."""
    if case.name not in line.series:
        return np.empty(0, np.intp)
    kept = np.flatnonzero(np.isfinite(line.series[case.name].values[:, case.index]))
    if not marked or not kept.size:
        return kept[-MOST_POINTS:]
    depths = [line.commits[index].depth for index in kept]
    first, last = min(good.depth for good, _ in marked), max(bad.depth for _, bad in marked)
    if depths[-1] < first or last < depths[0]:
        return kept[:0]
    start, end = np.searchsorted(depths, [first, last])
    kept = kept[max(0, start - _CONTEXT) : end + 1 + _CONTEXT]
    return kept[:: -math.ceil(len(kept) / MOST_POINTS)][::-1]


class _Point(NamedTuple):
    commit: Commit
    value: float
    trace: int
    remark: str = ""


@matplotlib.rc_context(_STYLE)
def history(traces: Sequence[tuple[Line, Case]], marked: Sequence[tuple[Commit, Commit]] = ()) -> Markup:
    """Cases along the commits, with a band for the spread between processes. `marked` ranges are shaded."""
    axes, points = _time_axes(), list[_Point]()
    for number, (line, case) in reversed(list(enumerate(traces))):
        kept, series = shown(line, case, marked), line.series[case.name]
        commits = [line.commits[index] for index in kept]
        depths = np.array([commit.depth for commit in commits])
        values, low, high = (table[kept, case.index] for table in (series.values, series.low, series.high))
        _draw(axes, depths, values, low, high, colour=_series_colour(number))
        _mark_takeovers(axes, depths, series.nodes[kept, case.index])
        points += (
            _Point(commit, value, number) for commit, value in zip(commits, values.tolist(), strict=True)
        )
    # At least a tenth of the value, or noise would fill the chart and look like news.
    middle, (bottom, top) = float(np.median([point.value for point in points])), axes.get_ylim()
    axes.set_ylim(min(bottom, middle - abs(middle) / 20), max(top, middle + abs(middle) / 20))
    return _along_commits(axes, points, traces[0][1].series.unit, marked)


@matplotlib.rc_context(_STYLE)
def stacked(
    line: Line, case: Case, parts: Mapping[str, NDArray[Any]], marked: Sequence[tuple[Commit, Commit]] = ()
) -> Markup:
    """A case along the commits, over the parts that add up to it. Each part has a value for every commit."""
    axes, kept, series = _time_axes(), shown(line, case, marked), line.series[case.name]
    commits, values = [line.commits[index] for index in kept], series.values[kept, case.index]
    depths = np.array([commit.depth for commit in commits])
    heights = np.array([part[kept] for part in parts.values()])
    # Each value reaches halfway to its neighbours, so that a single commit has a width too.
    edges = np.concatenate([depths[:1] - 0.5, (depths[1:] + depths[:-1]) / 2, depths[-1:] + 0.5])
    tops = np.cumsum(np.nan_to_num(heights), axis=0)
    for number, (bottom, top) in enumerate(zip([0, *tops], tops, strict=False)):
        axes.stairs(
            top, edges, baseline=bottom, fill=True, color=_series_colour(number), alpha=0.8, linewidth=0
        )
    axes.stairs(values, edges, baseline=None, color=_COLOUR["ink"], linewidth=1)
    _mark_takeovers(axes, depths, series.nodes[kept, case.index])
    axes.set_ylim(0, 1.08 * max(values.max(), tops.max()) or 1)
    unit = case.series.unit
    remarks = [
        ": "
        + ", ".join(f"{name} {wording.amount(part, unit)}" for name, part in zip(parts, own, strict=True))
        for own in heights.T.tolist()
    ]
    points = [
        _Point(commit, value, -1, remark)
        for commit, value, remark in zip(commits, values.tolist(), remarks, strict=True)
    ]
    return _along_commits(axes, points, unit, marked)


def takeovers(nodes: NDArray[np.int32]) -> NDArray[np.intp]:
    """The places of the first values from another node. None in a pool, where that is most of them."""
    places = np.flatnonzero(np.diff(nodes)) + 1
    return places if len(places) <= max(2, len(nodes) / 4) else places[:0]


def _time_axes() -> Axes:
    return _axes(_HEIGHT, left=0.74, bottom=0.45, right=0.34)


def _mark_takeovers(axes: Axes, depths: NDArray[Any], nodes: NDArray[np.int32]) -> None:
    for place in takeovers(nodes):
        middle = depths[place - 1 : place + 1].mean()
        axes.axvline(middle, color=_COLOUR["faint"], linestyle=":", linewidth=1)


def _along_commits(
    axes: Axes, points: Sequence[_Point], unit: str, marked: Sequence[tuple[Commit, Commit]]
) -> Markup:
    names = {own.commit.depth: f"{own.commit.hash[:8]}\n{wording.day(own.commit.date)}" for own in points}
    for good, bad in marked:
        axes.axvspan(good.depth, bad.depth, color=_COLOUR["bad"], alpha=0.2, linewidth=1)
    depths = sorted(names)
    ticks = sorted({min(depths, key=lambda d: abs(d - x)) for x in np.linspace(depths[0], depths[-1], 3)})
    if len(ticks) == 3 and min(np.diff(ticks)) < (ticks[-1] - ticks[0]) * 0.4:
        del ticks[1]
    axes.set_xticks(ticks, [names[depth] for depth in ticks])
    are_whole = all(point.value.is_integer() for point in points)
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=are_whole, min_n_ticks=1))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: wording.tick(value, unit)))
    axes.grid(axis="y")
    axes.get_xlim()  # It settles the scale, which places the points.
    places = axes.transData.transform([(own.commit.depth, own.value) for own in points]) / axes.figure.dpi
    # For page.js, in the drawing's own units: points, from its top.
    readings = sorted(
        (
            round(72 * x, 1),
            round(72 * (_HEIGHT - y), 1),
            f"{wording.amount(value, unit)} at {commit.hash[:8]}, {wording.day(commit.date)}{remark}",
            trace,
        )
        for (x, y), (commit, value, trace, remark) in zip(places.tolist(), points, strict=True)
    )
    listed = json.dumps(readings, separators=(",", ":"), ensure_ascii=False)
    quoted = str(escape(listed)).replace("&#34;", '"')
    return Markup(f"<svg data-points='{quoted}'{str(_svg(axes)).removeprefix('<svg')}")


def _draw(axes: Axes, x: NDArray[Any], *columns: NDArray[Any], colour: str) -> None:
    """A dotted line crosses each gap in the history, where nothing is known."""
    values, low, high = columns
    gaps = np.flatnonzero(np.diff(x) > _GAP * np.median(np.diff(x))) if len(x) > 1 else np.empty(0, int)
    for part in np.split(np.arange(len(x)), gaps + 1):
        axes.fill_between(x[part], low[part], high[part], color=colour, alpha=0.3, linewidth=0)
        marker = "o" if len(x) < 20 or len(part) == 1 else ""
        axes.plot(x[part], values[part], color=colour, linewidth=1.3, marker=marker, markersize=3)
    for gap in gaps:
        axes.plot(x[gap : gap + 2], values[gap : gap + 2], ":", color=colour, linewidth=1)


@matplotlib.rc_context(_STYLE)
def bars(
    rows: Mapping[str, Sequence[tuple[float, str]]], *, level: float | None = None, scale: str = "linear"
) -> Markup:
    """For each row, a value and its label for each colour. With a `level`, the bars start from it."""
    depth = max(map(len, rows.values()))
    left = min(0.14 + _LETTER * max(map(len, rows)), _WIDTH / 2)
    axes = _axes(0.1 + len(rows) * (0.09 + 0.165 * depth), left=left, bottom=0.05, right=0)
    values = [value for row in rows.values() for value, _ in row if value > 0]
    start = level or (min(values) / 2 if scale == "log" else 0)
    axes.set_xscale(scale)
    for place, row in enumerate(rows.values()):
        for number, (value, label) in enumerate(row):
            if value > 0:
                y, height = place + 0.8 * ((number + 0.5) / depth - 0.5), 0.72 / depth
                axes.barh(y, value - start, height, left=start, color=_series_colour(number))
                end = max(value, start)
                axes.annotate(label, (end, y), (4, 0), textcoords="offset points", va="center")
    low, high = min(start, *values), max(start, *values)
    # The labels need room to the right of the longest bar.
    labels = 0.1 + _LETTER * max(len(label) for row in rows.values() for _, label in row)
    room = labels / max(_WIDTH - left - labels, 0.4)
    axes.set_xlim(low, high * max(high / low, 2) ** room if scale == "log" else high + (high - low) * room)
    axes.axvline(start, color=_COLOUR["faint"], linewidth=0.8)
    axes.set_yticks(range(len(rows)), list(rows), color=_COLOUR["ink"])
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.xaxis.set_visible(False)
    return _svg(axes)


def _series_colour(number: int) -> str:
    return _COLOUR[f"series-{number % SERIES_COLOURS}"]


def _axes(height: float, *, left: float, bottom: float, right: float = 0.22) -> Axes:
    box = left / _WIDTH, bottom / height, 1 - (left + right) / _WIDTH, 1 - (bottom + 0.08) / height
    return Figure(figsize=(_WIDTH, height)).add_axes(box)


def _svg(axes: Axes) -> Markup:
    figure, buffer = axes.figure, io.StringIO()
    assert isinstance(figure, Figure)
    figure.savefig(
        buffer, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
    )
    text = "<svg" + buffer.getvalue().partition("<svg")[2]
    for name, colour in _COLOUR.items():
        text = text.replace(colour, f"var(--{name})")
    text = re.sub(r"(?<=\d\.\d\d)\d{3,}", "", text)  # Coordinates, to a hundredth of a point.
    text = re.sub(r' id="[\w.]+_\d+"|; font-family: [^;"]*', "", text)
    return Markup(re.sub(r"\s+", " ", text))
