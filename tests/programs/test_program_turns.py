"""Two live programs take turns, or else whole runs alternate. Only the GPU is made up."""

import contextlib
import itertools
import json
import os
import re
import socket
import sys

import pytest

from asv_cuda.errors import ProgramFailure
from asv_cuda.machine.gpus import Gpu
from asv_cuda.programs import batch, rounds, turns
from asv_cuda.programs.runs import Program
from asv_cuda.subjects.recipe import Recipe
from asv_cuda.workspace.workspace import Workspace
from projects import Project
from traced import START

pytestmark = pytest.mark.needs("cc")
RUN = f"{sys.executable} -S app.py"


@pytest.fixture
def pair(tmp_path, idle_gpu, monkeypatch):
    """Takes rounds of one script in two folders. Returns the warnings, and what it passed to `log`."""
    monkeypatch.setattr(turns, "_PATIENCE", 1)

    def take(body, count=1, before=""):
        recipe, programs, warnings = Recipe(run=(RUN,), timeout=60), [], []
        log = (
            f"import os\ndef log(*words): print(os.getcwd()[-4:], *words, file=open('{tmp_path}/log', 'a'))\n"
        )
        for side in ("base", "head"):
            Project(tmp_path / side).write("app.py", f"{log}{before}\n{START}{body}")
            (tmp_path / f"{side}-state").mkdir(exist_ok=True)
            programs.append(
                Program(*recipe.commands, recipe, Workspace(tmp_path / side, tmp_path / f"{side}-state"))
            )
        with contextlib.closing(
            rounds.Rounds(programs, Gpu("", "", 90, "", ""), warn=warnings.append)
        ) as taken:
            taken.warm_up()
            (tmp_path / "log").write_text("")
            for side in [0, 1] * count:
                taken.take(side)
        return "".join(warnings), [line.split() for line in (tmp_path / "log").read_text().splitlines()]

    return take


def test_the_sides_pass_through_their_work_together_and_never_pause_in_a_capture(pair):
    warnings, lines = pair("""
for step in range(20):
    launch('a', 5, 2000 if os.getcwd().endswith('base') else 500); log('done')
    call('cuStreamBeginCapture_v2'); log('begins'); launch('a', 5, 1100); log('ends')
    call('cuStreamEndCapture')
""")
    assert not warnings
    assert len(list(itertools.groupby(side for side, _ in lines))) > 10
    captures = [line for line in lines if line[1] != "done"]
    assert [side for side, _ in captures[::2]] == [side for side, _ in captures[1::2]]


def test_an_autotuner_whose_trials_vary_does_not_part_the_steady_parts(pair):
    _, lines = pair("""
for block in (32, 64):
    launch('a', block, 2 + 9000 * (os.getcwd().endswith('base') == os.path.exists('warm')), block=block)
    wait()
open('warm', 'a')
for step in range(25): launch('a', 32, 200); log()  # A turn may hold 1,024 launches.
""")
    assert len(list(itertools.groupby(lines))) > 4


def test_memory_lies_elsewhere_in_each_round_and_alike_on_both_sides(pair):
    _, lines = pair("allocate(1); launch('a', 5); log(ctypes.c_uint64.in_dll(cuda, 'padding').value)", 3)
    assert [len(list(same)) for _, same in itertools.groupby(padding for _, padding in lines)] == [2, 2, 2]


@pytest.mark.parametrize(
    ("before", "setup", "words"),
    [
        ("", "", "iiiiii ssssss rrrr"),
        ("", "open('saved', 'w')", "iiiiii ssrr ssrr"),
        ("", "allocate(3000)", "iiiiii ssrr ssrr"),
        ("", "allocate(12000)", "iiiiii srsr srsr"),
        ("open('prepared', 'w')", "", "iissrr iissrr"),
        (
            "",
            "os.mkdir('once') or upload(1, 9) if not os.path.exists('once') else 0",
            "iiiiii ssssss rr iiiiii ssrr ssrr",
        ),
    ],
)
def test_later_rounds_start_and_set_up_together_as_far_as_is_safe(pair, monkeypatch, before, setup, words):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(12))
    monkeypatch.setattr(batch, "_WORTH_SHARING", 0)
    warnings, lines = pair(
        f"log('s'); upload(1); {setup}\nlaunch('a', 5, 100); log('r')", 2, f"log('i'); {before}"
    )
    assert "".join(word for _, word in lines) == words.replace(" ", "")
    assert bool(warnings) == ("srsr" in words)


