"""`asv run`, through the real asv."""

import json
import math
import os
import re
import signal
import sys
from collections import defaultdict

import pytest

from asv_cuda.model import Case, Series
from asv_cuda.plugin.brief import Spread
from asv_cuda.plugin.run import _changes
from projects import (
    ASV,
    PACKAGE,
    REPORTER,
    TOY_SUITE,
    Project,
    expect,
    is_running,
    run,
    until,
    without_driver,
)

TIME = "toy.Toy.track_time"


def processes(log):
    found = defaultdict(list)
    for name, pid in map(str.split, log.read_text().splitlines()):
        found[name].append(int(pid))
    return found


def test_a_short_history_is_run_whole_and_each_commit_gets_its_own_kernels(toy):
    first, second = toy.git("rev-parse", "HEAD"), toy.set_values(a=5e-6)
    toy.write(f"{PACKAGE}/__init__.py", "VALUES = {'a': 9.0}")  # The working tree's must not be measured.
    output = toy.asv(
        "run", "HEAD~50..HEAD", env={"PYTHONPATH": f"{toy.path}/kernels:{os.getenv('PYTHONPATH', '')}"}
    )
    assert "shorter than HEAD~50..HEAD: taking all 2" in output
    assert toy.result(first, TIME)[0] == pytest.approx(1e-6, rel=1e-3)
    assert toy.result(second, TIME)[0] == pytest.approx(5e-6, rel=1e-3)


def test_a_range_that_exists_is_taken_as_it_is(toy):
    commits = [toy.commit(), toy.commit()]
    assert "shorter" not in toy.asv("run", "HEAD~2..HEAD", "-b", "count")
    assert {path.name[:8] for path in toy.result_files()} == {commit[:8] for commit in commits}


def test_a_shallow_clone_says_how_to_get_the_rest(toy, tmp_path):
    toy.commit()
    toy.git("clone", "--depth=1", f"file://{toy.path}", tmp_path / "clone")
    assert "git fetch --unshallow" in Project(tmp_path / "clone").asv("run", "HEAD~50..HEAD", "-b", "count")


def test_an_unknown_range_is_one_message(toy):
    assert "git does not know 'nowhere..HEAD'" in toy.asv("run", "nowhere..HEAD", status=1)


@pytest.mark.parametrize("flags", [[], ["--interleave-rounds"]])
def test_a_round_is_one_fresh_process_and_gives_one_sample(toy, tmp_path, flags):
    toy.asv("run", *flags, env={"TOY_LOG": str(tmp_path / "log")})
    seen = processes(tmp_path / "log")
    assert len(set(seen["a"])) == 3
    assert seen["a"] == seen["b"] == seen["raw"]
    assert len(seen["count"]) == 1
    assert toy.result("", TIME, "stats_repeat") == [3, 3, 3]


def test_the_same_python_measures_the_working_tree_and_its_program(toy):
    toy.write("benchmarks/here.py", "def track_it(): return 7")
    toy.write("report.sh", REPORTER)
    toy.configure(program={"run": "sh report.sh echo 3", "values": "out.json"})
    output = toy.asv("run", "--python=same", "-b", "here|report")
    assert re.search(r"track_it +7", output) and re.search(r"track_time\('a'\) +3", output)


def test_ordinary_benchmarks_keep_a_process_each(toy):
    toy.write(
        "benchmarks/cpu.py", "import os\ndef track_x(): return os.getpid()\ndef track_y(): return os.getpid()"
    )
    toy.asv("run", "-b", "cpu")
    assert toy.result("", "cpu.track_x") != toy.result("", "cpu.track_y")


def test_a_commit_without_kernels_is_skipped_and_never_falls_through_to_the_hosts(real):
    real.git("rm", "-r", "--quiet", "kernels")
    bare = real.commit()
    assert "this commit has no warp reductions" in real.asv("run", "HEAD^!", "-b", "track_spills")
    assert all(map(math.isnan, real.result(bare, "codegen.Codegen.track_spills")))
    assert "this commit has no warp reductions" in real.provenance(bare)[0]["skipped"]


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("1 / 0", "ZeroDivisionError"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crashed (Segmentation fault)"),
        ("time.sleep(600)", "did not finish in 5 s"),
        ("float('nan')", "gave nan"),
    ],
)
def test_a_faulty_case_fails_alone_with_its_cause(toy, fault, cause):
    commit = toy.set_values(a=fault)
    assert cause in toy.asv("run", "-a", "timeout=5", status=2)
    assert toy.result(commit, TIME) == [None, pytest.approx(2e-6, rel=1e-3), pytest.approx(3e-6, rel=1e-3)]
    ((recorded, cases),) = toy.provenance(commit)[0]["failed"].items()
    assert cause in recorded
    assert cases == {TIME: [0]}


