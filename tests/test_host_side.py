"""The parts of the instrument that are arithmetic on the host."""

import contextlib
import itertools

import numpy as np
import pytest

from asv_cuda.machine import watch
from asv_cuda.machine.gpus import Gpu
from asv_cuda.measuring import paired, preemption
from asv_cuda.measuring.averaging import mean_cost
from asv_cuda.measuring.chain import reductions
from asv_cuda.measuring.chain.formats import FORMATS
from asv_cuda.measuring.chain.workload import of
from asv_cuda.measuring.clocks import audit, staircase, timers
from asv_cuda.measuring.memory import chase, pairing, sizes
from benchmarks._reductions import REDUCTIONS


def workload_of(case):
    return of(FORMATS[case.dtype], reductions.REFERENCES[case.op], reductions.inputs(*case), case.width)


@pytest.mark.parametrize("case", REDUCTIONS.values(), ids=REDUCTIONS)
def test_the_table_gives_what_stepping_does(case):
    workload = workload_of(case)
    form, result = workload.format, np.zeros_like(workload.seeds)
    for steps in range(1, 40):
        result = form.encode(workload.reference(form.decode(result & workload.masks() ^ workload.seeds)))
        np.testing.assert_array_equal(workload.expected(steps), result)


@pytest.mark.parametrize("case", REDUCTIONS.values(), ids=REDUCTIONS)
def test_every_step_differs_between_lanes_depends_on_the_last_and_stays_normal(case):
    workload = workload_of(case)
    inputs, form = workload.inputs(), workload.format
    results = workload.reference(inputs)
    assert (inputs != inputs[:, :, :1]).any(axis=(2, 3)).all()
    assert (results != results[:1]).any(axis=(0, 2, 3)).mean() >= 0.4
    assert (results[:, :, 0] != inputs[:, :, 0]).any()
    if form.precision:
        for values in (inputs, results):
            assert (np.abs(values) > 2.0**-14).all() or form.precision > 11
            assert (np.abs(values) > 1e-30).all()
            assert (np.abs(values) < 1000).all()
        # So that the order of the additions cannot matter, even the sum of the magnitudes is exact.
        exact = workload.reference(np.abs(inputs))
        np.testing.assert_array_equal(form.decode(form.encode(exact)), exact)


def test_f128_is_binary128():
    assert FORMATS["F128"].encode(np.array([[-1.5]])).tobytes()[::-1].hex() == "bfff8" + "0" * 27


def test_the_ratio_cancels_drift_and_interruptions_but_not_a_slowdown():
    random, calls = np.random.default_rng(0), itertools.count()

    def side(cost):
        def batch():
            mood = 1 + 0.5 * np.sin(next(calls) / 40)
            return np.cumsum([0, *(cost * mood * np.where(random.random(15) < 0.1, 20, 1))])

        return batch

    assert paired.alternate(side(1.05), side(1.0), 64).ratio == pytest.approx(1.05, abs=0.01)


@pytest.mark.parametrize("extra", [0.32, 2, 50])
@pytest.mark.parametrize("period", [8, 100])
def test_a_cost_that_only_some_calls_pay_counts_in_full_and_one_stall_does_not(period, extra):
    calls = 1 + extra * (np.arange(1400) % period == 3)
    stalled = calls + 3000 * (np.arange(1400) == 500)
    assert mean_cost(stalled.reshape(-1, 5)) == pytest.approx(calls.mean(), rel=0.002)


def test_a_wait_for_the_core_is_left_out_and_a_rare_cost_is_not():
    own = np.full((6, 4), 5e-6)
    own[3:5, 2] = 4e-3
    seen, waits = own.copy(), np.array([0, 3e-3, 3e-3, 0, 3e-3, 1e-6])
    seen[1, 0] += 3.04e-3  # The wait of the next batch fell between its calls.
    seen[4, 2] += 3e-3
    np.testing.assert_allclose(preemption.without_waits(seen, waits), own)


def test_the_pairs_leave_out_the_waits_that_the_kernel_reports(monkeypatch):
    waits, calls = [0.0], itertools.count()
    monkeypatch.setattr(preemption, "clock", lambda: contextlib.nullcontext(lambda: sum(waits)))

    def subject():
        waits.append(3e-3 * (next(calls) % 30 == 9))
        return np.cumsum([0, 5e-6, 5e-6 + waits[-1]])

    assert paired.alternate(subject, lambda: [0, 4e-6, 8e-6], 288).ratio == pytest.approx(1.25)


def test_the_generators_jump_matches_its_steps():
    state = 12345
    for _ in range(1000):
        state = (state * 1664525 + 1013904223) % 2**32
    assert staircase.advance(12345, 1000) == state


