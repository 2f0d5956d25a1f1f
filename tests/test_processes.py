"""Nothing that a benchmark starts outlives its command, and Ctrl-C never looks like a regression."""

import signal
from pathlib import Path

import pytest

from asv_cuda import processes
from projects import ASV, ASV_CUDA, is_running, until

SUITE = """
import os, subprocess, time
from asv_cuda import series

def start():
    daemon = subprocess.check_output(["setsid", "sh", "-c", "sleep 600 >/dev/null 2>&1 & echo $!"], env={})
    with open(os.environ["TOY_LOG"], "ab") as log:
        log.write(daemon)
    time.sleep(float(os.environ["NAP"]))
    return 1

@series(unit="things", version="1", limit=0, exact=True, needs_gpu=False)
def track_ours():
    return start()

def track_stock():
    return start()
"""
GATE = [*ASV_CUDA, "gate", "main", "pr-branch", "--static-only"]


@pytest.mark.parametrize(
    ("command", "stop", "status"),
    [
        (GATE, None, 0),
        (GATE, signal.SIGINT, 2),
        (GATE, signal.SIGTERM, 2),
        (GATE, signal.SIGKILL, -signal.SIGKILL),
        ([*ASV, "run", "-b", "stock"], signal.SIGINT, 130),
        ([*ASV, "run", "-b", "stock"], signal.SIGKILL, -signal.SIGKILL),
        ([*ASV, "continuous", "main", "pr-branch", "-b", "ours"], signal.SIGINT, 130),
        ([*ASV_CUDA, "measure", "--suite", "benchmarks", "-b", "ours"], signal.SIGINT, 130),
    ],
)
def test_a_daemon_that_a_benchmark_starts_ends_with_the_command(toy, tmp_path, command, stop, status):
    toy.write("benchmarks/daemons.py", SUITE)
    toy.commit()
    toy.branch().commit()
    (log := tmp_path / "log").touch()
    with toy.started(command, env={"TOY_LOG": str(log), "NAP": "600" if stop else "0"}) as process:
        until(log.read_text)
        if stop:
            process.send_signal(stop)
        assert "Traceback" not in process.communicate(timeout=90)[0]
        assert process.returncode == status
    until(lambda: not any(map(is_running, log.read_text().split())))


@pytest.mark.parametrize("is_stopped", [False, True])
def test_a_recorded_command_and_its_daemon_are_reaped_however_it_ends(tmp_path, is_stopped):
    (record := tmp_path / "record").touch()
    script = f"setsid sleep 600 & echo $! > {tmp_path}/pid; {'sleep 600' if is_stopped else ''}"
    with processes.Child(processes.supervised(["sh", "-c", script], record=str(record)), {}) as child:
        until(lambda: (tmp_path / "pid").exists() and (tmp_path / "pid").read_text())
        assert is_stopped or child.wait(20) == 0
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()
