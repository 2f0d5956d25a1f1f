"""For each event, which jobs of the gate's workflow get the code, and what the required check becomes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import projects
from asv_cuda.starter.plan import jobs
from asv_cuda.starter.plan.settings import FILE
from projects import Project, expect, until
from workflows.hub import HOSTED
from workflows.pulls import FORK, GPU, OURS, REAL, Pull, set_up

UNTIMED = "gpu_runner = false\n"


@pytest.fixture
def opened(tmp_path):
    def make(settings=GPU, source=OURS, **options):
        project = Project.empty(tmp_path / "ours")
        set_up(project, **options)
        return Pull(project, tmp_path / "hub", settings, source).pretend()

    return make


def outcome(run):
    """The verdict, and the runners that the gates ran on."""
    return run.results["verdict"], {job: label for job, label in run.runners.items() if job != "plan"}


BOTH = {"static": HOSTED, "gpu": "h100"}


def test_a_branch_passes_only_if_both_gates_do(opened):
    pull = opened()
    assert outcome(pull.push("opened")) == ("success", BOTH)
    for statuses in ({"static": 1}, {"static": 2}, {"static": 2, "selected": None}, {"gpu": 2}):
        assert outcome(pull.pretend(**statuses).push()) == ("failure", BOTH)


def test_a_fork_waits_for_the_label_and_after_a_push_for_it_again(opened):
    pull = opened(source=FORK)
    first = pull.push("opened")
    assert outcome(first) == ("failure", {"static": HOSTED})
    assert first.results["gpu"] == "failure"
    assert "add the label run-on-gpu" in pull.comment_on(first)
    approved = pull.label("run-on-gpu")
    assert outcome(approved) == ("success", BOTH)
    pull.source = None  # As when the fork has been deleted.
    later = pull.push()
    assert outcome(later) == ("failure", {"static": HOSTED})
    assert first.group == approved.group == later.group


def test_another_label_cancels_nothing_and_repeats_every_check(opened):
    pull = opened(source=FORK)
    for event in (pull.pretend(static=1).push, lambda: pull.pretend().label("run-on-gpu")):
        real = event()
        comment = pull.comment_on(real)
        again, once_more = pull.label("bug"), pull.label("$(exit 1)")
        assert len({real.group, again.group, once_more.group}) == 3
        assert outcome(again) == outcome(once_more) == (real.results["verdict"], {})
        for job in ("static", "gpu"):
            assert (again.results[job] == "failure") == (real.results[job] == "failure")
        assert pull.comment_on(again) == comment
    assert real.results["verdict"] == "success"


def test_another_label_waits_for_the_run_in_progress(opened):
    pull = opened()
    real = pull.push()
    pull.hub.record(real, "in_progress")
    with ThreadPoolExecutor() as pool:
        again = pool.submit(pull.label, "bug")
        try:
            until(lambda: again.done() or sum(call[1].endswith("runs/1") for call in pull.hub.calls()) > 1)
            assert not again.done()
        finally:
            pull.hub.record(real, "completed")
    assert outcome(again.result()) == ("success", {})


def test_another_label_with_no_verdict_to_repeat_approves_nothing(opened):
    pull = opened(source=FORK)
    pull.project.commit()
    assert outcome(pull.label("bug")) == ("failure", {"static": HOSTED})


def test_a_merge_queue_gates_its_own_commit(opened):
    pull = opened(source=FORK)
    pull.project.commit()
    queued = pull.enqueue()
    assert outcome(queued) == ("success", BOTH)
    assert f"gate {pull.base}..{queued.github['sha']}" in queued.log
    assert pull.pretend(gpu=1).enqueue().results["verdict"] == "failure"


def test_while_the_gpu_runner_is_down_there_is_no_verdict(opened):
    pull = opened()
    pull.hub.runners["h100"] = None
    assert pull.push().results["verdict"] == "pending"


@pytest.mark.parametrize("source", [OURS, FORK], ids=["branch", "fork"])
def test_with_no_gpu_runner_nothing_passes_until_the_repository_chooses(opened, source):
    run = opened(None, source).push()
    assert outcome(run) == ("failure", {})
    assert "Set gpu_runner to a runner's label, or to false" in run.log


def test_with_that_choice_a_fork_passes_with_a_warning(opened):
    run = opened(UNTIMED, FORK).push()
    assert outcome(run) == ("success", {"static": HOSTED})
    assert "::warning::Nothing was timed" in run.log


@pytest.mark.parametrize(
    ("base", "source", "expected"),
    [
        (GPU, FORK, ("failure", {"static": HOSTED})),
        (None, FORK, ("failure", {})),
        (GPU, OURS, ("success", BOTH)),
        (None, OURS, ("success", {"static": "mine"})),
    ],
    ids=["fork", "fork, no choice", "branch", "branch, no choice"],
)
def test_only_a_branch_that_makes_the_first_choice_is_judged_by_its_own(opened, base, source, expected):
    pull = opened(base, source)
    pull.project.write(FILE, f'{UNTIMED}static_runner = "mine"\n')
    assert outcome(pull.push()) == expected


def test_a_fork_reaches_a_static_runner_of_ours_only_with_the_label(opened):
    pull = opened(f'{UNTIMED}static_runner = "builder"\n', FORK)
    assert outcome(pull.push()) == ("failure", {})
    assert outcome(pull.label("run-on-gpu")) == ("success", {"static": "builder"})


def test_a_repository_that_needs_a_toolkit_builds_only_on_its_gpu_runner(tmp_path):
    project = Project.empty(tmp_path / "ours")
    set_up(project, needs_toolkit=True)
    project.edit(FILE, '# gpu_runner = "gpu"', GPU)
    assert outcome(Pull(project, tmp_path / "hub", None).pretend().push()) == ("success", {"gpu": "h100"})


def test_a_run_that_compares_nothing_at_all_fails(opened):
    run = opened(UNTIMED).pretend(static=2, selected=0).push()
    assert run.results["verdict"] == "failure"
    assert "Nothing was compared" in run.log


def test_when_the_first_static_series_is_added_the_gpu_decides(toy, tmp_path):
    toy.edit("benchmarks/toy.py", "exact=True", "exact=True, needs_gpu=False")
    toy.write("benchmarks/toy.py", (toy.path / "benchmarks/toy.py").read_text() + "del Toy, track_raw\n")
    toy.set_values(count=None)
    set_up(toy)
    pull = Pull(toy, tmp_path / "hub")
    toy.set_values(count=1)
    # The static gate is the real one.
    pull.hub.program("asv-cuda", f'[ "$1" = gate ] && [ "$4" != --static-only ] || exec "{REAL}" "$@"')
    run = pull.push()
    assert outcome(run) == ("success", BOTH), run.log
    assert "no static series in common" in run.log


def test_the_environment_is_the_one_that_the_base_branch_names(opened):
    pull = opened(f"""{GPU}container = "ours:1"\nsetup = '''\ncd /\nexport A="1\n2"\nunset B\nexit'''""")
    pull.hub.runners["h100"] = {"B": "the runner's"}
    pull.hub.program("asv-cuda", 'echo "<$A $B $(ls -A)>"')
    pull.project.write(FILE, f'{GPU}container = "theirs"\nsetup = "export A=3"')
    run = pull.push()
    assert run.log.count("<1\n2  .git\n.github>") == 2
    assert run.containers == {
        "static": {"image": "ours:1"},
        "gpu": {"image": "ours:1", "options": "--gpus all"},
    }


def test_a_set_up_that_fails_is_no_pass(opened):
    run = opened(f'{GPU}setup = "false; true"').push()
    assert (run.results["static"], run.results["gpu"], run.results["verdict"]) == ("failure",) * 3


def test_a_change_to_listed_paths_waits_for_no_gpu_and_says_why_it_passed(opened):
    pull = opened(f'{GPU}skip_paths = ["docs"]', FORK)
    pull.hub.runners["h100"] = None
    pull.project.write("docs/guide.txt", "More")
    pushed = pull.push()
    for run in (pushed, pull.enqueue()):
        assert outcome(run) == ("success", {})
        assert "::notice::Nothing was measured, since every changed file is in skip_paths" in run.log
    assert "Nothing was measured" in pull.comment_on(pushed)
    assert outcome(pull.label("bug")) == ("success", {})


LISTED = '["docs/", "**/*.md", "**/*.json", "**/*.toml", "**/*.yml"]'


@pytest.mark.parametrize(
    ("listed", "change", "is_measured"),
    [
        (LISTED, "git mv docs/a.txt 'docs/é b.txt'; git rm README.md; touch src/notes.md", False),
        ("[]", "echo >> README.md", True),
        ('["*.md"]', "touch src/notes.md", True),
        (LISTED, "echo >> src/a.cu; git commit -am Code; echo >> README.md", True),
        (LISTED, "git mv src/a.cu docs/a.cu", True),
        (LISTED, "git mv docs/a.txt src/b.cu", True),
        (LISTED, "git rm src/a.cu", True),
        (LISTED, "chmod +x src/a.cu", True),
        (LISTED, "mkdir lib; git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib", True),
        (LISTED, "touch src/asv.conf.json", True),
        (LISTED, "touch .github/other.yml", True),
        ("[]", f"sed -i 's/\\[]/[\"**\"]/' {FILE}; echo >> src/a.cu", True),
    ],
)
def test_which_changes_are_measured(tmp_path, listed, change, is_measured):
    project = Project.empty(tmp_path)
    project.write(FILE, f"{GPU}skip_paths = {listed}")
    for name in ("README.md", "docs/a.txt", "src/a.cu"):
        project.write(name, f"The text of {name}")
    # What the base branch has gained meanwhile is not the pull request's change.
    script = f"""commit() {{ git add --all; git commit --message Change; }}
        commit; git branch pr; touch src/new.cu; commit; git update-ref refs/remotes/origin/main main
        git switch pr; {change}; commit"""
    expect(projects.run(["bash", "-ec", script], tmp_path), 0)
    event = {"merge_group": {"base_ref": "refs/heads/main", "base_sha": "main", "head_sha": "pr"}}
    outputs = jobs.plan(tmp_path, event)
    assert (outputs.get("gpu-runner"), "unaffected" in outputs) == (
        ("h100", False) if is_measured else (None, True)
    )
