import shutil
import sys
from pathlib import Path

import pytest

from asv_cuda.measuring.trace import cupti
from asv_cuda.programs import rounds
from asv_cuda.toolchain import cache, headers
from projects import ROOT, expect, run
from traced import Tracer

BUILD = """
from pathlib import Path
from asv_cuda.programs.traces import injection
injection.variables(Path.cwd())
"""


@pytest.fixture(scope="session")
def pretend_gpu(tmp_path_factory):
    """The environment in which a program's `import pretend` launches made-up kernels, and they are traced."""
    folder, here = tmp_path_factory.mktemp("gpu"), Path(__file__).parent
    rename = "-DnvmlDeviceGetComputeRunningProcesses_v3=unused"
    includes = (f"-I{each}" for each in (Path(cupti.path()).parents[1] / "include", headers.folders()[1]))
    expect(run(["cc", "-c", "-fPIC", rename, ROOT / "tests/pretend_driver.c"], folder), 0)
    sources = "pretend_driver.o", here / "pretend_cupti.c"
    expect(
        run(["cc", "-shared", "-fPIC", "-w", *includes, *sources, "-ldl", "-o", "libcuda.so.1"], folder), 0
    )
    for name in ("libnvidia-ml.so.1", "libcupti.so.13"):
        (folder / name).symlink_to("libcuda.so.1")
    shutil.copy(here / "pretend.py", folder)
    (folder / "dev").mkdir()
    (folder / "dev/nvidia-uvm").write_text("A process that has a context maps this.")
    card = {"PRETEND_GPU": "Pretend", "PRETEND_DRIVER": "580.1"}
    return {"LD_LIBRARY_PATH": str(folder), "PYTHONPATH": str(folder), **card}


@pytest.fixture(scope="session")
def cache_with_library(tmp_path_factory):
    """A cache that holds only the tracing library."""
    folder = tmp_path_factory.mktemp("library")
    expect(run([sys.executable, "-c", BUILD], folder, {"ASV_CUDA_CACHE": str(folder / "cache")}), 0)
    return folder / "cache"


@pytest.fixture
def repository(repository, request):
    """Where programs are traced, its cache has the library already."""
    if "pretend_gpu" in request.fixturenames:
        shutil.copytree(request.getfixturevalue("cache_with_library"), cache.folder())
    return repository


@pytest.fixture
def idle_gpu(pretend_gpu, monkeypatch):
    """For rounds that the test's own process takes: a made-up GPU of 20 GB, on which nothing else runs."""
    for name, value in pretend_gpu.items():
        monkeypatch.setenv(name, value)
    lookout = type("Idle", (), {"conditions": {}, "look": list, "__init__": lambda *_: None})
    monkeypatch.setattr(rounds, "Lookout", lookout)
    monkeypatch.setattr(rounds.gpus, "memory_bytes", lambda gpu: 20e9)


@pytest.fixture
def tracer(tmp_path, pretend_gpu):
    return Tracer(tmp_path, pretend_gpu)
