import json

import numpy as np
import pytest

from asv_cuda.gate import calibration, inference
from asv_cuda.gate.inference import ROUNDS, Status
from projects import ROOT, Project

RECORDED = ROOT / "tests/gate/recorded_rounds.json"
MORE = RECORDED.with_name("more_loaded_rounds.json")
STEADY = 1 + 1e-4 * np.random.default_rng(0).standard_normal((2, 1, ROUNDS))
DESIGN = inference.Design(np.array([0.01]), np.array([True]), np.array([False]))


def decide(first, second):
    return inference.decide(DESIGN, (STEADY[0], STEADY[1] * first), lambda _: (STEADY[0], STEADY[1] * second))


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [
        (1.0, 9.0, Status.UNCHANGED),
        (1.008, 9.0, Status.UNCHANGED),
        (1.02, 1.02, Status.SLOWER),
        (0.98, 0.98, Status.FASTER),
        (np.array([1, 1, 3, 1, 1, 1]), 9.0, Status.UNCHANGED),
        (1.05, 1.0, Status.NOISY),
    ],
)
def test_statuses(first, second, status):
    assert decide(first, second).status[0] == status


def test_noise_that_could_hide_a_regression_gives_no_verdict():
    wild = np.array([0.7, 1.5, 0.8, 1.4, 0.9, 1.3])
    assert "too noisy" in inference.doubts(DESIGN, decide(wild, wild))[0]


def test_a_disturbed_gpu_withholds_blame_but_does_not_spoil_a_steady_pass():
    assert "disturbed in 2" in inference.spoilers(DESIGN, decide(1.02, 1.02), disturbed=2)[0]
    assert not inference.spoilers(DESIGN, decide(1.02, 1.02), disturbed=1)  # which the trimming drops
    assert not inference.spoilers(DESIGN, decide(1.0, 1.0), disturbed=12)


def test_the_interval_covers_the_truth_as_often_as_it_says():
    before, after = np.exp(0.01 * np.random.default_rng(1).standard_normal((2, 4000, ROUNDS)))
    changes = inference.compare((before, 1.03 * after), np.full(4000, 0.01), among=1)
    assert np.mean((changes.low < 0.03) & (changes.high > 0.03)) == pytest.approx(0.95, abs=0.02)


@pytest.mark.parametrize(
    ("path", "load", "rounds"), [(RECORDED, "idle", 40), (RECORDED, "loaded", 40), (MORE, "loaded", 32)]
)
def test_the_targets_hold_on_rounds_recorded_on_a_gpu(path, load, rounds):
    recording = calibration.Recording.from_json(json.loads(path.read_text())["loads"][load])
    assert recording.samples.shape[1] >= rounds
    unchanged = calibration.rates(recording, trials=1000)
    assert unchanged["failed"] <= 0.01
    assert unchanged["no_verdict"] <= 0.05
    for plant in calibration.PLANTS.values():
        planted = calibration.rates(recording, plant, trials=1000)
        assert planted["caught"] >= 0.95
        assert planted["blamed_others"] <= 0.01


def test_a_recording_replays_and_a_cut_one_is_named(tmp_path):
    assert "MISSED" not in Project(tmp_path).cli("calibrate", "--replay", MORE)
    (tmp_path / "cut.json").write_bytes(RECORDED.read_bytes()[:999])
    assert "cut.json is not a whole recording" in Project(tmp_path).cli(
        "calibrate", "--replay", "cut.json", status=1
    )
