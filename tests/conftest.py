import collections
import gc
import shutil

import pytest

import needs
from asv_cuda.machine import driver
from projects import REPORTER, ROOT, TOY_SUITE, Project, expect, run, without_driver

_HELD = "asv-cuda/skips"


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail on a skip that no GPU or driver explains.")
    parser.addoption("--skips", choices=["hold", "with-held"], help="Give two runs one summary of skips.")


def pytest_collection_finish():
    """The made-up comparisons allocate so much that Python would keep searching all that it has imported."""
    gc.freeze()
    gc.set_threshold(50_000)


def _needs(item):
    names = [name for marker in item.iter_markers("needs") for name in marker.args]
    return list(dict.fromkeys(names + ["cc"] * ("pretend_driver" in item.fixturenames)))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        for key, value in needs.environment(_needs(item)).items():
            patch.setenv(key, value)
        return (yield)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not driver.is_expected():
        pytest.skip(driver.ABSENT)
    if reason := needs.why_skipped(_needs(item)):
        pytest.skip(reason)


def _skips(config):
    """The files of the skipped tests, by reason."""
    found = collections.defaultdict(list)
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        for report in reporter.stats.get("skipped", ()):
            found[report.longrepr[2].removeprefix("Skipped: ")].append(report.nodeid.partition("::")[0])
    return found


def _forbidden_skips(config):
    allowed = driver.ABSENT, without_driver.kwargs["reason"]
    return config.getoption("--no-skips") and [reason for reason in _skips(config) if reason not in allowed]


def pytest_sessionfinish(session):
    if _forbidden_skips(session.config) and not session.exitstatus:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def pytest_terminal_summary(terminalreporter, config):
    skips = _skips(config)
    if config.getoption("--skips") == "with-held":
        for reason, files in config.cache.get(_HELD, {}).items():
            skips[reason] += files
    if config.getoption("--skips") == "hold":
        config.cache.set(_HELD, skips)
    elif skips:
        terminalreporter.section("skipped")
        for reason, files in sorted(skips.items()):
            terminalreporter.line(f"{len(files):4}  {reason}: {', '.join(sorted(set(files)))}")
    if forbidden := _forbidden_skips(config):
        terminalreporter.line(f"FAILED, since --no-skips allows none of: {'; '.join(forbidden)}", red=True)


@pytest.fixture(scope="session")
def environment(tmp_path_factory):
    """An environment that asv has made, with no commit installed."""
    project = Project.create(tmp_path_factory.mktemp("environment"))
    project.commit()
    project.asv("setup")
    return next(project.path.glob(".asv/env/*/asv-env-info.json")).parent


def _copy_environment(environment, target):
    shutil.copytree(environment, target, symlinks=True)
    for script in target.glob("bin/pip*"):
        script.write_text(f'#!/bin/sh\nexec "{target}/bin/python" -m pip "$@"\n')


@pytest.fixture
def toy(tmp_path, environment):
    """One commit, with a suite of made-up values. Only this project comes with its environments made."""
    project = Project.create(tmp_path / "a project", "html/.gitignore")
    for name in (environment.name, f"{environment.name}-1"):
        _copy_environment(environment, project.path / ".asv/env" / name)
    project.write("benchmarks/__init__.py", "")
    project.write("benchmarks/toy.py", TOY_SUITE)
    project.set_values("Begin")
    return project


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """An empty one, with a cache of its own."""
    monkeypatch.setenv("ASV_CUDA_CACHE", str(tmp_path / "the-cache"))
    return Project.empty(tmp_path / "theirs")


@pytest.fixture
def timed(repository):
    """One commit, with report.sh, which reports the time in the file `time` when given `cat time`."""
    repository.write("report.sh", REPORTER)
    repository.write("time", "10")
    repository.write(".gitignore", "out.json\n")
    repository.commit("Begin")
    return repository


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
