"""The files that `--values` reads, and the verdicts on their numbers."""

import json

import pytest

from asv_cuda.errors import ProgramFailure
from asv_cuda.model import Cause, Value
from asv_cuda.programs import reports
from asv_cuda.subjects.recipe import Recipe


def outcomes(tmp_path, report, said=""):
    (tmp_path / "r.json").write_text(report if isinstance(report, str) else json.dumps(report))
    (command,) = Recipe(run=("x",), values=(f"r.json{said}",)).checked().commands
    return reports.outcomes(command, tmp_path / command.values, None)


def listed(*entries):
    return [dict(zip(("name", "unit", "value"), entry, strict=True)) for entry in entries]


def read(tmp_path, report, said=""):
    found = outcomes(tmp_path, report, said)
    return {
        (
            case.params[0].strip("'"),
            case.name.partition("track_")[2],
            case.series.unit,
            case.series.higher_is_better,
        ): (pytest.approx(each.number) if isinstance(each, Value) else each.cause)
        for case, each in found.items()
    }


def test_google_benchmarks_units_repetitions_errors_and_skips(tmp_path):
    def entry(name, time=0, **more):
        return {
            "name": name,
            "run_name": name[0],
            "run_type": "iteration",
            "real_time": time,
            "time_unit": "ms",
        } | more

    runs = [
        entry("a", 1, bytes_per_second=4e9),
        entry("a", 3, bytes_per_second=2e9),
        entry("a_stddev", 99, run_type="aggregate", aggregate_name="stddev"),
        {"name": "a_BigO", "run_name": "a", "run_type": "aggregate", "aggregate_name": "BigO"},
        entry("b_mean", 5, run_type="aggregate", aggregate_name="mean", time_unit="ns"),
        entry("c", error_occurred=True, error_message="no"),
        entry("d", skipped=True, skip_message="later"),
        entry("e", float("nan")),
    ]
    times = {"a": 2e-3, "b": 5e-9, "c": Cause.FAILED, "d": Cause.SKIPPED, "e": Cause.FAILED}
    assert read(tmp_path, {"context": {}, "benchmarks": runs}) == {
        ("a", "bytes_per_second", "bytes/s", True): 3e9,
        **{(name, "time", "seconds", False): each for name, each in times.items()},
    }


def test_nvbenchs_states_and_pytest_benchmarks_names(tmp_path):
    def summary(tag, value):
        return {"tag": tag, "data": [{"name": "value", "type": "float64", "value": value}]}

    summaries = [
        summary("nv/cold/time/gpu/mean", "2e-06"),
        summary("nv/cold/bw/item_rate", "7"),
        {"tag": "nv/other"},
    ]
    states = [
        {"name": "Device=0 N=1", "is_skipped": False, "summaries": summaries},
        {
            "name": "Device=0 N=2",
            "is_skipped": True,
            "skip_reason": "Unexpected error: oh",
            "summaries": None,
        },
    ]
    assert read(tmp_path, {"meta": {}, "benchmarks": [{"name": "copy", "states": states}]}) == {
        ("copy Device=0 N=1", "time", "seconds", False): 2e-6,
        ("copy Device=0 N=1", "items_per_second", "items/s", True): 7,
        ("copy Device=0 N=2", "time", "seconds", False): Cause.FAILED,
    }
    benchmarks = [
        {"name": "test_a", "fullname": f"{file}.py::test_a", "stats": {"mean": 0.5}} for file in "tu"
    ]
    assert read(tmp_path, {"machine_info": {}, "benchmarks": benchmarks}) == {
        (f"{file}.py::test_a", "time", "seconds", False): 0.5 for file in "tu"
    }


@pytest.mark.parametrize(
    ("unit", "measure", "value"),
    [
        ("Seconds", ("time", "seconds", False), 6),
        ("\u00b5s", ("time", "seconds", False), 6e-6),
        ("ms / token", ("time_per_token", "seconds", False), 6e-3),
        ("tokens per sec", ("tokens_per_second", "tokens/s", True), 6),
        ("images/min", ("images_per_second", "images/s", True), 0.1),
        ("GiB/s", ("GiB_per_second", "GiB/s", True), 6),
        ("TFLOPS", ("TFLOP_per_second", "TFLOP/s", True), 6),
    ],
)
def test_a_time_or_a_rate_of_work_has_its_own_direction(tmp_path, unit, measure, value):
    for said in ("", ":higher", ":lower"):
        assert read(tmp_path, listed(("a", unit, "6")), said) == {("a", *measure): value}


@pytest.mark.parametrize("unit", ["%", "", "errors/s", "GFLOPs", "MB", "x", "s/s", "accuracy"])
def test_no_other_direction_is_guessed(tmp_path, unit):
    with pytest.raises(ProgramFailure, match=r"better for 'a'.*--values r\.json:higher"):
        read(tmp_path, listed(("a", unit, 1)))


