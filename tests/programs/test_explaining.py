"""Why a traced program failed: the real tracing libraries and call stacks, with made-up kernels."""

import contextlib
import json
import re
import sys

import pytest

from asv_cuda.comparing import compare
from asv_cuda.explain import investigation, nsight, programs, sites, timelines
from asv_cuda.judge import trailers
from asv_cuda.machine.gpus import Gpu
from asv_cuda.model import Topic
from asv_cuda.programs import rounds
from asv_cuda.programs.runs import Program
from asv_cuda.programs.sources import Traced
from asv_cuda.programs.traces.call_stacks import Frame, Stack
from asv_cuda.report import accepting, sections
from asv_cuda.report.report import Report
from asv_cuda.subjects.recipe import Recipe
from asv_cuda.subjects.subject import Subject
from asv_cuda.workspace.workspace import Workspace
from projects import Project, expect, run
from traced import START, judge_readings

pytestmark = pytest.mark.needs("cc")
RUN = f"{sys.executable} -S app.py"


class Failure:
    """One round of two programs, which is judged as if all rounds were alike, and explained."""

    def __init__(self, taken):
        self.rounds, self._readings = taken, [taken.take(side)[0] for side in (0, 1)]
        self.explanations = []

    def judged(self, *lines, measures="elapsed|total|kernel|shape|memory"):
        """Start-up is by the host's real clock, so it is left out unless it is asked for."""
        chosen = [
            {case: value for case, value in reading.items() if re.search(measures, case.name)}
            for reading in self._readings
        ]
        return judge_readings(chosen, trailers.parse(lines))

    def explain(self, notes=None, **options):
        judgement = self.judged(**options)
        self.explanations = programs.explanations(self.rounds, judgement.blamed, print)
        self.report = Report(
            head=Subject("pr", commit="0" * 40), judgement=judgement, explanations=self.explanations
        )
        self.text = "\n".join(block.text for block in sections.answers(self.report))
        assert notes in self.text if notes else "No line" not in self.text, self.text
        for own in self.explanations:
            assert sum(reason.amount for reason in own.reasons) == pytest.approx(own.after - own.before)
        self.first = self.explanations[0].reasons[0]
        return self


@pytest.fixture
def failure(tmp_path, idle_gpu, monkeypatch):
    """Takes a script that may ask for SLOW, or one for each side."""
    monkeypatch.setattr(nsight, "path", lambda: None)
    monkeypatch.setattr(sites, "_INSTALLED", re.compile(r".*/gpu\d*/"))  # The stand-in is a library.

    def take(*bodies, command=RUN, build=None, file="app.py", **options):
        recipe, sides = Recipe(run=(command,), timeout=60, **options), []
        for side, body in enumerate((bodies * 2)[:2]):
            root = Project(tmp_path / f"side {side} é")
            root.write(file, body if build else f"{START}SLOW = {side}\n{body}")
            if build:
                expect(run(["bash", "-c", f"{build} -DSLOW={side}"], root.path), 0)
            (state := tmp_path / f"state-{side}").mkdir()
            sides.append(Program(*recipe.commands, recipe, Workspace(root.path, state)))
        return Failure(stack.enter_context(contextlib.closing(rounds.Rounds(sides, Gpu("", "", 90, "", "")))))

    with contextlib.ExitStack() as stack:
        yield take


MODEL = """
class Block:
    def forward(self):
        launch('attention', 40, 1)
        if SLOW and upload(5, kind=2) is wait(): idle(300)
        launch('mlp', 60, 1)

for step in range(50):
    launch('embed', 10, 1)
    for layer in range(2):
        Block().forward()
"""


def test_new_waits_are_traced_to_their_line_and_the_lines_to_paste_accept_them(failure):
    found = failure(MODEL).explain()
    summary, idle, *_ = found.text.splitlines()
    assert re.fullmatch(
        r"app.py takes 8\d\d µs a step, and took 210 µs \(\+2\d\d%\), over 50 steps.", summary
    )
    cause = "the GPU is idle: 2 more waits and copies to the host a step, from app.py:8 in Block.forward"
    assert idle.endswith(cause)
    assert "Block.forward is called from app.py:14 in the top level." in found.first.evidence
    assert found.report.headline == "Fail: 1 regression"
    assert not found.judged(*accepting.lines(found.report, found.explanations[0])).blamed


def test_a_count_that_has_multiplied_comes_before_a_few_more_waits(failure):
    found = failure("""
def work(step):
    launch('a', 40, 1)
    for _ in range(5 * SLOW): launch('b', 1, 1, after=100)
    for _ in range(5 + SLOW): wait()

for step in range(50): work(step)
""").explain()
    assert found.first.text.startswith("the GPU is idle: 250 more kernel launches a run (6 times as many)")
    assert sum("work is called from" in line for line in found.first.evidence) == 1


def test_with_no_further_runs_the_counts_still_explain(failure):
    found = failure(MODEL + "open('runs', 'a').write('x')", explain=False).explain()
    assert found.first.text == "the GPU is idle: 2 more waits and copies to the host a step"
    assert (found.rounds.programs[1].workspace.root / "runs").read_text() == "xx"


