"""The `cu12` extra, really installed, and CUPTI's headers in both versions of CUDA."""

import json
import sys
from pathlib import Path

import pytest

import cupti_layout
from asv_cuda.measuring.trace import cupti
from projects import ROOT, expect, run

pytestmark = pytest.mark.xdist_group("cuda 12")

COMPILE = """
from pathlib import Path
import cupy, targets
from asv_cuda.measuring.chain import build
from asv_cuda.toolchain.unit import Unit
from benchmarks._reductions import Reduction, header, step

assert {"sm_75", "sm_101a", "sm_101f", "sm_121f"} <= set(targets.check_all())
for path in (*Path().glob("src/asv_cuda/measuring/**/*.cu"), *Path().glob("kernels/**/*.cu")):
    print(path.name, Unit.of_file(path.resolve(), "sm_80").cubin().stat().st_size > 0)
for peer in ("cub", "cg"):
    compiled = build.catalogue(header(peer), {"sum": step(Reduction("sum", "F32"), peer)}, "sm_80")
    assert compiled.kernel("sum").code.timed["SHFL"] == 5 * build.UNROLL
print("NVRTC", cupy.cuda.nvrtc.getVersion())
"""


@pytest.fixture(scope="module")
def cu12(tmp_path_factory):
    """A fresh environment, as `make install CUDA=cu12` fills one."""
    folder, uv = tmp_path_factory.mktemp("cu12"), [sys.executable, "-m", "uv"]
    expect(run([*uv, "venv", "--python", sys.executable, folder], ROOT), 0)
    options = "--python", folder, "--link-mode=symlink", "--constraint", "constraints.txt"
    expect(run([*uv, "pip", "install", *options, "--editable", ".[cu12]"], ROOT), 0)
    return folder


@pytest.mark.needs("index")
def test_it_compiles_the_header_for_every_target_and_every_kernel(cu12):
    output = expect(run([cu12 / "bin/python", "-c", COMPILE], ROOT, {"PYTHONPATH": str(ROOT / "tests")}), 0)
    for line in ("chase.cu True", "launch.cu True", "NVRTC (12, 9)"):
        assert line in output


@pytest.mark.needs("index")
def test_it_measures_machine_code_and_records_its_versions(cu12, tmp_path):
    case = r"track_registers\('sum_F16', 'sm_75'\)"
    expect(run([cu12 / "bin/asv-cuda", "measure", "--rounds=1", "-b", case, "--json=out.json"], tmp_path), 0)
    (measured,) = json.loads((tmp_path / "out.json").read_text())["runs"]
    assert 8 <= measured["cases"][0]["value"] <= 64
    pinned = (ROOT / "constraints.txt").read_text().split()
    assert f"nvidia-cuda-nvrtc-cu12=={measured['libraries']['nvrtc']}" in pinned
    assert f"nvidia-cuda-runtime-cu12=={measured['runtime_headers']}" in pinned


@pytest.mark.needs("index", "cc")
def test_cuptis_records_are_as_we_read_them_in_cuda_12(cu12):
    (include,) = cu12.glob("lib/*/site-packages/nvidia/cuda_cupti/include")
    assert {"CUpti_ActivityKernel9", "CUpti_ActivityMemcpy6"} <= cupti_layout.check(include)


@pytest.mark.parametrize(("cuda", "major"), [(12080, 12), (13000, 13), (14000, 13), (0, 13)])
def test_the_driver_chooses_cupti(monkeypatch, cuda, major):
    monkeypatch.setattr(cupti.driver, "cuda_version", lambda: cuda)
    assert Path(cupti.path()).name == f"libcupti.so.{major}"


@pytest.mark.needs("cc")
def test_cuptis_records_are_as_we_read_them_in_the_installed_cuda_and_a_slip_would_show():
    include = Path(cupti.path()).parents[1] / "include"
    assert "CUpti_ActivityKernel9" in cupti_layout.check(include)
    with pytest.raises(AssertionError, match=r"CUpti_ActivityKernel9\.start"):
        cupti_layout.check(include, [("Kernel", {"start": (24, 8)})])