def test_the_user_gives_directions_by_name_or_unit(tmp_path):
    report = listed(("t::top 1, 5", "%", 0), ("load", "%", 5), ("loss", "", -2), ("nan", "", None))
    assert read(tmp_path, report, ":t::top 1, 5=higher,%=lower,loss=lower,nan=lower") == {
        ("t::top 1, 5", "score_percent", "%", True): 0,
        ("load", "cost_percent", "%", False): 5,
        ("loss", "cost", "", False): -2,
        ("nan", "cost", "", False): Cause.FAILED,
    }
    with pytest.raises(ProgramFailure, match="better for 'loss', 'nan'"):
        read(tmp_path, report, ":%=higher,los=lower")


def test_benchers_measures_in_both_versions(tmp_path):
    titles = "Latency", "throughput", "build-time", "file-size", "tokens-per-second", "compile-time", "Top 1"
    report = {
        "a": {title: {"value": 2, "lower_value": 1} for title in titles},
        "b": [{"parameters": {"n": n}, "measures": {"latency": {"median": n}}} for n in (0, 8)],
    }
    assert read(tmp_path, report, ":Top 1=higher") == {
        ("a", "latency", "seconds", False): 2e-9,
        ("a", "throughput", "ops/s", True): 2,
        ("a", "build_time", "seconds", False): 2,
        ("a", "file_size", "bytes", False): 2,
        ("a", "tokens_per_second", "tokens/s", True): 2,
        ("a", "compile_time", "", False): 2,
        ("a", "top_1", "", True): 2,
        ("b n=0", "latency", "seconds", False): Cause.FAILED,
        ("b n=8", "latency", "seconds", False): 8e-9,
    }
    with pytest.raises(ProgramFailure, match="better for 'Top 1'"):
        read(tmp_path, report)


@pytest.mark.parametrize(
    ("report", "cause"),
    [
        ("", "is empty"),
        ("[]", "has no value"),
        ('{"context": 1, "benchmarks": []}', "has no value"),
        ('{"context": {}, "benchmarks": [', "is not JSON at line 1"),
        *((text, "in no format") for text in ("7", '{"benchmarks": [1]}', '{"loss": 0.5}')),
        pytest.param("[" * 10**5, "in no format", id="deep"),
        ({"context": {}, "benchmarks": [{"name": "a"}]}, "'real_time' is missing"),
        ([{"name": "a", "value": 1}], 'no "unit" in its entry 1'),
        ({"a": {"latency": {"p99": 1}}}, 'no "value" for the'),
        *((listed(("a", "s", value)), "a bare number") for value in ("1,234", True, "")),
        (listed(("a", "s", 1), ("a", "ms", 1)), "'a' 2 times"),
    ],
)
def test_any_other_report_gets_its_cause_and_an_example(tmp_path, report, cause):
    with pytest.raises(ProgramFailure, match=cause) as refusal:
        read(tmp_path, report)
    assert ('[{"name": "decode"' in str(refusal.value), "Error" in str(refusal.value)) == (True, False)


def test_init_then_the_gate_judges_each_number_in_its_direction(repository):
    """Nothing that `init` wrote is committed."""
    changes = {
        "decode": ("tokens/s", 100, 80, "slower"),
        "compile": ("s", 10, 8, "faster"),
        "top 1": ("%", 90, 80, "worse"),
        "collapsed": ("%", 90, 0, "worse"),
        "reward": ("%", -10, -12, "worse"),
        "gain": ("%", -1, 1, "better"),
        "errors": ("", 0, 1, "worse"),
        "loss": ("", -1, -2, "better"),
        "leaks": ("", 0, 0, "unchanged"),
    }

    def write(side):
        entries = ((name, unit, values[side]) for name, (unit, *values) in changes.items())
        repository.write("numbers.json", json.dumps(listed(*entries)))

    write(0)
    repository.commit()
    said = "out.json:%=higher,errors=lower,loss=lower,leaks=lower"
    repository.cli("init", "--run", "cp numbers.json out.json", "--values", said)
    write(1)
    report = repository.gate(sides=["main"], status=1)
    words = {case["case"].split("'")[1]: case["finding"] for case in report["cases"]}
    assert words == {name: change[-1] for name, change in changes.items()}
    assert len(report["blamed"]) == 5
    assert "is 80 %, and was 90 % (-11%)." in report["output"]
    assert "is 1, and was 0." in report["output"]


def test_an_accuracy_has_a_tighter_limit_than_a_speed(tmp_path):
    report = listed(
        ("top 1", "%", 91), ("decode", "tokens/s", 5), ("errors", "faults/s", 1), ("step", "ms", 2)
    )
    limits = {case.params[0]: case.series.limit for case in outcomes(tmp_path, report, ":higher")}
    assert limits == {"'top 1'": 0.005, "'decode'": 0.05, "'errors'": 0.05, "'step'": 0.05}
