"""The two commits take turns, and asv's own kinds of benchmark are gated. No value here is a real time."""

import itertools
import re
import sysconfig

import pytest

from projects import without_driver

WITH_PYMPLER = {"PYTHONPATH": sysconfig.get_path("purelib")}
# Its clock is made up too, and only the calls move it.
STOCK = """
from .toy import value

now = [0.0]

class Stock:
    params = [[1, 2]]
    timer = staticmethod(lambda: now[0])

    def setup_cache(self):
        return value("a")

    def setup(self, cost, size):
        self.fresh = True

    def time_it(self, cost, size):
        assert self.fresh
        self.fresh = False
        now[0] += cost if size == 1 else 1

def track_it():
    return value("b")

def mem_it():
    return [0] * (1000 + 1000 * value("count"))

def peakmem_it():
    b"x" * (50_000_000 * value("count"))
"""
WATCHED = """
import os, threading, time

log = os.open(os.environ["TOY_LOG"], os.O_WRONLY | os.O_APPEND | os.O_CREAT)

def note(what):
    os.write(log, f"{what} {os.getpid()} {','.join(map(str, os.sched_getaffinity(0)))}\\n".encode())

def tick():
    while True:
        time.sleep(0.002)
        note("tick")

def time_it():
    if threading.active_count() == 1:
        threading.Thread(target=tick, daemon=True).start()
    time.sleep(0.001)
    note("call")

time_it.timer = lambda counter=iter(range(10**9)): next(counter)
time_it.number = 1
"""
SHARING = """
import fcntl, os
from asv_cuda import series
from asv_cuda.errors import MachineFault
from .toy import value

class Card:
    def setup(self):
        self.file = open(os.environ["TOY_LOG"], "a")
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            raise {error} from None

    @series(unit="seconds", version="1", limit=0.01)
    def track_it(self):
        return value("a")
"""


def test_all_gates_asvs_own_kinds_as_they_are_written_with_no_gpu(toy):
    toy.write("benchmarks/stock.py", STOCK)
    toy.configure(regressions_thresholds={"stock.track": 0.5})
    toy.commit()
    toy.branch().set_values(a=1.15e-6, b=2.2e-6, count=1)
    output = toy.cli("gate", "main", "pr-branch", "--all", "-b", "stock", status=1, env=WITH_PYMPLER)
    blamed = [
        line.strip() for line in output.partition("Blamed")[2].splitlines() if line.startswith("  stock")
    ]
    assert sorted(blamed) == ["stock.Stock.time_it(1)", "stock.mem_it", "stock.peakmem_it"]
    assert ("1 µs → 1.15 µs" in output, "still running" in output) == (True, False)


def test_the_setting_is_the_default_and_a_branch_cannot_loosen_it_unseen(toy, gate):
    toy.write("benchmarks/stock.py", "def track_it(): return 1")
    toy.configure(gate_all=True)
    toy.commit()
    toy.branch().configure(gate_all=False, regressions_thresholds={".*": 9})
    toy.commit()
    assert "from 5% to 900%" in gate(toy, "-b", "count", status=1)["cases"]["stock.track_it"]["note"]
    assert "1 benchmark of asv's own kinds" in gate(toy, "--no-all", "-b", "count", status=0)["output"]


def test_the_sides_alternate_on_one_core_and_the_one_that_waits_is_stopped(toy, tmp_path):
    toy.write("benchmarks/watched.py", WATCHED)
    toy.commit()
    toy.branch().commit()
    toy.cli("gate", "main", "pr-branch", "--all", "-b", "watched", env={"TOY_LOG": str(tmp_path / "log")})
    lines = [line.split() for line in (tmp_path / "log").read_text().splitlines()]
    pair = list(dict.fromkeys(pid for _, pid, _ in lines))[2:4]  # The first two only record their files.
    turns = [list(group) for pid, group in itertools.groupby(lines, lambda line: line[1]) if pid in pair]
    assert len(turns) > 2
    # A thread that ran on would be alone in most stretches. One may write as the signal arrives.
    assert sum(all(what == "tick" for what, _, _ in turn) for turn in turns) < len(turns) / 4
    last_calls = {pid: cores for what, pid, cores in lines if what == "call" and pid in pair}
    assert len({*last_calls.values()}) == 1
    assert last_calls[pair[0]].isdigit()


@pytest.mark.parametrize(
    ("error", "said"),
    [
        ("RuntimeError('CUDA out of memory')", "did not fit in memory"),
        ("MachineFault('The GPU is unusable: cudaErrorDevicesUnavailable')", "admits one process"),
    ],
)
def test_sides_that_cannot_share_the_card_run_one_after_the_other(toy, gate, tmp_path, error, said):
    toy.write("benchmarks/sharing.py", SHARING.format(error=error))
    toy.commit()
    toy.branch().set_values(a=2e-6)
    report = gate(toy, "-b", "sharing|count", status=1, env={"TOY_LOG": str(tmp_path / "log")})
    assert (report["blamed"], said in report["output"]) == (["sharing.Card.track_it"], True)


def test_a_side_that_crashes_or_hangs_fails_that_case_alone(toy, gate):
    toy.edit("benchmarks/toy.py", "timeout = 20", "timeout = 2")
    toy.commit()
    toy.branch().set_values(a="os.kill(os.getpid(), signal.SIGSEGV)", b="time.sleep(600)")
    cases = gate(toy, status=1)["cases"]
    a, b = (cases[f"toy.Toy.track_time('{name}')"] for name in "ab")
    assert ("crashed" in a["failed"], "did not finish in 2 s" in b["failed"]) == (True, True)
    assert (b["before"], cases["toy.track_raw"]["status"]) == (pytest.approx(2e-6, rel=1e-3), "unchanged")


@without_driver
def test_calibrate_records_any_suite_and_suggests_limits(toy):
    toy.write("benchmarks/stock.py", "import random\ndef track_it(): return random.uniform(0.999, 1.001)")
    output = toy.cli("calibrate", "--suite", "benchmarks", "--all", "-b", "stock", "--rounds", "24")
    assert "10% in a case with a limit of 5% is caught" in output
    assert re.search(r"stock.track_it .* 5% +0.[123]%", output)


@pytest.mark.parametrize("limit", [float("nan"), -0.1, None])
def test_a_threshold_that_is_no_limit_is_refused(toy, limit):
    toy.branch().configure(regressions_thresholds={".*": limit})
    toy.commit()
    assert "Give a fraction" in toy.cli("gate", "main", "pr-branch", "--all", status=2)
