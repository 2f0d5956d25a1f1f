"""What a change to a program is blamed for. The kernels are made up, and the trace and the judge are real."""

import pytest

from asv_cuda.report import findings
from projects import expect, run
from traced import blamed, judge, open_in_history, short, statuses

pytestmark = pytest.mark.needs("cc")


def steps(*calls):
    return f"for _ in range(40): {'; '.join(calls)}\n"


GEMM, NORM = "launch('_Z4gemmPf', 400, 1, code=1)", "launch('_Z4normIfEvPT_', 20, 1, code=2)"
SLOW_NORM = "launch('_Z4normIfEvPT_', 30, 1, code=3)"
LAYER = steps(GEMM, NORM)
TINY = "launch('tiny', 2, 50, after=8, code=1)"


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        pytest.param(LAYER, LAYER, "", id="unchanged"),
        pytest.param(LAYER, steps(GEMM, "idle(30)", NORM), "elapsed", id="host work"),
        pytest.param(LAYER, steps(GEMM, "idle(15)", NORM), "", id="a little host work"),
        pytest.param(LAYER, steps(GEMM, "upload(40); wait()", NORM), "elapsed", id="a copy"),
        pytest.param(steps("launch('tiny', 2.2, 50, graph=1)"), steps(TINY), "elapsed", id="a lost graph"),
        pytest.param(LAYER, steps(GEMM, NORM, NORM), "total", id="more launches"),
        pytest.param(LAYER, LAYER + "launch('extra', 500, 1)", "total", id="a late kernel"),
        pytest.param(LAYER, "allocate(6); launch('new', 500, 1)\n" + LAYER, "", id="more set-up"),
        pytest.param("allocate(900)\n" + LAYER, "allocate(1000)\n" + LAYER, "memory", id="memory"),
        pytest.param("allocate(100)\n" + LAYER, "allocate(160)\n" + LAYER, "", id="a little memory"),
        pytest.param(
            LAYER, steps(GEMM.replace("400", "300"), SLOW_NORM), "kernel(norm<float>)", id="no excuse"
        ),
        pytest.param(
            LAYER, steps(GEMM, SLOW_NORM).replace("40)", "20)"), "kernel(norm<float>)", id="fewer steps"
        ),
        pytest.param(
            steps(GEMM, NORM, "launch('tiny', 1, 1)"),
            steps(GEMM.replace("400", "392"), SLOW_NORM),
            "kernel(norm<float>)",
            id="too little work went",
        ),
        pytest.param(LAYER, steps("launch('fused', 440, 1)"), "total", id="a slower fusion"),
        pytest.param(
            steps(TINY),
            steps(TINY.replace("2, 50, after=8", "3, 50, after=7"), "launch('new', 1, 1)"),
            "total kernel(tiny)",
            id="work that the host hides",
        ),
        pytest.param(LAYER, steps(GEMM, NORM.replace("20", "21")), "", id="a sliver of an unchanged kernel"),
        pytest.param(
            LAYER, steps(GEMM, SLOW_NORM.replace("30", "21")), "kernel(norm<float>)", id="of an edited one"
        ),
        pytest.param(
            LAYER, steps(GEMM, NORM.replace("20", "23")), "kernel(norm<float>)", id="more than a sliver"
        ),
    ],
)
def test_only_what_cost_time_is_blamed(tracer, tmp_path, before, after, expected):
    profiles = tracer.profile(before), tracer.profile(after)
    assert blamed(tracer.judge(*profiles)) == set(expected.split())
    for is_backfilled in (False, True):  # In history, the host alone blames no commit.
        found = open_in_history(*profiles, tmp_path / str(is_backfilled), is_backfilled=is_backfilled)
        assert found >= set(expected.split()) - {"elapsed"}


@pytest.mark.parametrize(
    ("before", "after", "traded"),
    [
        pytest.param(
            LAYER, steps(GEMM.replace("400", "410").replace("code=1", "code=9")), "kernel(gemm)", id="fused"
        ),
        pytest.param(
            steps("launch('a', 6, 16, grid=4)"),
            steps("launch('a', 18, 4, grid=16)"),
            "kernel(a)",
            id="batched",
        ),
        pytest.param(
            steps(TINY), steps("launch('tiny', 2.2, 50, graph=1)"), "total kernel(tiny)", id="in a graph"
        ),
        pytest.param(
            steps(GEMM, "idle(300)", NORM),
            steps(GEMM, "launch('top', 50, 1)", NORM),
            "total",
            id="off the host",
        ),
        pytest.param(
            steps(GEMM, "launch('b', 200, 1)"),
            steps(GEMM, "launch('b', 260, 1, after=-200, stream=8)"),
            "kernel(b)",
            id="overlapped",
        ),
    ],
)
def test_work_that_moves_passes_and_the_report_shows_the_trade(tracer, before, after, traded):
    judgement = tracer.judge(before, after)
    assert not blamed(judgement)
    shown = findings.listed(judgement)["Traded for a whole that is no slower"]
    assert {short(finding.case) for finding in shown} == set(traded.split())
    assert "the elapsed time changes by -" in shown[0].note


