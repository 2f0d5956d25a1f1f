import json
import math
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from asv_cuda.errors import Problem
from asv_cuda.store import provenance, transaction
from asv_cuda.store.merge import merge
from made_up import Folder, benchmark
from projects import ROOT, Project

A, B, C = (letter * 40 for letter in "abc")
SUITE = benchmark("x", {"n": [1, 2]}), benchmark("y")


def files(folder):
    return {path.relative_to(folder): path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def stored(tmp_path):
    folder = Folder(tmp_path / "results", *SUITE)
    folder.add(A, {"x": [1.0, math.nan]})
    return folder.path


@pytest.fixture
def incoming(tmp_path):
    folder = Folder(tmp_path / "artifacts/one", *SUITE)
    folder.add(B, {"x": [2.0, 2.0]})
    return folder


def test_it_adds_extends_keeps_machines_apart_and_is_idempotent(stored, incoming):
    extended = incoming.add(A, {"x": [1.0, math.nan], "y": [5.0]}, node="two")
    other = incoming.add(A, {"x": [9.0, 9.0]}, gpu="G2")
    command = "merge", "artifacts", "--into", "results"
    assert "2 added, 1 extended" in Project(stored.parent).cli(*command)
    assert (stored / "g2_cpu_r580" / other.name).read_bytes() == other.read_bytes()
    path = stored / "g1_cpu_r580" / extended.name
    assert set(json.loads(path.read_text())["results"]) == {"x", "y"}
    runs = provenance.read(path.with_suffix(".provenance"))
    assert [(run["node"], *run["measured"]) for run in runs] == [("one", "x"), ("two", "y")]
    once = files(stored)
    assert merge([incoming.path, stored], stored).present == 3
    assert files(stored) == once


def test_the_committed_results_pass_through_whole(tmp_path):
    merge([ROOT / "results"], tmp_path)
    assert files(tmp_path) == files(ROOT / "results")


@pytest.mark.parametrize(
    ("suffix", "spoil"),
    [
        (".json", lambda text: text[:-20]),
        (".json", lambda text: "[]"),
        (".json", lambda text: "\ufeff" + text),
        (".json", lambda text: text.replace("[3.0, 3.0]", "[3.0]")),
        (".json", lambda text: text.replace("[3.0, 3.0]", '[3.0, "3"]')),
        (".json", lambda text: text.replace('"g1_cpu_r580"', '"g2_cpu_r580"')),
        (".json", lambda text: text.replace(C, B)),
        (".json", lambda text: text.replace('"version": 2', '"version": 3')),
        (".provenance", lambda text: text[:-20]),
        (".provenance", lambda text: text.replace('"measured"', '"other"')),
    ],
)
def test_a_corrupt_file_is_named_and_changes_nothing(stored, incoming, suffix, spoil):
    path = incoming.add(C, {"x": [3.0, 3.0]}).with_suffix(suffix)
    path.write_text(spoil(path.read_text()))
    before = files(stored)
    with pytest.raises(Problem, match=path.name):
        merge([incoming.path], stored)
    assert files(stored) == before


def test_a_conflict_is_named_and_changes_nothing_unless_the_stored_one_may_win(stored, incoming):
    path, before = incoming.add(A, {"x": [1.5, math.nan]}), files(stored)
    assert path.name in Project(stored.parent).cli("merge", "artifacts", "--into", "results", status=1)
    assert files(stored) == before
    assert len(merge([incoming.path], stored, keep_stored=True).passed_over) == 1
    assert before.items() < files(stored).items()


def test_one_name_for_two_machines_and_a_folder_of_other_things_are_refused(stored, incoming, tmp_path):
    described = incoming.path / "g1_cpu_r580/machine.json"
    described.write_text(described.read_text().replace('"CPU"', '"another"'))
    with pytest.raises(Problem, match="different machines"):
        merge([incoming.path], stored)
    described.unlink()
    with pytest.raises(Problem, match=r"no machine\.json"):
        merge([incoming.path], stored)
    with pytest.raises(Problem, match="holds no results"):
        merge([ROOT / "docs"], stored)


@pytest.mark.parametrize(("at", "version"), [(2000, "2"), (500, "1")])
def test_the_suite_and_the_series_version_are_those_measured_last(stored, tmp_path, at, version):
    other = Folder(tmp_path / "other", benchmark("x", {"n": [1, 2]}, version="2"))
    path = other.add(A, {"x": [7.0, 7.0]}, at=at)
    merge([other.path], stored)
    assert json.loads((stored / "benchmarks.json").read_text())["x"]["version"] == version
    assert json.loads((stored / "g1_cpu_r580" / path.name).read_text())["results"]["x"][2] == version


def test_merges_at_once_lose_nothing(stored, tmp_path):
    folders = [Folder(tmp_path / str(number), *SUITE, benchmark(f"z{number}")) for number in range(8)]
    paths = [folder.add(A, {f"z{number}": [1.0]}) for number, folder in enumerate(folders)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda folder: merge([folder.path], stored), folders))
    assert len(json.loads((stored / "g1_cpu_r580" / paths[0].name).read_text())["results"]) == 9


def test_a_kill_at_any_rename_ends_as_all_or_nothing(stored, incoming, tmp_path, monkeypatch):
    incoming.add(A, {"y": [5.0]})
    before, copies, rename = files(stored), [], Path.replace

    def copy_first(path, target):
        copies.append(shutil.copytree(stored, tmp_path / f"killed-{len(copies)}"))
        return rename(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_first)
        merge([incoming.path], stored)
    endings = []
    for copy in copies:
        with transaction.settled(copy):
            endings.append([before, files(stored)].index(files(copy)))
    assert endings == [0, 1, 1, 1, 1]
