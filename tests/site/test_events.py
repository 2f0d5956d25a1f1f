"""From a folder of made-up results to the events and the top of the overview."""

import json
import math
import re
import shlex
import shutil

import pytest

import made_up
from asv_cuda import git
from asv_cuda.errors import Problem
from asv_cuda.judge.changes import Kind
from asv_cuda.site import accepting, cards, commands, loading, summary, wording
from asv_cuda.site.history import Commit
from asv_cuda.site.report import Report
from made_up import Folder, benchmark
from projects import Project

SUITE = (
    benchmark("a", {"n": ["x", "y[1]"]}),
    benchmark("b"),
    benchmark("peer", control=True),
    benchmark("count", unit="registers", exact=True, limit=0),
)
THROTTLED = [{"clock_hz": 1, "clock_faults": [], "throttling": ["thermal slowdown"], "other_processes": 0}]
MISAUDITED = [{"clock_hz": 1, "clock_faults": ["it runs backwards"], "throttling": [], "other_processes": 0}]


class Site:
    def __init__(self, path, messages=None):
        self.project, self.results = Project.empty(path), Folder(path / "results", *SUITE)
        self.commits = made_up.commits(
            self.project, [(messages or {}).get(each, "Change") for each in range(30)]
        )

    def measure(
        self, places=range(30), a=lambda place: 1.0, b=lambda place: 1.0, peer=lambda place: 1.0, **machine
    ):
        """Each series is a function of the commit's place."""
        for place in places:
            values = {"a": [a(place)] * 2, "b": [b(place)], "peer": [peer(place)]}
            self.results.add(self.commits[place], values, **machine)
        return self

    def read(self):
        log = enumerate(git.first_parents(self.project.path, "main"))
        commits = {
            commit: Commit(commit, subject, 1000 * date, place, place)
            for place, (commit, date, subject) in log
        }
        self.history = loading.load(self.results.path, {"main": commits})
        cases = [case for series in self.history.suite.values() for case in series.cases]
        accepted = accepting.load(self.project.path, ["main"], self.project.path, cases)
        report = Report.of(self.history, made_up.rule, accepted)
        self.events, self.warnings = report.events, report.warnings
        self.notices = summary.notices(report, wording.Names(self.history.lines))
        self.top = " ".join(each.text for each in self.notices)
        return self

    @property
    def open(self):
        return [(each.kind, each.good.depth, each.bad.depth) for each in self.events if each.is_open]

    def at(self, place):
        return self.commits[place][:8]


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def step(*places, size=1.1):
    return lambda place: size ** sum(place >= each for each in places)


def test_a_quiet_history_is_green_and_no_other_is(site):
    assert "no results yet" in site.read().top
    assert "nothing to compare" in site.measure([29]).read().top
    assert [(each.tone, each.text) for each in site.measure().read().notices] == [
        ("good", "Nothing needs action."),
        ("plain", "G1 is up to date with main."),
    ]
    site.measure(a=lambda place: 1 + 0.1 * math.sin(place**2), b=lambda place: 1 + 0.1 * math.cos(place**2))
    assert "most cases have no verdict" in site.read().top


def test_one_commit_is_one_event_over_cases_machines_and_directions(site):
    site.measure(range(0, 30, 3), a=step(13), b=step(13, size=0.5))
    site.measure(range(1, 30, 3), a=step(13, 28), gpu="G2").read()
    assert site.open == [(Kind.STEP, 25, 28), (Kind.STEP, 12, 13)]
    rises = site.events[-1].open
    assert sorted((each.line.machine["gpu"], each.case.index) for each in rises) == [
        ("G1", 0),
        ("G1", 1),
        ("G2", 0),
        ("G2", 1),
    ]
    assert [each.case.name for event in site.events for each in event.changes if not each.is_worse] == ["b"]
    assert cards.sureness(site.events[0]).startswith("Not confirmed yet")
    assert f"2 events. The newest is in the 3 commits up to {site.at(28)}" in site.top


def test_the_command_narrows_the_range_for_just_that_case(site):
    for place in range(0, 30, 5):
        site.results.add(site.commits[place], {"a": [1.0, step(13)(place)]})
    (event,) = site.read().events
    *_, commits, pattern = shlex.split(commands.next_steps(event)[0].text)
    assert site.project.git("rev-list", "--reverse", commits).split() == site.commits[10:16]
    assert [bool(re.search(pattern, str(case))) for case in site.history.suite["a"].cases] == [False, True]


