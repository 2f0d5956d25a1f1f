"""Both sides' timelines, in the Chrome trace format that Perfetto opens."""

import contextlib
import itertools
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .. import processes
from ..programs.runs import Program, TracedRun
from ..programs.sources import Traced
from ..programs.traces.files import Call
from ..programs.traces.trace import Trace
from ..scheduler.source import Source
from ..toolchain import names
from ..workspace.workspace import Run

MOST_ACTIVITIES = 200_000
_HOST, _SECTIONS = 1, 2  # The threads of the timeline that are not streams.
_Event = dict[str, Any]


def record(head: Sequence[Source], warn: Callable[[str], object]) -> str | None:
    """Each command runs once more on each side, by itself, so that no turn leaves a gap in it."""
    events, numbers = list[_Event](), itertools.count(1)
    for rounds in (source.rounds for source in head if isinstance(source, Traced)):
        rounds.close()
        for role, program in zip(("head", "base"), reversed(rounds.programs), strict=False):
            trace, text = _trace(program, rounds.variables()), program.command.text
            if len(trace.activities) > MOST_ACTIVITIES:
                warn(f"--trace has only the first {MOST_ACTIVITIES:,} launches of `{text}` on the {role}.")
            process = next(numbers)
            events += [{"pid": process, **event} for event in _events(trace, f"{role}: {text}")]
    if not events:
        warn("--trace wrote nothing, since only a command that --run traces has a timeline.")
        return None
    return json.dumps({"traceEvents": events})


def _trace(program: Program, variables: dict[str, str]) -> Trace:
    with contextlib.ExitStack() as stack:
        run = TracedRun(program, Run.REPEAT, variables, stack)
        processes.wait_until(run.has_ended, program.timeout)
        return run.result()[0]


def _events(trace: Trace, title: str) -> Iterator[_Event]:
    """Times are microseconds from the first call that starts work."""
    activities = trace.activities[:MOST_ACTIVITIES]
    zero = int(min(activities["called"].min(), activities["start"].min()))

    def span(name: str, thread: int, start: int, end: int) -> _Event:
        return {
            "ph": "X",
            "name": name,
            "tid": thread,
            "ts": (start - zero) / 1e3,
            "dur": (end - start) / 1e3,
        }

    streams, threads = np.unique(activities[["device", "stream"]], return_inverse=True)
    titles = [
        "host",
        "sections",
        *(f"GPU {device}, stream {stream & 0xFFFF}" for device, stream in streams.tolist()),
    ]
    yield {"ph": "M", "name": "process_name", "args": {"name": title}}
    for thread, name in enumerate(titles, _HOST):
        yield {"ph": "M", "name": "thread_name", "tid": thread, "args": {"name": name}}
    for (start, end, number), thread in zip(
        activities[["start", "end", "variant"]].tolist(), threads.tolist(), strict=True
    ):
        variant = trace.variants[number]
        facts = (
            {"launch": variant.launch, "registers": variant.registers}
            if variant.is_kernel
            else {"bytes": variant.size}
        )
        yield {**span(names.forms(variant.name)[0], _SECTIONS + 1 + thread, start, end), "args": facts}
    last = max(activities["called"].max(), activities["end"].max())
    for time, kind in trace.calls[trace.calls["time"] <= last][["time", "kind"]].tolist():
        yield {
            "ph": "i",
            "name": Call(kind).name.lower().replace("_", " "),
            "tid": _HOST,
            "ts": (time - zero) / 1e3,
        }
    places = list(trace.places.numbers)
    for number, group in itertools.groupby(
        activities[["place", "start", "end"]].tolist(), lambda row: row[0]
    ):
        test, ranges = places[number]
        if name := ", ".join(filter(None, (test, *sorted(ranges)))):
            rows = list(group)
            yield span(name, _SECTIONS, rows[0][1], max(end for _, _, end in rows))
