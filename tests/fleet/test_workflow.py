"""The shell steps of history.yml and pages.yml, run against a real remote."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import yaml

from projects import ROOT, Project, expect, run

JOBS = yaml.safe_load((ROOT / ".github/workflows/history.yml").read_text())["jobs"]
PAGES = yaml.safe_load((ROOT / ".github/workflows/pages.yml").read_text())["jobs"]


class Runner(Project):
    def __init__(self, remote, folder):
        self.temp = folder / "temp"
        self.temp.mkdir(parents=True)
        expect(run(["git", "clone", remote, "checkout"], folder), 0)
        super().__init__(folder / "checkout")

    def job(self, name, **env):
        env |= {"RUNNER_TEMP": str(self.temp), "RESULTS": "results", "GITHUB_SHA": "0" * 40}
        env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        for step in (JOBS | PAGES)[name]["steps"]:
            if "run" in step:
                expect(run(["bash", "-eo", "pipefail", "-c", step["run"]], self.path, env), 0)


def test_runs_at_once_lose_nothing_and_a_later_one_measures_only_what_is_new(toy, tmp_path, pretend_driver):
    toy.write("benchmarks/toy.py", (toy.path / "benchmarks/toy.py").read_text() + "del Toy, track_raw\n")
    toy.git("commit", "--all", "--amend", "--no-edit")
    remote = tmp_path / "remote.git"
    toy.git("clone", "--bare", ".", remote)

    def measured(name, gpu):
        """The gathering job's runner, once it has the artifact."""
        measuring, gathering = (Runner(remote, tmp_path / f"{name}-{job}") for job in JOBS)
        machine = {**pretend_driver, "PRETEND_GPU": gpu, "PRETEND_DRIVER": "580.1"}
        measuring.job("measure", TOY_LOG=str(tmp_path / f"{name}.log"), **machine)
        (gathering.temp / "measured").mkdir()
        (measuring.temp / "measured").rename(gathering.temp / "measured/results-0-1")
        return gathering

    def stored():
        names = Project(remote).git("ls-tree", "-r", "--name-only", "asv-results").split()
        return sorted(name.split("_")[0] for name in names if name.endswith(".provenance"))

    # The first push to arrive waits, so the other overtakes it.
    (remote / "hooks/pre-receive").write_text("#!/bin/sh\n! mkdir first 2>/dev/null || sleep 2\n")
    (remote / "hooks/pre-receive").chmod(0o755)
    runs = [measured("a", "One"), measured("b", "Two")]
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda each: each.job("gather"), runs))
    assert stored() == ["one", "two"]

    toy.commit()
    toy.git("push", remote, "main")
    measured("c", "One").job("gather")
    assert stored() == ["one", "one", "two"]
    assert len((tmp_path / "c.log").read_text().splitlines()) == 1

    publishing = Runner(remote, tmp_path / "pages")
    publishing.job("build")
    page = (publishing.temp / "site/index.html").read_text()
    assert ("<h2>One</h2>" in page, "<h2>Two</h2>" in page) == (True, True)
