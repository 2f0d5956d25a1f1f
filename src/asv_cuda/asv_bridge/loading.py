"""Inside a measuring process: set a case up as asv_runner does, but keep the reason for a skip."""

import contextlib
import functools
import itertools
import json
import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..errors import Skip
from .benchmarks import stable
from .list_suite import import_asv_runner


def load(suite: str, name: str, attributes: Mapping[str, Any]) -> tuple[Any, dict[tuple[str, ...], int]]:
    """Import the benchmark. Returns it, and the place of each of its cases."""
    return _benchmark(suite, name, json.dumps(attributes))


def owner(suite: str, name: str, attributes: Mapping[str, Any]) -> object:
    """The object whose method the benchmark is, if it is one."""
    return getattr(load(suite, name, attributes)[0].func, "__self__", None)


@functools.cache
def _benchmark(suite: str, name: str, attributes: str) -> tuple[Any, dict[tuple[str, ...], int]]:
    """Cached, since asv_runner reads and hashes the source each time: more than most cases take."""
    import_asv_runner()
    from asv_runner._aux import set_cpu_affinity_from_params
    from asv_runner.discovery import get_benchmark_from_name

    extra = json.loads(attributes)
    set_cpu_affinity_from_params(extra)
    benchmark = get_benchmark_from_name(suite, name, extra)
    return benchmark, {each: n for n, each in enumerate(itertools.product(*map(stable, benchmark.params)))}


@contextlib.contextmanager
def prepared(
    suite: str, name: str, params: Sequence[str], attributes: Mapping[str, Any], cache: str | None
) -> Iterator[Callable[[], Any]]:
    """Yields the case's function, between its setup and its teardown. `cache` is its setup_cache's folder."""
    benchmark, places = load(suite, name, attributes)
    if tuple(params) not in places:
        raise Skip("this commit has no such case")
    benchmark.set_param_idx(places[tuple(params)])
    if benchmark._current_params in benchmark._skip_tuples:
        raise Skip("it is listed in skip_params")
    with contextlib.chdir(cache or "."):
        benchmark.set_cache(pickle.loads(Path("cache.pickle").read_bytes()) if cache else None)
        try:
            try:
                for setup in benchmark._setups:
                    setup(*benchmark._build_params())
            except NotImplementedError as reason:
                raise Skip(str(reason) or "its setup raised NotImplementedError") from None
            yield functools.partial(_run, benchmark)
        finally:
            benchmark.do_teardown()


def _run(benchmark: Any) -> Any:
    from asv_runner.benchmarks.mark import SkipNotImplemented

    if hasattr(benchmark, "benchmark_timing"):
        benchmark.run = lambda *_: _time(benchmark)
    try:
        return benchmark.do_run()
    except SkipNotImplemented as reason:
        raise Skip(str(reason) or "it raised SkipNotImplemented") from None


def _time(benchmark: Any) -> dict[str, list[float]]:
    """A `time_*` benchmark. As in asv, any setup runs again before each call, whatever `number` is."""
    from ..measuring import host_time

    benchmark._load_vars()  # Its setup may have set them.
    params, overrides = benchmark._build_params(), benchmark._attr_sources[0]
    repeat = getattr(overrides, "repeat", None) if isinstance(overrides, type) else None
    timed = host_time.Timed(
        call=benchmark._param_bound_func(*params),
        before_each=benchmark.redo_setup,
        number=1 if benchmark._setups else benchmark.number,
        clock=benchmark.timer,
        warm_up=None if benchmark.warmup_time < 0 else benchmark.warmup_time,
        # Only `-a repeat=N` and `--quick` fix the samples. The benchmark's own `repeat` was chosen for asv's.
        samples=repeat if isinstance(repeat, int) else None,
    )
    return {"samples": [host_time.seconds_per_call(timed)]}
