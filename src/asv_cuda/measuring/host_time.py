"""Time any function on the host, as one of asv's `time_*` benchmarks, in turns with the other side."""

import contextlib
import resource
import statistics
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass

from ..machine import driver
from . import notes, preemption, turns
from .averaging import mean_cost

_SAMPLE, _WARM_UP, _USUAL, _LONG, _MOST = 50e-6, 0.02, 0.15, 1.5, 10.0  # seconds
_ENOUGH_SAMPLES, _FEWEST_SAMPLES = 56, 3
_STILL_RUNNING = 20e-6
_POOL_SPINS = 0.15
"""For about this long after they start, the idle threads of a library such as OpenBLAS look busy."""


@dataclass
class Timed:
    call: Callable[[], object]
    before_each: Callable[[], object]
    """Runs before each sample, untimed."""
    number: int
    """Calls in a sample, or 0 to choose."""
    clock: Callable[[], float]
    warm_up: float | None
    samples: int | None
    """Exactly how many to take."""


def seconds_per_call(timed: Timed) -> float:
    timer, seconds = timeit.Timer(timed.call, timer=timed.clock), list[float]()
    number, has_one_thread = _warm_up(timed, timer)
    is_wall_time = timed.clock is timeit.default_timer
    with (
        turns.on_one_core() if has_one_thread else contextlib.nullcontext(),
        preemption.clock() if has_one_thread and is_wall_time else contextlib.nullcontext(float) as waited,
    ):

        def sample() -> None:
            timed.before_each()
            before, began = waited(), time.perf_counter()
            taken = timer.timeit(number)
            around, delay = time.perf_counter() - began, waited() - before
            # A wait that fell outside the timed calls is longer than they are, or leaves too little of them.
            seconds.append(
                (taken - delay if delay < taken and around - taken < delay / 2 else taken) / number
            )

        turns.give()
        began = turns.clock()
        while len(seconds) < (timed.samples or _wanted(len(seconds), turns.clock() - began)):
            turns.offer()
            sample()
        if not timed.samples:
            turns.keep_pace(sample)
    return mean_cost(seconds)


def _wanted(taken: int, spent: float) -> int:
    if spent < _USUAL:
        return taken + 1
    return _ENOUGH_SAMPLES if spent < _LONG else _FEWEST_SAMPLES if spent < _MOST else 1


def _warm_up(timed: Timed, timer: timeit.Timer) -> tuple[int, bool]:
    """Returns the calls in a sample, and whether they use only this thread."""
    number, warm_up = timed.number or 1, _WARM_UP if timed.warm_up is None else timed.warm_up
    if not warm_up and timed.number:
        return number, False
    timed.before_each()
    if timer.timeit(number) > _MOST:  # It may compile, and start threads.
        return number, False
    began, overhangs = time.perf_counter(), list[float]()
    while True:
        ends, elsewhere, busy = time.perf_counter() + warm_up, 0.0, 0.0
        while not busy or time.perf_counter() < ends:
            timed.before_each()
            driver.drain()
            others, started = _cpu_of_others(), time.perf_counter()
            timer.timeit(number)
            taken = time.perf_counter() - started
            # After a long call the first wait is slower anyway, since the caches are cold.
            overhangs.append(_seconds(driver.drain) - _seconds(driver.drain) - taken / 10)
            elsewhere, busy = elsewhere + _cpu_of_others() - others, busy + taken
            if not timed.number and taken < _SAMPLE:
                number *= 2
        if (has_one_thread := elsewhere < busy / 10) or time.perf_counter() - began > _POOL_SPINS:
            break
    if driver.is_open() and statistics.median(overhangs) > _STILL_RUNNING:
        notes.warn(
            "It returns while its GPU work is still running, so only the launch is timed. "
            "End it with a synchronise, or use gpu_time."
        )
    return number, has_one_thread


def _seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def _cpu_of_others() -> float:
    """Of this process's other threads, and of its children."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() - time.thread_time() + children.ru_utime + children.ru_stime
