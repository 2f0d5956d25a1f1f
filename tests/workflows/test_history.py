"""The workflows that measure the history and publish it, run against a real remote."""

import json
from concurrent.futures import ThreadPoolExecutor

from asv_cuda.starter.plan.settings import FILE
from projects import Project
from workflows.pulls import hub_of, set_up
from workflows.runner import PAGES


def test_runs_at_once_lose_nothing_and_a_runner_that_is_down_holds_up_no_other(toy, tmp_path, pretend_driver):
    toy.write("benchmarks/toy.py", (toy.path / "benchmarks/toy.py").read_text() + "del Toy, track_raw\n")
    set_up(toy, history=True)
    # Only a job that measures has the project's environment, and this one can be made only beside a GPU.
    toy.write(FILE, """container = "ours:1"\nsetup = 'export TOY_LOG=${LOG:?}'\n""")
    toy.git("add", "--all")
    toy.git("commit", "--amend", "--no-edit")

    def measured(name, gpu):
        variables = {"GPU_RUNNERS": json.dumps(["down", gpu]), "PUBLISH_PAGES": "true"}
        hub = hub_of(toy, tmp_path / name, variables)
        machine = {"PRETEND_GPU": gpu, "PRETEND_DRIVER": "580.1", "LOG": str(tmp_path / f"{name}.log")}
        hub.runners = {"down": None, gpu: pretend_driver | machine}
        run = hub.trigger("asv-cuda-history.yml", "push", {})
        assert (run.results["down / gather"], run.results[f"{gpu} / gather"]) == ("pending", "success"), (
            run.log
        )
        assert run.containers == {f"{gpu} / measure": {"image": "ours:1", "options": "--gpus all"}}
        # Nor does the next run wait for it, or the site.
        assert run.group is None
        assert run.queues["down"] != run.queues[gpu]
        assert [call[:3] for call in hub.calls()] == [["workflow", "run", "asv-cuda-pages.yml"]]
        return hub

    def stored():
        names = toy.git("ls-tree", "-r", "--name-only", "asv-results").split()
        return sorted(name.split("_")[0] for name in names if name.endswith(".provenance"))

    # The first push to arrive waits until the other has overtaken it.
    overtaken = "timeout 60 sh -c 'until [ -f refs/heads/asv-results ]; do sleep 0.1; done'"
    toy.write(".git/hooks/pre-receive", f"#!/bin/sh\n! mkdir first 2>/dev/null || {overtaken}\n")
    (toy.path / ".git/hooks/pre-receive").chmod(0o755)
    with ThreadPoolExecutor() as pool:
        list(pool.map(measured, "ab", ["One", "Two"]))
    assert stored() == ["one", "two"]

    toy.commit()
    hub = measured("c", "One")
    assert stored() == ["one", "one", "two"]
    assert len((tmp_path / "c.log").read_text().splitlines()) == 1

    published = hub.trigger("asv-cuda-pages.yml", "workflow_dispatch", {})
    assert published.results == {"build": "success", "deploy": "success"}, published.log
    page = (hub.folder / f"artifacts/{published.id}/pages/index.html").read_text()
    assert ("<h2>One</h2>" in page, "<h2>Two</h2>" in page) == (True, True)
    assert (
        f'href="{PAGES}/index.html"'
        in (hub.folder / f"artifacts/{published.id}/pages/regressions.xml").read_text()
    )


def test_the_schedule_is_in_a_workflow_that_only_starts_the_history(tmp_path):
    project = Project.empty(tmp_path / "ours")
    set_up(project, history=True)
    project.configure()
    project.commit()
    hub = hub_of(project, tmp_path / "hub")
    names = [path.name for path in project.path.glob(".github/workflows/*")]
    assert [name for name in names if hub.trigger(name, "schedule", {})] == ["asv-cuda-nightly.yml"]
    assert not hub.trigger("asv-cuda-nightly.yml", "push", {})
    assert not hub.calls()
    hub.variables["GPU_RUNNERS"] = '["h100"]'
    hub.trigger("asv-cuda-nightly.yml", "schedule", {})
    ((_, _, started, *_),) = hub.calls()
    hub.runners["h100"] = None
    assert hub.trigger(started, "workflow_dispatch", {}).results["h100 / measure"] == "pending"
