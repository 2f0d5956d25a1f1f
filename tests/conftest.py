import pytest

from asv_cuda.machine import driver
from projects import ROOT, TOY_SUITE, Project, expect, run


def pytest_collection_modifyitems(items):
    if not driver.is_expected():
        for item in items:
            if item.get_closest_marker("gpu"):
                item.add_marker(pytest.mark.skip(reason=driver.ABSENT))


@pytest.fixture
def toy(tmp_path):
    """One commit, with a suite of made-up values."""
    project = Project.create(tmp_path / "a project", "html/.gitignore")
    project.write("benchmarks/__init__.py", "")
    project.write("benchmarks/toy.py", TOY_SUITE)
    project.set_values("Begin")
    return project


@pytest.fixture
def real(tmp_path):
    """One commit, with the real suite and kernels."""
    project = Project.create(tmp_path / "real", "benchmarks", "kernels")
    project.commit("Begin")
    return project


@pytest.fixture
def started(tmp_path):
    """One commit, of what `asv-cuda init` writes."""
    project = Project.empty(tmp_path / "started")
    project.cli("init")
    project.git("add", "--all")
    project.commit("Begin")
    return project


@pytest.fixture(scope="session")
def pretend_driver(tmp_path_factory):
    """The environment in which a process finds pretend_driver.c as the driver."""
    folder = tmp_path_factory.mktemp("driver")
    expect(run(["cc", "-shared", "-fPIC", ROOT / "tests/pretend_driver.c", "-o", "libcuda.so.1"], folder), 0)
    (folder / "libnvidia-ml.so.1").symlink_to("libcuda.so.1")
    return {"LD_LIBRARY_PATH": str(folder)}
