"""What keeps one line of the history apart from another."""

import json
import socket
import zipfile

import pytest

from asv_cuda.machine import identity
from asv_cuda.toolchain import versions
from projects import without_driver


def test_another_gpu_or_driver_branch_starts_a_new_line(toy, pretend_driver):
    for gpu, driver in [
        ("NVIDIA X1", "580.1"),
        ("NVIDIA X1", "580.2"),
        ("NVIDIA X1", "590.1"),
        ("X2", "590.1"),
    ]:
        toy.asv("run", "-b", "count", env={**pretend_driver, "PRETEND_GPU": gpu, "PRETEND_DRIVER": driver})
    machines = [path.parent.name for path in toy.result_files()]
    assert [(name.split("_")[0], name.split("_")[-1]) for name in machines] == [
        ("x1", "r580"),
        ("x1", "r590"),
        ("x2", "r590"),
    ]
    traced = json.loads(toy.result_files()[0].with_suffix(".provenance").read_text())["runs"][0]["gpu"]
    assert (traced["driver"], traced["cuda"]) == ("580.2", "13.0")
    assert socket.gethostname() not in json.loads(toy.result_files()[0].read_text())["params"].values()


@pytest.mark.parametrize(
    ("cpuinfo", "model"),
    [
        ("model : 1\nmodel name : AMD EPYC 7763 64-Core Processor", "AMD EPYC 7763 64-Core Processor"),
        ("cpu family : 6\nmodel : 143\nmodel name : Xeon Processor", "Xeon Processor 6/143"),
    ],
)
def test_a_cpu_with_a_generic_name_is_told_apart_by_its_numbers(tmp_path, cpuinfo, model):
    (tmp_path / "cpuinfo").write_text(cpuinfo)
    assert identity.cpu_model(tmp_path / "cpuinfo") == model


def test_each_cupy_in_the_matrix_is_the_one_that_its_environment_imports(toy, tmp_path):
    for version in ("1.0", "2.0"):
        with zipfile.ZipFile(tmp_path / f"cupy_cuda13x-{version}-py3-none-any.whl", "w") as wheel:
            info = f"cupy_cuda13x-{version}.dist-info"
            wheel.writestr("cupy/__init__.py", "from ._version import __version__")
            wheel.writestr("cupy/_version.py", f"__version__ = '{version}'")
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: cupy-cuda13x\nVersion: {version}"
            )
            wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any")
            wheel.writestr(f"{info}/RECORD", "")
    toy.set_values(count="int(__import__('cupy').__version__.split('.')[0])")
    toy.configure(matrix={"req": {"cupy-cuda13x": ["1.0", "2.0", None]}})
    toy.asv("run", "-b", "count", env={"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(tmp_path)})
    results = [json.loads(path.read_text()) for path in toy.result_files()]
    imported = {each["params"]["cupy"]: each["results"]["toy.track_count"][0] for each in results}
    assert imported == {"1.0": [1], "2.0": [2], versions.cupy(): [int(versions.cupy().split(".")[0])]}


def test_an_environment_finds_the_hosts_nvrtc_with_no_network(toy):
    where = "__import__('cuda.pathfinder').pathfinder.load_nvidia_dynamic_lib('nvrtc').abs_path"
    toy.set_values(count=f"len({where})")
    toy.asv("run", "-b", "count", env={"PIP_NO_INDEX": "1"})
    from cuda.pathfinder import load_nvidia_dynamic_lib

    assert toy.result("", "toy.track_count") == [len(load_nvidia_dynamic_lib("nvrtc").abs_path)]


def test_a_driver_with_no_usable_gpu_fails(real, pretend_driver):
    for output in (
        real.asv("run", status=1, env=pretend_driver),
        real.cli("measure", status=1, env=pretend_driver),
    ):
        assert "driver but no usable GPU: cuInit gave CUDA_ERROR_NO_DEVICE" in output
    assert not real.stored()


@without_driver
def test_a_gpu_can_be_required(real):
    required = {"ASV_CUDA_REQUIRE_GPU": "1"}
    for output in (real.asv("run", status=1, env=required), real.cli("measure", status=1, env=required)):
        assert "ASV_CUDA_REQUIRE_GPU is set" in output


@without_driver
@pytest.mark.xdist_group("compiling")
def test_with_no_driver_the_codegen_series_are_recorded_and_git_ignores_them(real):
    real.commit()
    output = real.asv("run", "HEAD~50..HEAD")
    assert output.count("Nothing was timed") == 1
    head = real.git("rev-parse", "HEAD")
    assert real.result_files(head)[0].parent.name == "no-gpu"
    assert max(real.result(head, "codegen.Codegen.track_registers")) > 8
    assert real.git("status", "--porcelain", "--untracked-files=all") == "?? results/benchmarks.json"
    assert "NOT SIGNIFICANTLY CHANGED" in real.asv("continuous", "HEAD~1", "HEAD")