def test_the_line_allows_an_overhead_and_notices_one_bad_lane():
    elapsed = 30.0 * staircase.STRIDE * np.arange(1, 33) - 5000
    assert staircase.fit(elapsed).cycles_per_step == pytest.approx(30)
    assert staircase.fit(elapsed).worst_deviation < 1e-9
    elapsed[20] *= 1.002
    assert staircase.fit(elapsed).worst_deviation > audit.LINE_TOLERANCE


def test_a_run_says_when_the_clocks_fail_or_the_gpu_is_disturbed():
    faults = audit.Audit(staircase.Line(30, 0.01), timers.Comparison(1e9, {"host": 0.02, "events": 0})).faults
    assert len(faults) == 2
    seen = {"clock_faults": faults, "throttling": ["power cap", "power brake"], "other_processes": 2}
    clocks, throttling, others = watch.disturbances([seen])
    assert "host and %globaltimer disagree by 2.00%" in clocks
    assert "(power brake)" in throttling
    assert "power cap" in watch.warnings([seen])[-1]
    assert "2 other" in others
    assert not watch.disturbances([{"clock_faults": [], "throttling": None, "other_processes": None}])


def test_a_cycle_is_seeded_and_visits_no_line_twice():
    order = chase.random_order(1 << 20, 4096)
    assert len(set(order)) == 4096
    np.testing.assert_array_equal(order, chase.random_order(1 << 20, 4096))


# KiB of an SM's shared memory, of the array that holds it and L1, and of L2.
CARDS = {
    "MX450": (64, 96, 512),
    "GTX 1650": (64, 96, 1024),
    "GTX 1660": (64, 96, 1536),
    "T4": (64, 96, 4096),
    "A100": (164, 192, 40 * 1024),
    "A100 MIG 1g.5gb": (164, 192, 5 * 1024),
    "RTX 3050": (100, 128, 2048),
    "RTX 3090": (100, 128, 6144),
    "Jetson AGX Orin": (164, 192, 4096),
    "RTX 4090": (100, 128, 72 * 1024),
    "H100": (228, 256, 50 * 1024),
    "B200": (228, 256, 126 * 1024),
    "RTX 5090": (100, 128, 96 * 1024),
}


@pytest.mark.parametrize("card", CARDS)
def test_each_working_set_lies_in_its_own_level(card):
    shared, l1, l2 = (1024 * size for size in CARDS[card])
    size = {level: sizes.working_set(level, shared, l2) for level in ("shared", "L1", "L2", "DRAM", "host")}
    assert 32 * sizes.LINE <= size["shared"] <= 48 * 1024  # More would need the kernel to opt in.
    assert size["L1"] <= l1 - shared  # even beside the largest share of shared memory
    assert 2 * l1 < size["L2"] <= l2 / 2
    assert size["DRAM"] >= 5 * l2
    for level, (lead, steps) in sizes.COLD_STEPS.items():
        assert len(set(chase.random_order(size[level], sizes.cold_lines(level)))) == 8 * (lead + steps)


def test_the_working_sets_of_stored_history_stay():
    found = [sizes.working_set(level, 228 << 10, 50 << 20) for level in ("L1", "L2", "DRAM", "host")]
    assert found == [28 << 10, 6400 << 10, 250 << 20, 50 << 20]


@pytest.mark.parametrize(("count", "blocked"), [(1, 0), (2, 0), (8, 32)])
def test_the_matrix_has_every_pair_and_marks_those_without_access(count, blocked, capsys):
    from asv_cuda.cli.latency import show_peers

    topology = pairing.Topology(count, lambda a, b: a != b and a // 4 == b // 4)
    assert len(set(topology.cells())) == count * (count + 1)
    cells = []
    for kind, (source, target) in itertools.product((pairing.LOAD, pairing.PING_PONG), topology.cells()):
        obstacle = topology.obstacle(kind, source, target)
        cell = {"kind": kind, "source": source, "target": target, "skipped": obstacle, "failed": None}
        cells.append(cell | {"seconds": None if obstacle else 123e-9})
    assert [cell["skipped"] for cell in cells].count(pairing.NO_ACCESS) == 2 * blocked
    assert "visible" in topology.obstacle(pairing.LOAD, "gpu0", f"gpu{count}")
    show_peers(cells, [Gpu("X", "id", 90, "1", "1")] * count)
    assert capsys.readouterr().out.count("123") == len(cells) - 2 * blocked


def test_a_load_needs_access_one_way_and_a_ping_pong_both():
    topology = pairing.Topology(2, lambda a, b: a < b)
    assert topology.obstacle(pairing.LOAD, "gpu0", "gpu1") is None
    assert topology.obstacle(pairing.LOAD, "gpu1", "gpu0") == pairing.NO_ACCESS
    assert topology.obstacle(pairing.PING_PONG, "gpu0", "gpu1") == pairing.NO_ACCESS