def test_a_lucky_round_does_not_hide_a_failure(toy, tmp_path):
    commit = toy.set_values(a="1 / (len(open(log).readlines()) > 1)")
    toy.asv("run", "-b", "track_time", status=2, env={"TOY_LOG": str(tmp_path / "log")})
    assert toy.result(commit, TIME)[0] is None


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_whole_files_and_no_process_and_resumes(toy, tmp_path, signal_number):
    older = toy.set_values(b="time.sleep(600) if 'TOY_LOG' in os.environ else 2e-6", peer=None)
    newer, log = toy.set_values(a=7e-6), tmp_path / "log"
    log.touch()
    with toy.started([*ASV, "run", "HEAD~2..HEAD"], env={"TOY_LOG": str(log)}) as asv:
        until(lambda: len(processes(log)["b"]) == 4)
        asv.send_signal(signal_number)
        assert "Traceback" not in asv.communicate(timeout=60)[0]
    assert asv.returncode in (130, -signal.SIGKILL)
    until(lambda: not is_running(processes(log)["b"][-1]))
    assert all(map(json.loads, toy.stored().values()))
    (finished,) = toy.result_files()
    content = finished.read_bytes()

    toy.asv("run", "HEAD~2..HEAD", "--skip-existing")
    assert toy.result_files(newer)[0].read_bytes() == content
    assert toy.result(older, TIME)[1] == pytest.approx(2e-6, rel=1e-3)


def test_a_write_that_fails_midway_leaves_the_old_file(toy):
    toy.asv("run")
    before = toy.result_files()[0].read_bytes()
    toy.write(
        "half.py",
        """
        import json
        dump = json.dump
        def half(data, file, **options):
            if "commit_hash" in data and "results" in data:
                file.write("{"); file.flush(); raise SystemExit(9)
            dump(data, file, **options)
        json.dump = half
        """,
    )
    toy.configure(plugins=[".asv_cuda.plugin", ".half"])
    toy.asv("run", status=9)
    assert toy.result_files()[0].read_bytes() == before


def test_a_quick_run_replaces_nothing(toy):
    toy.asv("run")
    before = toy.stored()
    toy.asv("run", "--quick")
    assert toy.stored() == before


def test_provenance_follows_the_cases_through_partial_reruns_and_goes_with_its_result(toy):
    toy.asv("run")
    toy.asv("run", "-b", "'b'")
    earlier, later = toy.provenance("")
    assert (earlier["measured"][TIME], later["measured"]) == ([0, 2], {TIME: [1]})
    assert set(later["libraries"]) == {"cupy", "nvrtc", "cccl"}
    toy.asv("run")
    assert len(toy.provenance("")) == 1
    toy.asv("rm", "-y", "machine=*")
    assert not list(toy.path.glob("results/*/*.provenance"))


def test_times_below_a_nanosecond_are_printed_in_picoseconds(toy):
    toy.set_values(raw=19.2e-12)
    assert "19.2±0ps" in toy.asv("run", "-b", "raw", "-a", "rounds=1")


def test_a_submodule_is_checked_out_with_its_commit(toy, tmp_path):
    inner = Project.empty(tmp_path / "inner")
    inner.write("count", "7")
    inner.commit()
    toy.git("-c", "protocol.file.allow=always", "submodule", "add", inner.path, "inner")
    commit = toy.set_values(count="int(__import__('asv_cuda').committed('inner/count').read_text())")
    toy.asv("run", "-b", "count", env={"GIT_ALLOW_PROTOCOL": "file"})
    assert toy.result(commit, "toy.track_count") == [7]