def test_narrowing_one_case_keeps_the_event_whole(site):
    site.measure(range(0, 30, 5), a=step(13), b=step(13))
    for place in (12, 13):
        site.results.add(site.commits[place], {"b": [step(13)(place)]})
    (event,) = site.read().events
    assert sorted((each.case.name, each.suspects[1].depth) for each in event.open) == [
        ("a", 15),
        ("a", 15),
        ("b", 13),
    ]
    assert site.open == [(Kind.STEP, 12, 13)]
    assert (
        site.project.git("rev-list", "--reverse", shlex.split(commands.next_steps(event)[1].text)[-1]).split()
        == site.commits[12:14]
    )


def test_machine_code_is_from_the_nearest_commits_that_have_it_with_the_cases_own_kernel_first(site):
    code = benchmark("code", {"kernel": ["other", "x_wide", "same"]}, exact=True, limit=None, needs_gpu=False)
    site.results = Folder(site.results.path, *SUITE, code)
    site.measure(a=step(13))
    for place in (0, 10, 15):
        site.results.add(site.commits[place], {"code": [place, 2 * place, 7]}, gpu="G2")
    found = cards.machine_code(site.read().events[0], site.history)
    assert (found.good.depth, found.bad.depth) == (10, 15)
    assert [(each.case.params, each.after) for each in found.changed] == [
        (("'x_wide'",), 30),
        (("'other'",), 15),
    ]


def test_an_improvement_at_one_commit_does_not_pin_a_slowdown_on_it(site):
    site.measure(b=step(15, size=0.5)).measure(range(0, 30, 5), a=step(12), gpu="G2")
    assert site.read().open == [(Kind.STEP, 10, 15)]


def test_the_line_that_the_page_offers_accepts_the_event_and_no_other(site):
    site.measure(a=step(10, 20), b=step(10)).read()
    site.project.write("accepted-slowdowns.txt", commands.acceptance(site.events[1]).replace("REASON", "why"))
    assert site.read().open == [(Kind.STEP, 19, 20)]
    assert {each.accepted for each in site.events[1].changes} == {"why"}
    assert not site.warnings


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("a at 0000000", "is no one commit of main"),
        ("c at {10}", "no case matches"),
        ("a at {11}", "did not get worse at"),
    ],
)
def test_a_line_that_accepts_nothing_is_reported(site, line, warning):
    site.project.write("accepted-slowdowns.txt", line.format(*site.commits) + " -- why")
    assert site.measure(a=step(10)).read().open
    assert [warning in each for each in site.warnings] == [True]


def test_a_trailer_accepts_its_own_commit_the_one_it_names_or_from_an_empty_commit_the_last(tmp_path):
    site = Site(
        tmp_path, {20: "Trade\n\nAccept-Slowdown: * -- own", 25: "More\n\nAccept-Slowdown: b -- unclear"}
    )
    site.measure(a=step(5, 10, 20), b=step(15)).read()
    assert [bad for _, _, bad in site.open] == [15, 10, 5]
    assert f'"at {site.at(15)}"' in site.events[1].open[0].hint
    site.project.write("another", "change")
    site.project.commit(f"Later\n\nAccept-Slowdown: a at {site.at(5)} -- named")
    site.project.commit("Empty\n\nAccept-Slowdown: b -- last")
    assert [each.changes[0].accepted for each in site.read().events] == ["own", "last", None, "named"]


def test_a_later_trailer_that_cannot_be_used_is_reported(site):
    site.project.commit("Later\n\nAccept-Slowdown: a at 0000000 -- why\nAccept-Slowdown: a")
    assert site.measure(a=step(10)).read().open
    assert ["Its form is" in each for each in site.warnings] == [True, True]


def test_the_loss_of_a_case_can_be_accepted(site):
    site.measure(b=lambda place: 1.0 if place < 20 else math.nan)
    site.project.write("accepted-slowdowns.txt", f"b at {site.at(19)} -- too early")
    assert site.read().notices[0].tone == "warn"
    site.project.write("accepted-slowdowns.txt", f"b at {site.at(29)} -- dropped")
    assert site.read().notices[0].tone == "good"


def test_a_trailer_or_a_hash_from_a_merged_branch_counts_at_its_merge(site):
    project = site.project.branch()
    project.commit("Empty\n\nAccept-Slowdown: a -- merged")
    project.write("another", "change")
    culprit = project.commit()
    project.git("switch", "main")
    project.git("merge", "--no-ff", "--no-edit", "pr-branch")
    site.commits.append(project.git("rev-parse", "HEAD"))
    project.write("accepted-slowdowns.txt", f"b at {culprit} -- named")
    site.measure(range(31), a=step(10, 30), b=step(30)).read()
    assert site.open == [(Kind.STEP, 9, 10)]
    assert {each.accepted for each in site.events[0].changes} == {"merged", "named"}


