"""Print a time below a nanosecond in picoseconds. asv would show a reduction as 0.0192±0ns."""

from asv import util


def apply() -> None:
    stock = util.human_time

    def human_time(seconds: float, err: float | None = None) -> str:
        if not 0 < seconds < 1e-9:
            return stock(seconds, err)
        return stock(seconds * 1e3, err and err * 1e3).replace("ns", "ps")

    util.human_time = human_time
