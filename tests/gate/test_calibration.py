import json
import re

import pytest

from asv_cuda.gate import calibration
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
    assert unchanged["failed"] <= 0.01
    assert unchanged["no_verdict"] <= 0.05

    def rows(pattern):
        return [row for row, name in enumerate(recording.names) if re.match(pattern, name)]

    in_one_reduction = calibration.Plant([[row] for row in rows(r"warp_reduce\..*'tuned'")], 0.02)
    in_the_launcher = calibration.Plant([rows(r"launch\.Launch\.track_enqueue_ratio\('bound'")], 0.05)
    for plant in (in_one_reduction, in_the_launcher):
        planted = calibration.rates(recording, plant, trials=1000)
        assert planted["caught"] >= 0.95
        assert planted["blamed_others"] <= 0.01


def test_a_recording_replays_and_a_cut_one_is_named(tmp_path):
    output = Project(tmp_path).cli("calibrate", "--replay", MORE)
    assert ("MISSED" in output, "2% in a case with a limit of 1% is caught" in output) == (False, True)
    (tmp_path / "cut.json").write_bytes(RECORDED.read_bytes()[:999])
    assert "cut.json is not a whole recording" in Project(tmp_path).cli(
        "calibrate", "--replay", "cut.json", status=1
    )
