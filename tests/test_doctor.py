"""`asv-cuda doctor` names each kind of trouble, with its cure."""

import pytest

from asv_cuda.cli.checkup import tools
from asv_cuda.errors import Problem
from asv_cuda.toolchain import nvrtc
from projects import ASV_CUDA, ROOT, expect, run, without_driver

GPU = {"PRETEND_GPU": "X1", "PRETEND_DRIVER": "580.1"}


def report(folder, status, env=None, command=ASV_CUDA):
    return " ".join(expect(run([*command, "doctor"], folder, env), status).split())


def test_it_says_how_to_get_what_is_missing(tmp_path, pretend_driver):
    hidden = [*ASV_CUDA[:-1], f"import sys; sys.modules['cupy'] = None; {ASV_CUDA[-1]}"]
    said = report(tmp_path, 1, pretend_driver | {"CC": "no-cc"}, hidden)
    for advice in ("CuPy is missing", "asv-cuda[cu13]", "install gcc", "no usable GPU"):
        assert advice in said


@pytest.mark.parametrize(
    ("machine", "phrases"),
    [
        (
            {"PRETEND_CUDA": "11080"},
            ["FAULT driver", "driver 525 or newer", "too new for a driver of CUDA 11"],
        ),
        ({"PRETEND_CUDA": "12020"}, ["note driver", "driver 550 or newer"]),
        ({"PRETEND_MODE": "2"}, ["FAULT compute mode No process", "(needs compute mode)"]),
        ({"PRETEND_SM": "990"}, ["FAULT target", "cannot compile for sm_990. Upgrade it."]),
        (
            {"PRETEND_MODE": "3", "PRETEND_SLICE": "X1 MIG 1g.5gb"},
            ["note compute mode Exclusive", "default compute mode", "note GPU X1 MIG", "use a whole card"],
        ),
    ],
    ids=["too old", "old", "prohibited", "unknown", "an exclusive slice"],
)
def test_it_finds_trouble_with_the_gpu(tmp_path, pretend_driver, machine, phrases):
    said = report(
        tmp_path, 1, pretend_driver | GPU | machine
    )  # That driver runs no kernel, which is a fault.
    assert [phrase for phrase in phrases if phrase not in said] == []
    assert "Run `asv-cuda doctor`" not in said


@pytest.mark.needs("cc")
@without_driver
def test_with_no_gpu_it_finds_an_old_cupti_two_cupys_and_a_file_that_asv_cannot_read(tmp_path):
    (folder := tmp_path / "nvidia/cu13/lib").mkdir(parents=True)
    (tmp_path / "old.c").write_text("int cuptiGetVersion(unsigned *version) { return *version = 22, 0; }")
    library = folder / "libcupti.so.13"
    expect(run(["cc", "-shared", "-fPIC", "old.c", "-o", library], tmp_path), 0)
    (info := tmp_path / "cupy_cuda11x-13.0.dist-info").mkdir()
    (info / "METADATA").write_text("Name: cupy-cuda11x\nVersion: 13.0\n")
    (tmp_path / "asv.conf.json").write_text((ROOT / "asv.conf.json").read_text(), "utf-16")
    said = report(tmp_path, 1, {"PYTHONPATH": str(tmp_path), "COLUMNS": "400"})
    for phrase in ("older than CUDA 12.6's. Install", "Uninstall both", "Save it as UTF-8"):
        assert phrase in said


@without_driver
def test_a_cache_that_cannot_be_written_is_one_fault(tmp_path):
    (tmp_path / "file").touch()
    said = report(tmp_path, 1, {"ASV_CUDA_CACHE": str(tmp_path / "file/cache")})
    assert said.count("FAULT") == 1
    assert "set ASV_CUDA_CACHE" in said
    assert "Cannot measure a benchmark's machine code (needs cache)." in said


@without_driver
def test_a_likely_mistake_is_a_note_and_no_family_of_our_suite_is_named(tmp_path):
    (tmp_path / "asv.conf.json").write_text('{"version": 1, "repo": ".", "repo": ".."}')
    said = report(tmp_path, 0)
    assert 'note asv.conf.json asv.conf.json gives "repo" twice' in said
    abilities = said[said.index("Can measure") :]
    assert not any(word in abilities for word in ("codegen", "warp", "launch", "latency", "expression"))


def test_parts_of_another_cuda_are_named(monkeypatch):
    monkeypatch.setattr(nvrtc, "version", lambda: "99.0.1")
    with pytest.raises(Problem, match=r"headers are CUDA 1\d.\d+'s, and NVRTC is 99.0.1. Keep one CUDA"):
        tools.runtime_headers()
