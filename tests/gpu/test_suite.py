"""The real suite on a GPU, through asv and the command line."""

import json
import sys

import pytest

from projects import PACKAGE, ROOT, Project, expect, run

pytestmark = pytest.mark.gpu

LATENCY = "warp_reduce.WarpReduce.track_latency"
EXTRA_SHUFFLE = "value = __shfl_sync(all_lanes, value, lane() ^ 32);"


def test_every_case_gives_a_value_or_a_reason_and_the_levels_are_in_order(tmp_path):
    Project(tmp_path).cli(
        "measure", "--all-gpus", "--rounds", "1", "-b", "^(?!codegen)", "--json", "out.json"
    )
    measured = json.loads((tmp_path / "out.json").read_text())["runs"][0]
    assert all(case["skipped"] or case["value"] >= 0 for case in measured["cases"])
    assert measured["processes"][0]["clock_hz"] > 1e8
    cycles = {
        c["params"]["level"]: c["value"]
        for c in measured["cases"]
        if c["name"] == "memory.Memory.track_latency"
    }
    assert cycles["L1"] < cycles["L2"] < cycles["DRAM"]


@pytest.mark.needs("cc")
def test_broken_kernels_fail_alone_with_their_causes(real):
    faults = {
        ("Sum", "signed char"): ('static_assert(sizeof(T) == 0, "planted");', "planted"),
        ("Sum", "short"): ("value += lane() == 9;", "The result is wrong: after"),
        ("Sum", "int"): ("while (clock64() > 0) {}", "still busy"),
        ("Sum", "long long"): ("*reinterpret_cast<volatile int*>(8) = 1;", "The GPU reported"),
        ("Sum", "__half"): ("return value;", "compiler removed"),
    }
    for (op, cpp_type), (code, _) in faults.items():
        real.plant(op, cpp_type, code)
    real.edit(f"{PACKAGE}/launcher.py", "call.again if", "(lambda: None) if")
    real.edit(f"{PACKAGE}/launcher.py", "call.launch)", "lambda *args: call.again())")
    real.edit(f"{PACKAGE}/expressions.py", "a + b + a, b", "a + b, b")
    commit = real.commit()
    chosen = (
        r"WarpReduce.track_latency\('sum', '(I..?|F16|F32)', 'tuned",
        r"Launch.track_sync\(.*, 0",
        "track_kernels",
    )
    real.asv("run", "-a", "rounds=1", *(arg for pattern in chosen for arg in ("-b", pattern)), status=2)
    (record,) = real.provenance(commit)
    for expected in [cause for _, cause in faults.values()] + [
        "The launcher is wrong: three launches",
        "The launcher is wrong: launches with new arguments",
        "does not hold NumPy's",
    ]:
        assert sum(expected in cause for cause in record["failed"]) == 1, (expected, list(record["failed"]))
    survivors = {name: len(indices) for name, indices in record["measured"].items()}
    assert survivors == {LATENCY: 1, "launch.Launch.track_sync": 2, "expressions.Expression.track_kernels": 4}


def test_an_edit_to_the_header_alone_reaches_the_timed_code(real):
    real.branch().plant("Sum", "float", EXTRA_SHUFFLE)
    real.commit()
    chosen = ("-b", r"WarpReduce.track_latency\('sum', 'F32', 'tuned")
    real.asv("run", "HEAD~2..HEAD", "-a", "rounds=1", *chosen)
    before, after = (
        next(value for value in real.result(real.git("rev-parse", side), LATENCY) if value == value)
        for side in ("main", "pr-branch")
    )
    assert after > before + 10  # cycles, which do not depend on the machine's load


@pytest.mark.needs("cc")
def test_latency_and_doctor(tmp_path):
    cli = Project(tmp_path).cli
    assert "from their line" in cli("doctor")
    assert "Flag ping-pong" in cli("latency", "--json", "out.json")
    report = json.loads((tmp_path / "out.json").read_text())
    own = [cell for cell in report["peers"] if cell["target"] in (cell["source"], "host")]
    assert len(own) >= 4
    assert all(cell["seconds"] > 0 for cell in own)
    assert "no usable GPU" in cli("measure", status=1, env={"CUDA_VISIBLE_DEVICES": ""})


def test_the_cupy_example(tmp_path):
    assert expect(run([sys.executable, ROOT / "examples/total.py"], tmp_path), 0).split() == [
        "500500",
        "500555",
    ]


@pytest.mark.needs("nvcc")
@pytest.mark.parametrize(
    ("example", "printed"),
    [
        ("total", "500500\n"),
        ("router", "41 7\n63 0\n5\n"),
        ("moe_router", "expert 153, weight 0.514\nexpert 200, weight 0.114\n"),
    ],
)
def test_the_nvcc_examples(tmp_path, example, printed):
    expect(run(["nvcc", "-arch=native", f"-I{ROOT / PACKAGE}", ROOT / f"examples/{example}.cu"], tmp_path), 0)
    assert expect(run(["./a.out"], tmp_path), 0) == printed


def test_a_wrong_whole_kernel_has_no_time(real):
    real.edit(f"{PACKAGE}/warp_top_k.cuh", "setp.lt.xor.u32", "setp.gt.xor.u32")
    real.edit(
        f"{PACKAGE}/block_reduce.cuh",
        "if (thread == 0) result = word;",
        "result = word + (blockIdx.x == 4000);",
    )
    commit = real.commit()
    real.asv("run", "-a", "rounds=1", "-b", r"Ours.*'(top_8_of_64|block_max|argmax)', 'full", status=2)
    (record,) = real.provenance(commit)
    assert sum("The result is wrong" in cause for cause in record["failed"]) == 2
    assert record["measured"] == {"whole_kernels.Ours.track_time": [0]}
