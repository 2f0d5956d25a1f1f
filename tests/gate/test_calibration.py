import json
import re

import numpy as np
import pytest

from asv_cuda.calibration import replay as calibration
from asv_cuda.judge import inference
from asv_cuda.model import Status
from projects import ROOT, Project

RECORDED = ROOT / "tests/gate/recorded_rounds.json"
MORE = RECORDED.with_name("more_loaded_rounds.json")


@pytest.mark.parametrize(
    ("path", "load", "rounds"), [(RECORDED, "idle", 40), (RECORDED, "loaded", 40), (MORE, "loaded", 32)]
)
def test_the_targets_hold_on_rounds_recorded_on_a_gpu(path, load, rounds):
    recording = calibration.Recording.from_json(json.loads(path.read_text())["loads"][load])
    assert recording.samples.shape[1] >= rounds
    unchanged = calibration.rates(recording, trials=1000)
    assert unchanged["failed"] <= 0.001
    assert unchanged["no_verdict"] <= 0.05

    def rows(pattern):
        return [row for row, name in enumerate(recording.names) if re.match(pattern, name)]

    in_one_reduction = calibration.Plant([[row] for row in rows(r"warp_reduce\..*'tuned'")], 0.02)
    in_the_launcher = calibration.Plant([rows(r"launch\.Launch\.track_enqueue_ratio\('bound'")], 0.05)
    for plant in (in_one_reduction, in_the_launcher):
        planted = calibration.rates(recording, plant, trials=400)
        assert planted["caught"] >= 0.95
        assert not planted["blamed_others"]


@pytest.fixture(
    params=[("recorded_pairs.json", "idle"), ("loaded_pairs.json", "loaded")], ids=["idle", "loaded"]
)
def pairs(request):
    """Processes of checks/planted that took turns on a GPU."""
    name, load = request.param
    return json.loads(RECORDED.with_name(name).read_text())["loads"][load]


def test_the_targets_hold_on_pairs_that_took_turns_on_a_gpu(pairs):
    recording = calibration.Recording.from_json(pairs)
    unchanged = calibration.rates(recording)
    assert (recording.is_paired, unchanged["failed"] <= 0.001, unchanged["no_verdict"] <= 0.05) == (True,) * 3
    sizes = {"track_gemm": 0.0075, "track_short_kernel": 0.006, "track_5_us_kernel": 0.006}
    for row, name in enumerate(recording.names):
        plant = calibration.Plant([[row]], sizes.get(name.rpartition(".")[2], 0.04))
        planted = calibration.rates(recording, plant, trials=200)
        assert (planted["caught"] >= 0.95, planted["blamed_others"]) == (True, 0), name


@pytest.mark.parametrize(("load", "most_undecided"), [("idle", 0.05), ("loaded", 0.1)])
def test_the_rates_of_a_program_that_took_turns_on_a_gpu(load, most_undecided):
    """checks/host_step.py. With every core loaded it misses the target of 5%: see the figures."""
    content = json.loads(RECORDED.with_name("program_pairs.json").read_text())
    recording = calibration.Recording.from_json(content["loads"][load])
    unchanged = calibration.rates(recording, trials=1000)
    assert (unchanged["failed"] <= 0.001, unchanged["no_verdict"] <= most_undecided) == (True, True)
    planted = calibration.rates(recording, recording.plants()[0.05], trials=400)
    assert (planted["caught"] >= 0.95, planted["blamed_others"]) == (True, 0)
    assert recording.suggested_limits()["run.host_step.track_total"][::2] == (0.01, 0.005)


def test_recorded_pairs_do_not_fail_where_one_case_lands_on_one_of_two_levels(pairs):
    """Each case in turn is the one."""
    random, failed = np.random.default_rng(0), []
    for row in range(len(pairs["cases"])):
        recording = calibration.Recording.from_json(pairs)
        recording.samples[row] *= random.choice([1, 1.15], recording.samples.shape[1])
        failed.append(calibration.rates(recording)["failed"])
    assert np.mean(failed) <= 0.001


@pytest.mark.parametrize("high", [0.5, 0.2])
def test_a_case_that_lands_on_one_of_two_levels_is_not_blamed(high):
    """Each row is a run of the gate on one such case, with new processes. Every look counts."""
    random, runs = np.random.default_rng(0), 20_000
    before, after = (1 + 0.15 * (random.random((2, runs, 24)) < high)) * random.normal(
        1, 0.001, (2, runs, 24)
    )
    yes = np.ones(runs, bool)
    design, is_open, blamed = inference.Design(0.01 * yes, ~yes, yes, ~yes, among=1), yes, 0
    for count in range(3, 25):
        changes = inference.compare(design, before[:, :count], after[:, :count])
        blamed += (is_open & (changes.status == Status.SLOWER)).sum()
        is_open = is_open & changes.is_open
    assert blamed / runs <= 0.001


def test_a_recording_replays_and_a_cut_one_is_named(tmp_path):
    content = json.loads(MORE.read_text())
    content["loads"]["loaded"]["cases"] = content["loads"]["loaded"]["cases"][-40:]  # One limit is quicker.
    (tmp_path / "some.json").write_text(json.dumps(content))
    output = Project(tmp_path).cli("calibrate", "--replay", "some.json")
    assert ("MISSED" in output, "2% in a case with a limit of 1% is caught" in output) == (False, True)
    (tmp_path / "cut.json").write_bytes(RECORDED.read_bytes()[:999])
    assert "cut.json is not a whole recording" in Project(tmp_path).cli(
        "calibrate", "--replay", "cut.json", status=1
    )