def test_a_line_that_has_only_moved_or_been_reworded_is_not_named_though_it_reads_alike(failure):
    rest = "    launch('b', 50, 1)\n    wait()\n    launch('c', 50, 1)\n    wait() # {}\n"
    start = "for step in range(50):\n    launch('a', 50, 1)\n"
    found = failure(
        start + rest.format("old"), f"{start}    wait()\n    idle(100)\n{rest.format('new')}"
    ).explain()
    assert found.first.text.endswith("1 more wait a step, from app.py:6 in the top level")


def test_the_variables_of_modules_are_not_taken_for_allocations(failure):
    found = failure("for step in range(50): SLOW and load_variable(); launch('a', 5, 1, after=50 * SLOW)")
    assert "allocation" not in found.explain().text


def test_a_lost_overlap_and_a_slower_copy_are_not_laid_to_a_kernel_or_the_host(failure):
    found = failure("""
for step in range(50):
    launch('a', 100, 1); launch('b', 100, 1, stream=8, after=0 if SLOW else -90)
    upload(20 + 60 * SLOW)
""").explain()
    assert [reason.text for reason in found.explanations[0].reasons[:2]] == [
        "b overlaps other work for 0 s a step, and did for 90 µs",
        "each copy to the device takes 80 µs, and took 20 µs (+300%), from app.py:7 in the top level",
    ]


def test_a_few_lines_are_not_given_as_the_source_of_all(failure):
    found = failure("for step in range(20):\n" + "    launch('a', 5, 1 + SLOW, after=20)\n" * 6).explain()
    assert re.search(
        r"120 more kernel launches a run .*, from app.py:\d+ .* and elsewhere$", found.first.text
    )


def test_of_what_a_build_installs_only_the_repositorys_package_is_the_users(tmp_path):
    Project(root := tmp_path / "source").write("src/mine/__init__.py", "")
    files = [f"{root}/.venv/lib/python3.12/site-packages/{name}.py" for name in ("torch/nn", "mine/model")]
    files += ["/opt/lib/python3.12/runpy.py", f"{tmp_path}/compiled/graph.py", f"{root}/train.py"]
    stack = Stack((), tuple(Frame(file, 3, "run") for file in files), "python")
    found = sites.Sites(workspace := Workspace(root, tmp_path), workspace, [stack], (), 60).of(stack)
    assert list(map(str, found)) == ["mine/model.py:3 in run", "train.py:3 in run"]


def test_a_lost_graph(failure):
    found = failure("for step in range(50): launch('a', 5, 40, graph=1 - SLOW, after=6 * SLOW)").explain()
    assert "its graph launches fell from 50 to 0 a run" in found.first.text


def test_the_python_function_in_which_the_host_now_spends_its_time(failure):
    found = failure("""
def dispatch(): sum(range(20_000))
def check_overrides():
    time.sleep(0.001)
for step in range(300):
    dispatch()
    if SLOW: check_overrides()
    launch('a', 5, 1, after=400 + 1000 * SLOW)
""").explain()
    assert found.first.text.endswith("the host takes longer between launches, in check_overrides (app.py:7)")


NATIVE = r"""
#include <dlfcn.h>
#include <time.h>
#include <unistd.h>
extern "C" void pretend_start(), pretend_call(const char*, long, int, const char*),
    pretend_kernel(const char*, long, long, int, int, int, int, int);
static long now = (time(0) - 3600) * 1000000000l;
namespace model {
inline void check_overrides() { usleep(1000); }
void forward() {
  if (SLOW == MODE) pretend_call("cuStreamSynchronize", 0, 0, 0);
  if (SLOW && MODE == 2) check_overrides();
  pretend_call("cuLaunchKernel", 1, 0, "a");
  now += 100000 + 1000000 * SLOW, pretend_kernel("a", now - 5000, now, 0, 7, 1, 32, 0);
}
}
int main() {
  pretend_start();
  for (int step = 0; step < 300; ++step) model::forward();
}
"""


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-g -DMODE=1", "more waits a run, from app.cpp:11 in model::forward"),
        ("-g -DMODE=2", "between launches, in model::check_overrides (app.cpp:9)"),
        ("-fno-inline -DMODE=1", "more waits a run, from model::forward"),
    ],
)
def test_the_line_or_the_function_in_cpp(failure, pretend_gpu, options, cause):
    build = f"c++ -O1 app.cpp {pretend_gpu['LD_LIBRARY_PATH']}/libcuda.so.1 -o app {options}"
    found = failure(NATIVE, command="./app", build=build, file="app.cpp").explain()
    assert found.first.text.endswith(cause)
    assert ("with -g" in found.text) == ("-g " not in options)


