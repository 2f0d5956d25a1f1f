"""The site's panels for this suite. Each gives nothing where its series have no values."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterator

from asv_cuda.site import charts, wording
from asv_cuda.site.blocks import Latest, Panel, Table
from asv_cuda.site.charts import Chart

HEADLINES = {
    "whole_kernels.Ours.track_time(top_8_of_256_bf16, full)": "A kernel for the top 8 of 256 in BF16",
    "whole_kernels.Ours.track_time(sigmoid_router, full)": "A router with groups",
    "warp_reduce.WarpReduce.track_throughput(min, F32, tuned)": "Warp minimum of F32, throughput",
    "warp_reduce.WarpReduce.track_throughput(sum, I64, tuned)": "Warp sum of I64, throughput",
    "launch.Overhead.track_enqueue_ratio(bound, 3)": "BoundKernel's enqueue with 3 arguments, against C",
    "launch.Overhead.track_enqueue_ratio(fresh, 3)": "The same, with 3 new arguments",
    "launch.Launch.track_enqueue(rawkernel, 3)": "RawKernel's enqueue with 3 arguments",
    "memory.Memory.track_latency(DRAM)": "A load from DRAM, in cycles",
}
UNITS = {
    "x native": "the time that a loop in C takes to launch the same kernel",
    "x control-launch-1": "the time to launch, in a like way, a fixed empty kernel that no commit can change",
    "x control-graph-1": "the time to launch a fixed graph that no commit can change",
    "x control-module-1": "the time to load and launch a fixed module that no commit can change",
    "x control-add-1": "the time to enqueue a fixed CuPy addition that no commit can change",
}
_PATHS = "native", "bound", "rawkernel", "fresh"
_GAINS = "CUB's time over ours, on a log scale. Above 1× ours is faster."
_LOADS = {"full": "With the GPU full", "few": "With a few rows"}
_STAGES = {
    "enqueue": ("launch.Launch.track_enqueue", "0"),
    "async": ("launch.Async.track_async", "0"),
    "start": ("launch.Start.track_start",),
    "sync": ("launch.Launch.track_sync", "0"),
    "p99": ("launch.Tail.track_p99",),
}
_ON_ITS_OWN = {
    "launch.Gap.track_stream": "between kernels in a stream, on the device",
    "launch.Gap.track_graph": "between kernels in a graph, on the device",
    "launch.Graph.track_enqueue": "launching a graph of 100",
    "launch.First.track_first": "loading a module, and its first launch",
}


def panels(latest: Latest) -> Iterator[Panel]:
    for panel in (
        _whole_kernels(latest),
        _warp_reduce(latest),
        _launch(latest),
        _memory(latest),
        _clocks(latest),
    ):
        if panel.charts or panel.tables:
            yield panel


def _bar(value: float, unit: str) -> tuple[float, str]:
    return value, wording.amount(float(f"{value:.3g}"), unit)


def _whole_kernels(latest: Latest) -> Panel:
    ours, peers = (latest.of(f"whole_kernels.{each}.track_time") for each in ("Ours", "Peer"))
    fastest = {
        (*case,): (seconds, peer)
        for (peer, *case), seconds in sorted(peers.items(), key=lambda entry: -entry[1])
    }
    by_load: dict[str, dict[str, list[tuple[float, str]]]] = defaultdict(dict)
    for (kernel, load), seconds in ours.items():
        if (kernel, load) in fastest and seconds > 0:
            theirs, peer = fastest[kernel, load]
            by_load[load][kernel] = [(theirs / seconds, f"{theirs / seconds:.2f}× {peer}")]
    drawn = [
        Chart(_LOADS.get(load, load), charts.bars(rows, level=1, scale="log"))
        for load, rows in by_load.items()
    ]
    tables = (
        latest.table(f"whole_kernels.{family}.track_time", title, folded=True)
        for family, title in (("Ours", "Our times"), ("Peer", "The peers' times"))
    )
    intro = (
        "The named peer's time over ours, on a log scale. Above 1× ours is faster. "
        "A kernel that waits for memory gains nothing."
    )
    return Panel("Whole kernels against the fastest peer", intro, drawn, list(filter(None, tables)))


def _warp_reduce(latest: Latest) -> Panel:
    series = {kind: latest.of(f"warp_reduce.WarpReduce.track_{kind}") for kind in ("throughput", "latency")}
    drawn, every = [], []
    for op in ("sum", "min", "max"):
        rows = {}
        for dtype in dict.fromkeys(key[1] for each in series.values() for key in each if key[0] == op):
            sides = [
                [each.get((op, dtype, impl), math.nan) for impl in ("cub", "tuned")]
                for each in series.values()
            ]
            gains = [cub / ours if ours > 0 else math.nan for cub, ours in sides]
            if any(gain > 0 for gain in gains):
                rows[dtype] = [(gain, f"{gain:.2f}×") for gain in gains]
                every += [gains[0]] if gains[0] > 0 else []
        if rows:
            drawn.append(Chart(op, charts.bars(rows, level=1, scale="log"), list(enumerate(series))))
    intro = _GAINS
    if every:
        mean = statistics.geometric_mean(every)
        intro += f" The geometric mean for throughput, over all {len(every)}, is {mean:.2f}×."
    tables = (
        latest.table(f"warp_reduce.{family}.track_{kind}", f"{title}: {kind}", folded=True)
        for family, title in (("WarpReduce", "Full warp"), ("NarrowReduce", "Part of a warp"))
        for kind in series
    )
    return Panel("Warp reduce against CUB", intro, drawn, [each for each in tables if each])


def _launch(latest: Latest) -> Panel:
    stages = {
        stage: [_bar(values.get((path, *args), math.nan), "seconds") for path in _PATHS]
        for stage, (name, *args) in _STAGES.items()
        if (values := latest.of(name))
    }
    drawn = []
    if any(value > 0 for row in stages.values() for value, _ in row):
        caption = (
            "Enqueue is the time in the call. Async is many launches and one wait, per launch. Start ends "
            "when the kernel runs, and sync when the wait for it does. P99 is the tail of enqueue."
        )
        drawn.append(
            Chart(
                "The stages of an empty launch with no arguments",
                charts.bars(stages),
                list(enumerate(_PATHS)),
                caption,
            )
        )
    if ratios := latest.of("launch.Overhead.track_enqueue_ratio"):
        seconds = latest.of(_STAGES["enqueue"][0])

        def bar(path: str, args: str) -> tuple[float, str]:
            ratio, label = _bar(1 if path == "native" else ratios.get((path, args), math.nan), "x ")
            return ratio, f"{label}, {_bar(seconds.get((path, args), math.nan), 'seconds')[1]}"

        rows = {
            f"{args} args": [bar(path, args) for path in _PATHS]
            for args in dict.fromkeys(args for _, args in ratios)
        }
        caption = (
            f"{wording.ratio('x native', UNITS)} Native is that loop, bound is BoundKernel, rawkernel is "
            "CuPy's RawKernel, and fresh is BoundKernel with new arguments at each launch. "
            "A ratio is measured in pairs, apart from the time beside it."
        )
        drawn.append(Chart("Enqueue against native", charts.bars(rows), list(enumerate(_PATHS)), caption))
    times = [
        [what, wording.amount(value, "seconds")]
        for name, what in _ON_ITS_OWN.items()
        for value in latest.of(name).values()
    ]
    intro = (
        "Times move with the host's load, so there are two kinds of ratio, each measured in pairs. Those "
        "here are multiples of a launch from C, and compare the paths. The other series whose names end in "
        "_ratio are multiples of a fixed launch that no commit can change, and compare the commits."
    )
    tables = [
        Table("Streams, graphs and modules", (), times),
        latest.table(
            _STAGES["sync"][0], "A launch and the wait for it, by its number of arguments", folded=True
        ),
    ]
    return Panel("Launch", intro, drawn[::-1], [table for table in tables if table and table.rows])


def _memory(latest: Latest) -> Panel:
    seconds = latest.of("memory.Memory.track_latency_seconds")
    rows = {
        level[0]: [
            (cycles, f"{cycles:,.0f} cycles, {wording.amount(seconds.get(level, math.nan), 'seconds')}")
        ]
        for level, cycles in latest.of("memory.Memory.track_latency").items()
        if cycles > 0
    }
    ladder = (
        [Chart("One load, by level", charts.bars(rows, scale="log"), caption="On a log scale.")]
        if rows
        else []
    )
    tables = (
        latest.table("memory.PeerLoad.track_latency", "Peers: a load from another's memory"),
        latest.table("memory.PingPong.track_latency", "Peers: a flag's time, one way"),
    )
    return Panel("Memory", "", ladder, [each for each in tables if each])


def _clocks(latest: Latest) -> Panel:
    rows = [
        ["SM clock", f"{1e-9 / each:.3f} GHz"]
        for each in latest.of("clock.Tick.track_cycle").values()
        if each
    ]
    for name, what in {
        "clock.Tick.track_globaltimer": "one step of %globaltimer",
        "clock.Staircase.track_deviation": "cycles against the work done, worst lane",
        "clock.Agreement.track_disagreement": "{} against %globaltimer",
        "clock.Read.track_cost": "reading {}",
    }.items():
        for params, value in latest.of(name).items():
            unit = latest.suite[name].unit
            rows.append(
                [what.format(*params), f"{value:.3f}%" if unit == "%" else wording.amount(value, unit)]
            )
    faults = [each["clock_faults"] for run in latest.line.last_runs for each in run["processes"]]
    failed = [each for each in faults if each]
    verdict = f"Passed in {len(faults) - len(failed)} of the {len(faults)} processes of the newest commit."
    intro = f"{verdict} {'; '.join(failed[0])}." if failed else verdict if faults else ""
    return Panel("Clock audit", intro, (), [Table("", (), rows)] if rows else [])