def test_accepted_creep_does_not_excuse_more(site):
    site.measure(range(18), b=lambda place: 1.004**place).read()
    site.project.write("accepted-slowdowns.txt", commands.acceptance(site.events[0]).replace("REASON", "why"))
    assert not site.read().open
    ((kind, good, _),) = site.measure(b=lambda place: 1.004**place).read().open
    assert (kind, good >= 14) == (Kind.CREEP, True)


def test_a_fix_that_only_a_later_driver_or_another_machine_saw_ends_the_event(site):
    site.measure(range(15), a=step(5), b=step(5), driver="570")
    site.measure(range(15, 30), a=lambda place: 1.2 / step(22)(place), b=step(0))
    assert [str(each.case) for each in site.read().events[-1].open] == ["b"]
    assert "behind" not in site.top
    assert not site.measure(range(15, 30)).read().open  # The fix came with the driver.
    site.measure(range(15, 30), b=step(0)).measure(b=lambda place: step(5)(place % 25), gpu="G2")
    shutil.rmtree(site.results.path / "g1_cpu_r580")
    assert [str(own.case) for own in site.read().events[-1].changes if own.undone] == ["b", "b"]


@pytest.mark.parametrize("last_card", ["first", "third"])
def test_a_slowdown_that_is_undone_where_the_card_changes_is_no_improvement(site, last_card):
    for places, card in ((range(8), "first"), (range(8, 20), "second"), (range(20, 30), last_card)):
        site.measure(places, b=lambda place: 1.1 if 13 <= place < 20 else 1, node=card)
    assert not site.read().open
    assert [row.lead.undone.depth for row in cards.rows(site.events[-1], "undone")] == [20]
    assert not any(cards.rows(event, "better") for event in site.events)