def test_a_tick_never_waits_for_the_lock_of_an_unwinder_that_it_interrupts(failure, pretend_gpu):
    """Conda's libgcc takes the loader's lock for every frame, as this loop does."""
    loop = (
        "for (int k = 0; k < 3000; ++k) dl_iterate_phdr([](dl_phdr_info*, size_t, void*) { return 1; }, 0);"
    )
    source = "#include <link.h>\n" + NATIVE.replace("void forward() {", f"void forward() {{ {loop}")
    build = f"c++ -O1 app.cpp {pretend_gpu['LD_LIBRARY_PATH']}/libcuda.so.1 -o app -g -DMODE=1"
    build += f" -Wl,--no-as-needed,-rpath,{sys.base_prefix}/lib -lgcc_s"
    assert "app.cpp:12" in failure(source, command="./app", build=build, file="app.cpp").explain().first.text


def test_start_up_and_memory(failure):
    found = failure("""
def load_vocabulary(): time.sleep(0.6 * SLOW)
def make_buffers():
    allocate(100)
    allocate(500 + 1000 * SLOW)
load_vocabulary(); free(allocate(50)); make_buffers(); launch('a', 5)
""").explain(measures="startup|memory")
    start, memory = (own.reasons[0] for own in found.explanations)
    assert (start.topic, start.text) == (
        Topic.STARTUP,
        "the host's own work, from app.py:5 in load_vocabulary",
    )
    assert (
        found.explanations[1].summary == "app.py needs 1600 MB of device memory, and needed 600 MB (+167%)."
    )
    assert (memory.amount, "app.py:8 in make_buffers holds 1500 MB, and held 500 MB" in memory.text) == (
        1e9,
        True,
    )


def test_one_slow_shape_is_one_failure_and_small_changes_are_folded(failure):
    found = failure("""
for step in range(50):
    launch('_Z7row_maxPf', 100, 1, grid=8, code=SLOW)
    launch('_Z7row_maxPf', 10 + 40 * SLOW, 1, grid=32 << 2 * SLOW, block=32 << SLOW, code=SLOW)
    for name in 'abc': launch(name, 10 + SLOW, 1)
""").explain()
    assert len(found.report.judgement.blamed) > 5 and found.report.headline == "Fail: 1 regression"
    assert found.first.text == "row_max takes 50 µs a launch at <<<128, 64>>>, and took 10 µs (+400%)"
    assert "Launch: grid 32 → 128, block 32 → 64, occupancy 32 → 64 warps an SM." in found.first.evidence
    assert [reason.topic for reason in found.explanations[0].reasons] == [Topic.KERNEL, Topic.REST]
    assert (
        f"ncu --clock-control none --set full --kernel-name-base mangled -k _Z7row_maxPf -s 5 -c 1 {RUN}"
        in found.text
    )
    lines = accepting.lines(found.report, found.explanations[0])
    assert not found.judged(*lines).blamed
    assert all(found.judged(*lines[:place], *lines[place + 1 :]).blamed for place in range(len(lines)))


def test_which_kernel_replaced_which(failure):
    found = failure(
        "for step in range(50): launch('general' if SLOW else 'fast', 50 << SLOW, 1); launch('b', 50, 1)"
    )
    assert found.explain().first.text == "general replaced fast"
    assert "New: general, 100 µs a step, from app.py:4 in the top level." in found.first.evidence


def test_a_kernel_that_the_host_hides_is_explained_by_the_busy_time(failure):
    found = failure("launch('a', 10 + 5 * SLOW, after=100 - 5 * SLOW, code=1)").explain()
    assert found.text.startswith("app.py keeps the GPU busy for 1.5 ms, and did for 1 ms (+50%).")
    assert "Its machine code and its launch are unchanged" in found.text


def test_explaining_has_a_deadline_and_then_says_what_it_knows(failure, monkeypatch):
    monkeypatch.setattr(investigation, "_SECONDS", 0.5)
    monkeypatch.setattr(investigation, "_RUNS", 0)
    found = failure(f"if os.getenv('ASV_CUDA_TICKS'): time.sleep(600)\n{MODEL}")
    assert "more waits" in found.explain("Explaining stops after").first.text


@pytest.mark.parametrize("trouble", [KeyboardInterrupt, OSError, ZeroDivisionError])
def test_nothing_in_explaining_takes_the_verdict_away(monkeypatch, trouble):
    def explain(*_):
        raise trouble

    monkeypatch.setattr(compare.explainers, "explain", explain)
    compare._explain(report := Report(), compare.Side([]), compare.Side([]), compare.Options(print, print))
    assert "verdict stands" in report.warnings[0]


def test_the_timelines_have_both_sides_launches_calls_and_ranges(failure):
    taken = failure(
        "step = push('step'); launch('_Z1aPf', 5 << SLOW, 20); wait(); launch('b', 1, 1); pop(step)"
    ).rounds
    events = json.loads(timelines.record([Traced(taken.programs[1], taken, 1)], print))["traceEvents"]
    sides = {event["args"]["name"][:4]: event["pid"] for event in events if event["name"] == "process_name"}
    for role, microseconds in (("base", 5), ("head", 10)):
        own = [event for event in events if event["pid"] == sides[role]]
        assert [round(event["dur"]) for event in own if event["name"] == "a"] == [microseconds] * 20
        assert {"step", "wait", "launch"} <= {event["name"] for event in own}
