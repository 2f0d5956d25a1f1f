"""What a series is, for those whose names do not say."""

from ...model import Series
from ...programs.traced_series import Measure
from ...programs.traces.profile import Count
from .. import programs
from ..history import History

_OF_PROGRAMS: dict[str, str] = {
    Measure.ELAPSED: "Elapsed time of the steady part, which moves with the host's speed",
    Measure.IN_KERNELS: "The part of the elapsed time in kernels",
    Measure.IN_COPIES: "The part of the elapsed time in copies",
    Measure.IDLE: "The part of the elapsed time in which the GPU is idle",
    Measure.TOTAL: "The GPU's busy time",
    Measure.STARTUP: "Start-up, which moves with the host's speed",
    Measure.MEMORY: "Peak memory on the GPU",
    Measure.KERNEL: "Time of one launch",
    Measure.LAUNCHES: "Launches in a run",
    Measure.SECTION_ELAPSED: "Elapsed time of a test or range, which moves with the host's speed",
    Measure.SECTION_TOTAL: "The GPU's busy time in a test or range",
    Count.WAITS: "Waits for the GPU",
    Count.COPIES: "Copies to or from the host",
    Count.COPIED_BYTES: "Bytes copied to or from the host",
}


def of(series: Series, history: History) -> str:
    if series.name in history.former:
        return "Older values, which today's suite no longer measures in this way"
    return _OF_PROGRAMS.get(series.measure, "") if programs.is_traced(series) else ""