@pytest.mark.parametrize(
    ("before", "after"),
    [
        pytest.param(LAYER, steps(GEMM.replace("400", "410")), id="fused"),
        pytest.param(steps(NORM, "launch('a', 6, 16)"), steps(NORM, "launch('a', 18, 4)"), id="batched"),
        pytest.param(steps(TINY), steps("launch('tiny', 2.2, 50, graph=1)"), id="in a graph"),
        pytest.param(
            steps(GEMM, "wait(); idle(300)"), steps(GEMM, "launch('top', 50, 1)"), id="off the host"
        ),
        pytest.param(
            steps(GEMM, "launch('b', 200, 1)"),
            steps(GEMM, "launch('b', 260, 1, after=-200, stream=8)"),
            id="overlapped",
        ),
    ],
)
def test_work_that_moves_is_no_open_event_in_history(tracer, tmp_path, before, after):
    profiles = tracer.profile(before), tracer.profile(after)
    for is_backfilled in (False, True):
        assert not open_in_history(*profiles, tmp_path / str(is_backfilled), is_backfilled=is_backfilled)


@pytest.mark.needs("nvcc")
def test_an_edit_to_a_function_is_one_to_each_kernel_that_can_call_it(tracer, tmp_path):
    (tmp_path / "k.cu").write_text("""
        __device__ __noinline__ float leaf(float x) { return x * FACTOR; }
        __device__ __noinline__ float outer(float x) { return leaf(x) + 1; }
        __device__ __noinline__ float other(float x) { return x - 3; }
        __device__ float (*table[])(float) = {leaf, other};
        extern "C" __global__ void direct(float* x) { *x = outer(*x); }
        extern "C" __global__ void by_pointer(float* x, int i) { *x = table[i](*x); }
        extern "C" __global__ void bystander(float* x) { *x = other(*x); }""")

    def program(factor, microseconds):
        expect(run(["nvcc", "-rdc=true", "-cubin", f"-DFACTOR={factor}", "k.cu", "-o", factor], tmp_path), 0)
        small = (f"launch('{name}', {microseconds}, 1)" for name in ("direct", "by_pointer", "bystander"))
        return f"load('{tmp_path}/{factor}')\n" + steps(GEMM, *small)

    assert blamed(tracer.judge(program("3", 20), program("5", 21))) == {
        "kernel(direct)",
        "kernel(by_pointer)",
    }


def test_a_new_shape_of_a_kernel_is_not_blamed_on_the_old_one(tracer):
    larger = GEMM.replace("400, 1", "900, 1, grid=4")
    assert blamed(tracer.judge(LAYER, steps(GEMM, larger, NORM))) == {"total", "elapsed"}
    assert "shape(gemm <<<1, 32>>>)" in blamed(
        tracer.judge(LAYER, steps(GEMM.replace("400", "440"), larger, NORM))
    )


def test_one_shape_is_blamed_although_its_old_grid_is_now_anothers(tracer):
    before = "launch('rows', 500, 300, grid=2); launch('rows', 4, 120, grid=8)"
    judgement = tracer.judge(before, "launch('rows', 500, 300, grid=8); launch('rows', 8, 120, grid=32)")
    assert blamed(judgement) == {"shape(rows <<<32, 32>>>)"}
    assert judgement.blamed[0].note == "launched as <<<8, 32>>> → <<<32, 32>>>"


@pytest.mark.parametrize(
    ("after", "name"),
    [
        ("launch('_Z4normIfEvPT_i', 22, 1)", "norm<float>"),
        ("launch('_Z4normIfLi4EEvPT_', 22, 1)", "norm<float, 4>"),
        ("launch('_Z4normIfEvPT_', 22, 1); launch('_Z4normIfEvPT_i', 0.1, 1)", "norm<float>(float*)"),
    ],
)
def test_a_parameter_a_template_argument_or_an_overload_renames_nothing_away(tracer, after, name):
    assert blamed(tracer.judge(LAYER, steps(GEMM, after))) == {f"kernel({name})"}


def test_another_functor_is_another_kernel(tracer):
    found = statuses(tracer.judge(*(steps(f"launch('_Z4eachI3{name}Evv', 9, 1)") for name in ("Add", "Mul"))))
    assert (found["kernel(each<Add>)"], found["kernel(each<Mul>)"]) == ("lost", "new")


def test_an_autotuner_is_judged_by_its_winner_and_never_by_its_luck(tracer):
    usual = tracer.profile("tune('norm', {32: 44, 64: 40})")
    assert (
        statuses(tracer.judge(usual, "tune('norm', {32: 44, 64: 40, 128: 30, 256: 90})"))["kernel(norm)"]
        == "faster"
    )
    assert blamed(tracer.judge(usual, "launch('norm', 50, block=256)")) == {
        "kernel(norm)",
        "total",
        "elapsed",
    }
    assert not blamed(tracer.judge(usual, "tune('norm', {32: 44, 64: 40}, choose=max)"))


@pytest.mark.parametrize(("before", "after", "fails"), [(1, 1.3, True), (1, 1.2, False), (0.1, 0.14, False)])
def test_start_up_fails_past_a_quarter_and_50_ms(tracer, before, after, fails):
    old, new = tracer.profile(LAYER), tracer.profile(LAYER)
    old.startup, new.startup = before, after
    assert blamed(judge(old, new)) == ({"startup"} if fails else set())


def test_lines_that_accept_a_kernel_and_the_total_accept_all_that_those_explain(tracer):
    def program(time, gap=0):
        loop = steps(f"launch('a', {time}, 1, after={gap})", "launch('a', 9, 1, grid=2)")
        return f"step = push('step')\n{loop}pop(step)"

    lines = "run.app.track_kernel(a)", "run.app.track_total"
    assert len(blamed(tracer.judge(program(100), program(150)))) == 6
    assert not blamed(tracer.judge(program(100), program(150), *lines))
    assert blamed(tracer.judge(program(100), program(150, 50), *lines)) == {
        "elapsed",
        "section_elapsed(step)",
    }
    assert not blamed(tracer.judge(program(100), program(150, 50), *lines, "run.app.track_elapsed"))