def test_the_output_is_brief_and_says_what_changed_unless_it_is_verbose(toy):
    toy.edit("benchmarks/toy.py", '["a", "b", "peer"]', '["a", "b", "peer", *map(str, range(300))]')
    many = {str(number): 1.0 if number < 200 else f"[][{number}]" for number in range(250)}
    toy.set_values(**many)
    head = toy.set_values(**many, a=2e-6, b=1e-6)
    output = toy.asv("run", "HEAD~2..HEAD", status=2)
    assert len(output.splitlines()) <= 2 * 30
    for text in ("205 cases measured, 50 skipped, 50 failed", f"At {head[:8]}", "IndexError"):
        assert text in output
    assert re.search(r"worse .*\('a'\)\s+better .*\('b'\)", output)
    assert len(toy.asv("run", "--verbose", "-b", "time", "-a", "rounds=1", status=2).splitlines()) > 300


def test_scatter_between_commits_is_not_called_a_change():
    case = Case("time", (), 0, Series("time", "seconds", "1", 0.01))
    values = [1.0, 1.02, 0.99, 1.01, 0.98, 1.02, 1.0, 0.98, 1.01, 0.99, 1.3, 1.31]
    history = [{case: Spread(each, each - 0.001, each + 0.001, 3)} for each in values]
    assert [n for n in range(1, len(values)) if list(_changes(history, n - 1, n))] == [10]


def test_a_warning_reaches_the_output_the_result_and_the_gate(toy):
    commit = toy.set_values(count="__import__('asv_cuda').check([0], 0) or 1")
    assert "Warning for toy.track_count: A check is vacuous" in toy.asv("run", "-b", "count")
    assert list(toy.provenance(commit)[0]["warnings"].values()) == [{"toy.track_count": [0]}]
    toy.commit()
    assert "A check is vacuous" in toy.asv("continuous", "HEAD", "-b", "count")


def test_a_case_that_changes_a_setting_leaves_it_to_no_other(toy, tmp_path):
    commit = toy.set_values(
        a="os.environ.update(CUPY_TF32='1') or 1", b="1 + len(os.environ.get('CUPY_TF32', ''))"
    )
    toy.asv("run", "-b", "time", "-a", "rounds=1", env={"TOY_LOG": str(tmp_path / "log")})
    seen = processes(tmp_path / "log")
    assert (toy.result(commit, TIME)[1], seen["b"]) == (pytest.approx(1, rel=1e-3), seen["peer"])


ONCE = """
@series(unit="seconds", version="1", limit=None, control=True)
def track_dear():
    return value("raw")
track_dear.once_a_run = True
"""


@pytest.mark.parametrize("flags", [[], ["--interleave-rounds"]])
def test_after_the_first_commit_of_a_run_a_control_takes_one_round_or_none(toy, flags):
    toy.write("benchmarks/toy.py", TOY_SUITE + ONCE)
    older, newer = toy.commit(), toy.commit()
    toy.asv("run", *flags, "HEAD~2..HEAD", "-b", "time|dear")
    assert [toy.result(each, TIME, "stats_repeat") for each in (newer, older)] == [[3, 3, 3], [3, 3, 1]]
    assert toy.result(older, TIME)[2] == pytest.approx(3e-6, rel=1e-3)
    assert toy.result(newer, "toy.track_dear") == [4e-6]
    assert "it is measured at one commit of a run" in toy.provenance(older)[-1]["skipped"]


CROWDED = """
import os, sys
from pathlib import Path
from asv_cuda import series

LOG = Path(os.environ["TOY_LOG"])
if "worker" in " ".join(sys.orig_argv):
    (LOG / str(os.getpid())).touch()

@series(unit="processes", version="1", limit=0.01)
def track_company():
    alive = sum(Path("/proc", each.name).exists() for each in LOG.iterdir())
    if alive > int(os.environ["ROOM"]):
        raise RuntimeError("CUDA out of memory")
    return alive
track_company.needs_gpu = True
"""
ON_MANY_CORES = (
    "import os; os.sched_getaffinity = lambda _: set(range(16)); from asv.main import main; main()"
)


@without_driver
@pytest.mark.parametrize(("room", "samples"), [(3, [3, 2, 1]), (1, [1, 1, 1])])
def test_the_rounds_start_together_unless_a_case_needs_the_room(toy, tmp_path, room, samples):
    toy.write("benchmarks/crowded.py", CROWDED)
    (log := tmp_path / "log").mkdir()
    command = [sys.executable, "-P", "-c", ON_MANY_CORES, "run", "--record-samples", "-b", "company"]
    expect(run(command, toy.path, {"TOY_LOG": str(log), "ROOM": str(room)}), 0)
    assert toy.result("", "crowded.track_company", "samples") == [samples]
    assert not any(is_running(int(each.name)) for each in log.iterdir())