def test_what_is_left_of_a_slowdown_and_of_an_improvement(site):
    site.measure(
        a=lambda place: 0.5 if 5 <= place < 25 else 1, b=lambda place: [1, 1.4, 1.03][place // 10]
    ).read()
    lost, slower = (
        row.lead for row in [*cards.rows(site.events[-1], "better")[:1], *cards.rows(site.events[-2], "open")]
    )
    assert (lost.undone.depth, slower.size, slower.first_size) == pytest.approx((25, 0.03, 0.4))
    assert "part of it has lasted" in cards.sureness(site.events[-2])
    # On another card, so little may be that card's own.
    site.measure(range(20, 30), a=lambda _: 0.5, b=lambda _: 1.03, node="two").read()
    assert (site.open, "may be that card's own" in cards.sureness(site.events[-2])) == (
        [(Kind.NODE, 9, 10)],
        True,
    )


def test_the_offered_lines_cover_just_the_slower_cases(site):
    grid = benchmark("grid", {"op": ["min", "max"], "type": ["F32", "F64", "I8"]})
    site.results = Folder(site.results.path, *SUITE, grid)
    for place, commit in enumerate(site.commits[:8]):
        slow = step(4)(place)
        site.results.add(
            commit, {"a": [slow] * 2, "b": [1], "count": [3 + (place > 3)], "grid": [slow] * 4 + [1] * 2}
        )
    lines = commands.acceptance(site.read().events[0]).replace("REASON", "why")
    named = sorted(line.split(" at ")[0] for line in lines.splitlines())
    assert named == ["a", "count", "grid(*, F32)", "grid(min, *)"]
    assert "7 cases got worse" in site.top
    site.project.write("accepted-slowdowns.txt", f"{lines}\nb at {site.at(2)} -- nothing there")
    assert (site.read().open, site.notices[0].tone) == ([], "plain")
    assert "Line 5 of accepted-slowdowns.txt accepts nothing" in site.top


def test_a_range_is_dated_by_all_its_commits(site):
    site.measure([*range(10), *range(27, 30)], b=step(15))
    assert "from 2026-01-01 to 2026-01-02." in site.read().top


def test_after_a_gap_another_card_blames_no_commit_but_a_count_does(site):
    for place in [*range(8), *range(22, 30)]:
        late = {"a": [1.0, 2.0]} if place > 24 else {}
        values = {"b": [step(15)(place)], "count": [3 + (place > 15)], **late}
        site.results.add(site.commits[place], values, node=str(place > 15))
    assert site.read().open == [(Kind.STEP, 7, 22), (Kind.NODE, 7, 22)]
    assert [[str(each.case) for each in event.changes] for event in site.events] == [["count"], ["b"]]


def test_a_control_that_moved_too_leaves_it_open_whose_doing_it_was(site):
    assert site.measure(a=step(10), b=step(10, size=2), peer=step(10)).read().open == [
        (Kind.STEP, 9, 10),
        (Kind.NODE, 9, 10),
    ]
    assert "a control moved" in cards.sureness(site.events[1])


@pytest.mark.parametrize(
    ("newest", "tone", "said"),
    [
        ({"a": lambda _: None}, "bad", "2 cases failed on G1."),
        ({"b": lambda _: math.nan}, "warn", "1 case that had a value on G1 got none"),
        ({"a": lambda _: 2.0, "processes": THROTTLED}, "warn", "cannot be trusted. The GPU was throttled"),
        ({"processes": MISAUDITED}, "warn", "failed the audit in 1 of 1 processes: it runs backwards"),
    ],
)
def test_trouble_at_the_newest_commit_is_at_the_top_until_it_is_over(site, newest, tone, said):
    site.measure(range(28)).measure([28], **newest).read()
    assert (site.notices[0].tone, said in site.top, site.open) == (tone, True, [])
    assert site.measure([29]).read().notices[0].tone == "good"


def test_each_machine_says_how_far_behind_it_is(site):
    site.measure(range(5)).read()
    assert site.top == "Nothing needs action in the commits that were measured. G1 is 25 commits behind main."
    site.measure(range(28), gpu="G2").read()
    assert [each.tone for each in site.notices] == ["good", "plain", "warn"]
    assert "G2 is 2 commits behind main. G1 is 25 commits behind main." in site.top


def test_a_takeover_is_calm_but_names_the_commits_that_nothing_compares(site):
    site.measure(range(8)).measure(range(20, 30), a=step(12), gpu="G2", at=2000).read()
    assert {each.tone for each in site.notices} == {"plain"}
    assert f"A slowdown in the 13 commits up to {site.at(20)} would not show" in site.top
    commits = re.search("asv run '(.*)' on G2", site.top)[1]
    assert site.project.git("rev-list", commits) == site.commits[7]
    site.measure([6, 7], gpu="G2", at=2000).read()
    assert (site.open, "would not show" in site.top) == ([(Kind.STEP, 7, 20)], False)
    assert (site.notices[-1].tone, "another machine took over" in site.top) == ("plain", True)
    site.measure([0, 29], gpu="G3").read()  # It ran beside G1, so G1 may just have broken down.
    assert site.notices[-1].tone == "warn"


def test_a_case_that_a_new_driver_never_runs_is_lost(site):
    site.measure(range(3), driver="570").measure(range(2, 5), b=lambda _: math.nan).read()
    assert (site.notices[0].tone, "1 case that had a value" in site.top) == ("warn", True)


def test_a_machine_with_no_gpu_does_not_take_over_a_gpus_failure(site):
    site.measure(range(3), b=lambda _: None)
    path = site.results.add(site.commits[29], {"count": [1]}, gpu="none")
    path.write_text(path.read_text().replace("none_cpu_r580", "no-gpu"))
    assert "1 case failed on G1" in site.read().top


def test_one_sample_of_a_control_excuses_nothing_but_two_do(site):
    site.measure(range(10, 21), a=step(20), peer=step(20), samples=1)
    assert site.read().open == [(Kind.STEP, 19, 20)]
    site.measure([21], a=step(20), peer=step(20), samples=1)
    assert site.read().open == [(Kind.NODE, 19, 20)]


def test_files_and_folders_may_have_any_name_and_a_commit_may_be_there_twice(site):
    site.measure(range(3))
    (folder := site.results.path / "g1_cpu_r580").rename(renamed := site.results.path / "my machine (G1)")
    for number, path in enumerate(renamed.glob("*-cuda-*.json")):
        path.rename(renamed / f"{number}.json")
    site.results.add(site.commits[1], {"a": [5.0, math.nan]}, at=2000)
    site.results.add(site.commits[2], {"a": [7.0, 7.0]}, at=500)
    (folder / "machine.json").unlink()
    (site.results.path / "notes.json").write_text("[]")
    (renamed / "old.json").write_text('{"version": 1}')
    (line,) = site.read().history.lines
    assert line.series["a"].values.tolist() == [[1, 1], [5, 1], [1, 1]]
    assert ("notes.json" in site.top, "asv update" in site.top) == (True, True)
    (renamed / "0.json").write_text((renamed / "0.json").read_text()[:-9])
    with pytest.raises(Problem, match=r"0\.json is corrupt"):
        site.read()


def test_a_machine_whose_system_changed_has_a_line_for_each(site):
    path = site.results.add(site.commits[0], {"b": [1.0]})
    content = json.loads(path.read_text())
    content["params"]["cpu"], content["results"]["b"][0] = "another", [2.0]
    shutil.copy(path, path.with_name("first.json"))
    path.write_text(json.dumps(content))
    found = {line.params["cpu"]: line.series["b"].values.item() for line in site.read().history.lines}
    assert found == {"CPU": 1, "another": 2}
