"""`asv-cuda submit` through submitit's local executor."""

import signal
from pathlib import Path

import pytest

from projects import Project, until, without_driver

pytestmark = without_driver

STALL = "open(os.environ['STALL'], 'w').write(str(os.getpid())) and time.sleep(15)"


def test_a_new_benchmark_is_added_to_stored_results_and_a_failure_is_reported(toy):
    broken, sound = toy.set_values(raw="1 / 0"), toy.set_values()
    said = toy.cli(
        "submit", "HEAD~2..HEAD", "--local", "--jobs", "2", "-b", "count", env={"ASV_CUDA_NODE": "a"}
    )
    assert "2 commit(s) in 2 job(s)" in said
    said = toy.cli(
        "submit", "HEAD~2..HEAD", "--local", "-b", "count|raw", env={"ASV_CUDA_NODE": "b"}, status=1
    )
    assert "Some cases failed. Its log is" in said
    assert toy.result(broken, "toy.track_raw") is None
    assert [(each["node"], *each["measured"]) for each in toy.provenance(sound)] == [
        ("a", "toy.track_count"),
        ("b", "toy.track_raw"),
    ]


def test_ctrl_c_ends_the_jobs_and_keeps_what_they_finished(toy, tmp_path):
    stalled, finished = toy.set_values(count=STALL), toy.set_values()
    flag = tmp_path / "stall"
    with toy.running("submit", "HEAD~2..HEAD", "--local", "-b", "count", env={"STALL": str(flag)}) as submit:
        until(lambda: flag.exists() and flag.read_text())
        assert "Another asv-cuda" in toy.cli("submit", "HEAD", "--local", status=1)
        submit.send_signal(signal.SIGINT)
        said = submit.communicate(timeout=60)[0]
    assert (submit.returncode, "Traceback" in said) == (130, False), said
    assert "1 are missing" in said
    assert (len(toy.result_files(finished)), len(toy.result_files(stalled))) == (1, 0)
    worker = Path("/proc", flag.read_text(), "cmdline")
    until(lambda: not (worker.exists() and worker.read_bytes()))


def test_part_of_a_benchmark_is_refused(toy):
    assert "only part of toy.Toy" in toy.cli("submit", "HEAD", "--local", "-b", "peer", status=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--sbatch", "time=1\n#SBATCH --mail-user=x"], "is not an option"),
        (["--sbatch", "array=1"], "cannot set array"),
        (["--local"], "asv.conf.json"),
    ],
)
def test_bad_input_is_named(tmp_path, arguments, cause):
    assert cause in Project(tmp_path).cli("submit", "HEAD", *arguments, status=1)
