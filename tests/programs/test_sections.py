"""A program's sections, which are pytest's tests and NVTX ranges, are each judged by themselves."""

import pytest

from asv_cuda.programs import traced_cases
from traced import SERIES, Tracer, blamed, short, statuses

pytestmark = [pytest.mark.needs("cc"), pytest.mark.xdist_group("sections")]
LIBRARY = "def op(size): launch('op', size * {small} if size < 50 else size * {large}, 20, code={code})"
TESTS = """
import pytest
from library import op
from tests_common import SMALL

@pytest.fixture(scope="session")
def model(): launch('build', 70, 1)

def test_small(model): op(SMALL)

@pytest.mark.parametrize("size", [1000])
def test_large(size): op(size)
"""
SMALL = "test_ops.py::test_small"


def suite(tests=TESTS, size=10, small=1, large=1):
    library = LIBRARY.format(small=small, large=large, code=hash((small, large)))
    return {"library.py": library, "tests_common.py": f"SMALL = {size}", "test_ops.py": tests}


@pytest.fixture(scope="module")
def base(tmp_path_factory, pretend_gpu):
    return Tracer(tmp_path_factory.mktemp("base"), pretend_gpu).profile(suite())


def test_history_has_the_parts_of_the_elapsed_time_and_the_number_of_tests(tracer, base):
    (reading,), _, _ = traced_cases.of_round([SERIES], [base], lambda _: False, in_turns=False)
    assert {short(case): value.number for case, value in reading.items()}["tests"] == 2
    values = tracer.values("for _ in range(50): launch('a', 30, 1, after=10); upload(20)")
    parts = [values[name] for name in ("in_kernels", "in_copies", "idle")]
    assert parts == pytest.approx([1500e-6, 1000e-6, 500e-6], rel=0.03)
    assert (sum(parts), "tests" in values) == (pytest.approx(values["elapsed"]), False)


def test_a_new_test_is_new_and_a_comment_changes_none(tracer, base):
    new = "def test_huge(model): allocate(9000); op(90000); time.sleep(0.2)\n\ndef test_small"
    tests = (
        TESTS.replace("def test_small", new)
        .replace("[1000]", "[1000, 5000]")
        .replace("(SMALL)", "(SMALL)  # Quick")
    )
    head = tracer.profile(suite(tests))
    judgement = tracer.judge(base, head)
    assert not blamed(judgement)
    found = statuses(judgement)
    assert (found["section_total(test_ops.py::test_huge)"], found[f"section_total({SMALL})"]) == (
        "new",
        "unchanged",
    )
    startup = next(finding for finding in judgement.findings if finding.case.name.endswith("startup"))
    assert head.parts["test_ops.py::test_huge"].startup == pytest.approx(
        startup.before - startup.after, abs=0.1
    )


def test_a_small_test_is_blamed_beside_a_large_one_and_accepted_by_its_name(tracer, base):
    head = tracer.profile(suite(small=1.9))
    assert blamed(tracer.judge(base, head)) == {
        f"section_total({SMALL})",
        f"section_kernel({SMALL}: op <<<1, 32>>>)",
    }
    head = tracer.profile(suite(large=2))
    assert {"total", "elapsed", "kernel(op)"} < blamed(tracer.judge(base, head))
    assert not blamed(tracer.judge(base, head, "*::test_large[1000]"))


@pytest.mark.parametrize(
    ("head", "test", "status"),
    [
        (suite(size=5, small=2), SMALL, "changed"),
        (suite(TESTS.replace("[1000]", "[500]"), large=2), "test_ops.py::test_large[1000]", "lost"),
    ],
)
def test_a_shrunk_test_hides_no_slowdown(tracer, base, head, test, status):
    judgement = tracer.judge(base, head)
    assert blamed(judgement) == {f"section_total({test})", f"section_elapsed({test})"}
    assert statuses(judgement)[f"section_total({test})"] == status


def ranges(forward=20, is_norm_inside=False):
    norm = "launch('norm', 100, 1)"
    inside, outside = (norm, "pass") if is_norm_inside else ("pass", norm)
    return f"""
for number in range(30):
    step, forward = push(f'step {{number}}'), push('forward')
    launch('op', {forward}, 1); {inside}; pop(forward)
    {outside}; launch('op', {3000 - forward}, 1); pop(step)
"""


def test_a_range_is_judged_by_itself_and_may_have_its_bounds_moved(tracer):
    judgement = tracer.judge(ranges(), ranges(30))
    assert blamed(judgement) == {"section_total(forward)"}
    assert statuses(judgement)["section_total(step N)"] == "unchanged"
    assert not blamed(tracer.judge(ranges(), ranges(30), "forward"))
    assert not blamed(tracer.judge(ranges(), ranges(is_norm_inside=True)))