def test_no_capture_begins_while_a_run_waits_for_its_set_up_to_end(pair, monkeypatch):
    monkeypatch.setattr(batch.Plan, "of", lambda *_: batch.Plan(1, sets_up_freely=True))
    _, lines = pair("""
import threading
def capture(): call('cuStreamBeginCapture_v2'); log('capture'); call('cuStreamEndCapture')
cuda.pretend_stuck(1)
threading.Timer(0.2, capture).start()
threading.Timer(0.4, lambda: (log('idle'), cuda.pretend_stuck(0))).start()
launch('a', 5)
""")
    assert [word for side, word in lines if side == "base"] == ["idle", "capture"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (
            "cuda.pretend_stuck(1); launch('a', 5, 2000); cuda.pretend_stuck(0)",
            "waits? for a later launch|stood still",
        ),
        (
            "launch('a', 5); os.system(f'{sys.executable} -Sc \"import pretend; pretend.launch(str(), 5)\"')",
            "several of its",
        ),
        ("os.open('../database', os.O_RDWR | os.O_CREAT); launch('a', 5)", "both write .*/database"),
        ("allocate(12000); launch('a', 5)", "much of the GPU's memory"),
        ("call('cuMemAlloc_v2', result=2); launch('a', 5)", "much of the GPU's memory"),
        (
            "open('../fixed', 'w').write(os.getcwd()); launch('a', 5); time.sleep(0.2)\n"
            "open('../seen', 'a').write(str(open('../fixed').read() == os.getcwd()))",
            "both write .*/fixed",
        ),
        (
            "import socket; socket.create_server(('127.0.0.1', PORT), reuse_port=True); launch('a', 5)",
            "both listen at the port",
        ),
        (
            "os.mkdir('../held'); launch('a', 5); time.sleep(0.5); os.rmdir('../held')",
            "failed beside the other",
        ),
    ],
)
def test_turns_neither_hang_nor_corrupt_a_program(pair, tmp_path, body, reason):
    warnings, _ = pair(body.replace("PORT", str(free_port())))
    assert re.search(f"Whole runs .* alternated, since .*({reason})", warnings)
    assert "fixed" not in body or (tmp_path / "seen").read_text() == "True" * 4


def test_a_process_that_escapes_the_trace_is_refused(pair):
    child = "import os; os.environ.clear(); import pretend"
    with pytest.raises(ProgramFailure, match="used the GPU and could not be traced"):
        pair(f"launch('a', 5); subprocess.run([sys.executable, '-Sc', {child!r}], check=True)")


def test_a_graph_that_the_device_launches_is_refused_where_cupti_cannot_trace_it(pair):
    with pytest.raises(ProgramFailure, match="launches graphs from the device"):
        pair("call('cuGraphInstantiateWithFlags', 4); launch('a', 5)")


def test_without_turns_an_elapsed_time_that_fails_needs_no_precision(repository, pretend_gpu):
    repository.write("app.py", f"{START}for step in range(20): launch('a', 500, 1, after=int(sys.argv[1]))")
    sides = [f"{RUN} 0", f"{RUN} 500"]
    report = repository.gate(
        "--no-turns", "-b", "elapsed", command="compare", sides=sides, status=1, env=pretend_gpu
    )
    assert report["output"].endswith("Fail: 1 regression\n")


def test_without_turns_the_verdict_gives_its_precision_and_calibrate_gives_rates(repository, pretend_gpu):
    repository.write("app.py", f"{START}launch('a', 500)")
    printed = repository.gate("--no-turns", command="compare", sides=[RUN, RUN], env=pretend_gpu)["output"]
    assert printed.endswith("Pass: no regression (without turns, elapsed time was checked to ±0.0%)\n")

    options = "--run", RUN, "--rounds", 24, "-b", "elapsed|kernel", "--json", "rounds.json"
    printed = repository.cli("calibrate", *options, env=pretend_gpu)
    assert "10% in a case with a limit of 5% is caught" in printed
    cases = json.loads((repository.path / "rounds.json").read_text())["loads"]["loaded"]["cases"]
    assert [case["case"] for case in cases] == ["run.app.track_elapsed", "run.app.track_kernel('a')"]
