"""`asv-cuda submit` against a real Slurm."""

import contextlib
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from projects import expect, run, until, without_driver

pytestmark = [without_driver, pytest.mark.xdist_group("slurm")]

STALL = "open(os.environ['STALL'] + '.seen', 'w') and time.sleep(15) or 1e-6"
STALL_ONCE = f"({STALL}) if not os.path.exists(os.environ['STALL'] + '.seen') else 1e-6"


@contextlib.contextmanager
def cluster(*gres):
    """Yields the environment in which clients find it."""
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as two:
        ports = [each.getsockname()[1] for each in (one, two)]
    with tempfile.TemporaryDirectory() as folder:  # pytest's paths are too long for a socket
        command = [Path(__file__).with_name("one_node_slurm.sh"), folder, *map(str, ports), *gres]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as script:
            logs = Path(folder).glob("*.log")
            assert script.stdout.readline() == "ready\n", [log.read_text() for log in logs]
            sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
            assert {f"0100007F:{port:04X}" for port in ports} <= {s[1] for s in sockets if s[3] == "0A"}
            yield {"SLURM_CONF": f"{folder}/slurm.conf"}


@pytest.fixture(scope="module")
def slurm():
    with cluster() as env:
        yield env


def test_where_slurm_lists_gpus_a_job_gets_one_and_must_find_it(toy, pretend_driver):
    commit = toy.set_values(count="int(os.environ['SLURM_GPUS_ON_NODE'])")
    toy.configure(matrix={"env": {"FLAVOUR": ["one"]}})
    with cluster("gpu:1") as env:
        assert "there is no NVIDIA driver" in toy.cli("submit", "HEAD", "-b", "count", env=env, status=1)
        gpu = {**pretend_driver, "PRETEND_GPU": "X1", "PRETEND_DRIVER": "580.1"}
        assert "a GPU each" in toy.cli("submit", "HEAD", "-b", "count", env=env | gpu)
    assert toy.result(commit, "toy.track_count") == [1]


def test_the_codegen_series_are_spread_over_an_array_and_name_their_node(started, slurm):
    commits = [started.git("rev-parse", "HEAD"), started.commit()]
    command = "submit", "HEAD~9..HEAD", "--jobs", "2", "-b", "codegen.*registers"
    said = started.cli(*command, env=slurm)
    assert "_0 measured 1 of its 1" in said
    assert "_1 measured 1 of its 1" in said
    for commit in commits:
        assert max(started.result(commit, "codegen.Codegen.track_registers")) > 8
        assert [each["node"] for each in started.provenance(commit)] == ["node1"]
    assert "job" not in started.cli(*command, env=slurm)


def test_a_preempted_job_is_reported_and_the_next_submit_does_only_the_rest(toy, slurm, tmp_path):
    stalled, finished = toy.set_values(a=STALL_ONCE), toy.set_values()
    env = {**slurm, "STALL": str(tmp_path / "stall")}
    with toy.running("submit", "HEAD~2..HEAD", env=env) as first:
        until((tmp_path / "stall.seen").exists)
        expect(
            run(
                ["sbatch", "-p", "urgent", "--exclusive", "-o", "/dev/null", "--wrap", "true"], tmp_path, env
            ),
            0,
        )
        said = first.communicate(timeout=60)[0]
    assert first.returncode == 1, said
    assert "measured 1 of its 2 commit(s). It did not finish: PREEMPTED on node1." in said
    assert not toy.result_files(stalled)
    (kept,) = toy.result_files(finished)
    before = kept.read_bytes()
    assert "1 commit(s) in 1 job(s)" in toy.cli("submit", "HEAD~2..HEAD", env=env)
    assert toy.result_files(stalled)
    assert kept.read_bytes() == before


def test_jobs_outlive_a_killed_submit_and_the_next_gathers_them(toy, slurm, tmp_path):
    commit = toy.set_values(count=STALL.replace("15", "4"))
    env = {**slurm, "STALL": str(tmp_path / "stall"), "TOY_LOG": str(tmp_path / "log")}
    with toy.running("submit", "HEAD", "-b", "count", env=env) as first:
        until((tmp_path / "stall.seen").exists)
        first.send_signal(signal.SIGKILL)
    assert "Gathered 1 result" in toy.cli("submit", "HEAD", "-b", "count", env=env)
    assert toy.result_files(commit)
    assert len((tmp_path / "log").read_text().splitlines()) == 1


def test_a_refusal_gives_slurms_reason(toy, slurm):
    said = toy.cli("submit", "HEAD", "--sbatch", "partition=absent", env=slurm, status=1)
    assert "invalid partition" in said.lower()
