"""Which CUPTI traces a program, where it brings none, one or two."""

import shutil

import pytest

from asv_cuda.measuring.trace import cupti
from projects import expect, run

pytestmark = pytest.mark.needs("cc")
UNFIT = "int cuptiSubscribe(void) { return 15; } int cuptiGetResultString(void) { return 0; }"


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("works/libcupti.so.12", []),
        ("unfit/libcupti.so.13", ["works/libcupti.so.12"]),
        ("absent/libcupti.so.12", ["unfit/libcupti.so.13", "works/libcupti.so.12"]),
    ],
    ids=["none", "PyTorch for CUDA 12 on a new driver", "JAX with both on an old driver"],
)
def test_a_programs_own_comes_first_if_it_fits_the_driver(
    tracer, pretend_gpu, tmp_path, monkeypatch, ours, theirs
):
    for name in ("works", "unfit"):
        (tmp_path / name).mkdir()
    shutil.copytree(pretend_gpu["LD_LIBRARY_PATH"], gpu := tmp_path / "gpu", symlinks=True)
    (gpu / "libcupti.so.13").unlink()
    tracer._gpu = pretend_gpu | {"LD_LIBRARY_PATH": str(gpu)}
    (tmp_path / "unfit.c").write_text(UNFIT)
    # This one has nothing of its own, and leads to the stand-in.
    works = "works/libcupti.so.12", "-Wl,-soname,libcupti.so.12,--no-as-needed", f"-L{gpu}", "-l:libcuda.so.1"
    for options in (works, ("unfit/libcupti.so.13", "-Wl,-soname,libcupti.so.13", "unfit.c")):
        expect(run(["cc", "-shared", "-fPIC", "-o", *options], tmp_path), 0)
    monkeypatch.setattr(cupti, "path", lambda: str(tmp_path / ours))
    program = "".join(f"ctypes.CDLL('{tmp_path / name}'); " for name in theirs)
    monkeypatch.setattr("traced.START", f"import ctypes; {program}from pretend import *\n")
    assert tracer.values("launch('a', 10)")["kernel(a)"] == pytest.approx(10e-6, rel=0.01)
