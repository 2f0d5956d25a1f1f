"""From the activities of many calls to the time of one. This is arithmetic, and needs no GPU.

A kernel of a few microseconds can still differ by about 1% between processes. For one that touches a single
line of memory, the cause is the page that the line lies in.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...errors import WrongResult
from ...units import quantity
from .cupti import Activity

Call = Sequence[Activity]

WARM_CALLS = 3
"""Never timed. torch.compile records its graph on the third."""
_LEAST_PERIODS = 4
_ERROR, _DRIFT, _LEFT_OUT = 0.0025, 0.01, 0.05  # of the mean
_RESOLUTION = 8  # nanoseconds
_FAR_LESS, _NOTABLE, _TUNING_LAUNCHES = 4, 20_000, 3
_USUAL_DELAY, _UNSEEN = 20_000, 0.1  # nanoseconds, and a share of the call's time


class Window(NamedTuple):
    first: int
    """The calls from this one on are timed."""
    is_steady: bool


def busy(call: Call) -> int:
    """Nanoseconds in which anything ran. Work that overlaps on several streams counts once."""
    total = reached = 0
    for start, end, _, _ in call:
        if end > reached:
            total, reached = total + end - max(start, reached), end
    return total


def span(call: Call) -> int:
    return max(each.end for each in call) - call[0].start if call else 0


def unseen(call: Call, host_calls: Sequence[Activity], marks: Sequence[Activity]) -> int:
    """Nanoseconds in which work was queued, or the host was waiting for the GPU, yet nothing ran. 0 if few.

    The last of `marks` follows the call. The time that it took to run shows the usual delay on this machine.
    """
    returned = {host.launch: host.end for host in host_calls}
    waits = [host for host in host_calls if "Synchronize" in host.name and host.end > 0]
    if not (call and marks[-1].launch in returned):
        return 0
    delay = _USUAL_DELAY + max(wait.end for wait in [*waits, marks[-1]]) - returned[marks[-1].launch]
    pending = [(returned.get(work.launch, work.start), work.start) for work in call]
    if not any("FreeAsync" in host.name for host in host_calls):  # A wait then returns memory to the system.
        pending += [(wait.start, wait.end) for wait in waits if call[0].start < wait.end < marks[-1].start]
    changes = [
        (time, step, 0) for start, end in pending if start < end for time, step in ((start, 1), (end, -1))
    ]
    changes += [(time, 0, step) for work in call for time, step in ((work.start, 1), (work.end, -1))]
    times, queued, running = np.array(sorted(changes)).T
    is_unseen = (np.cumsum(queued) > 0) & (np.cumsum(running) == 0)
    edges = np.diff(is_unseen.astype(int), prepend=0)
    lengths = times[edges < 0] - times[edges > 0]
    total = int(lengths[lengths > delay].sum())
    return total if total > _UNSEEN * busy(call) else 0


def window(times: Sequence[int], limit: float | None = None) -> Window:
    """Which calls to time, given how long each kept the GPU busy, and whether their mean can be trusted yet.

    The first quarter is warm-up. Where work comes every so many calls, whole periods are taken. The mean
    must be good to a small part of `limit`, the least change that counts.
    """
    late = np.array(times[max(WARM_CALLS, len(times) // 4) :], float)
    period = _period(late)
    means = late[len(late) % period :].reshape(-1, period).mean(axis=1)
    first, mean = len(times) - len(means) * period, means.mean()
    if len(means) < _LEAST_PERIODS or not mean:
        return Window(first, False)
    error, (early, later) = means.std(ddof=1) / np.sqrt(len(means)), np.array_split(means, 2)
    is_steady = (
        error <= min(_ERROR, (limit or 1) / 6) * mean + _RESOLUTION / 4
        and abs(early.mean() - later.mean()) <= _DRIFT * mean + 4 * _RESOLUTION
        # Much more work in the warm-up may be work that comes seldom, so look on for it.
        and sum(times) - mean * len(times) <= _LEFT_OUT * mean * len(times) + mean * period
    )
    return Window(first, bool(is_steady))


def require_work(calls: Sequence[Call]) -> None:
    if not any(calls):
        raise WrongResult(
            "The call did no work on the GPU. Check that it launches some, and does not return a kept result."
        )
    if not any(calls[len(calls) // 2 :]):
        raise WrongResult(
            f"The call stopped doing work on the GPU after {sum(map(bool, calls))} of {len(calls)} calls. "
            "If it keeps its result, clear that in `reset` of gpu_time."
        )


def shrinkage(first: Call, later: Sequence[Call]) -> list[str]:
    """A sentence for each kernel that took far less on every later call than on the first."""
    longest: Counter[str] = Counter()
    for each in (each for call in later for each in call):
        longest[each.name] = max(longest[each.name], each.end - each.start)
    found = []
    for name, launches in Counter(each.name for each in first).items():
        times = [each.end - each.start for each in first if each.name == name]
        usual = max(Counter(each.name for each in call)[name] for call in later[:_LEAST_PERIODS])
        # An autotuner launches its candidates many times, and most of them are slow.
        then = min(times) if launches > usual + _TUNING_LAUNCHES else max(times)
        if name not in longest and launches > _TUNING_LAUNCHES:
            continue
        now = longest[name] or max(map(busy, later))
        if then > _FAR_LESS * now + _NOTABLE:
            after = (
                f"at most {quantity(now / 1e9, 'seconds')} after it" if longest[name] else "never ran again"
            )
            found.append(
                f"{name:.200} took {quantity(then / 1e9, 'seconds')} on the first call, and {after}."
            )
    return found


def require_repeatable(signs: Sequence[str]) -> None:
    """`signs` say how the later calls differed from the first."""
    if signs:
        raise WrongResult(
            f"{signs[0]} If the call changes its own input, keeps its result or adds to its output, "
            "undo that in `reset` of gpu_time. If that is meant, give `reset=lambda: None`."
        )


def _period(times: NDArray[np.float64]) -> int:
    """The least number of calls after which the times repeat, or 1."""
    count, centred = len(times), times - times.mean()
    if count < _LEAST_PERIODS or times.std() <= _DRIFT * times.mean():
        return 1
    products = np.fft.irfft(np.abs(np.fft.rfft(centred, 2 * count)) ** 2)
    squares, lags = np.concatenate([[0], np.cumsum(centred**2)]), np.arange(1, count // 2 + 1)
    # The mean of (times[i] - times[i + lag]) ** 2, for every lag at once.
    misfit = (squares[count - lags] + squares[-1] - squares[lags] - 2 * products[lags]) / (count - lags)
    return int(next(iter(lags[misfit <= 0.05 * centred.var()]), 1))
