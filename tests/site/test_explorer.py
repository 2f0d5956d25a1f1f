"""The explorer in Chromium, on one published history of made-up values."""

import contextlib
import itertools
import json
import math
import re
import shutil
from types import SimpleNamespace
from urllib.parse import unquote, urlencode

import numpy as np
import pytest

import made_up
import needs
from asv_cuda.judge import stored
from asv_cuda.site import wording
from asv_cuda.store import provenance
from made_up import Folder, benchmark
from projects import Project

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.xdist_group("browser")]

with contextlib.suppress(ImportError):  # These tests then skip.
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)  # The default of 5 s would make these timed tests.

MARKUP = "<img src=x onerror=alert(1)>&#%+"
COMMITS, WIDE = 40, 1100
# What happens at which commit on G1.
UNMEASURED, EMPTY, ACCEPTED, DOUBLED, SPILLED = 5, 6, 10, 20, 28
BROKEN, OTHER_NODE, CONTROL_MOVED, PARTIAL = 30, 33, 35, 37
PEER, ONE_SAMPLE, LEFT_OUT, SLOW_NODE = 13, 16, 23, 26
DOUBLES, STEADY, FAILS = (f"mine.track_time({each!r})" for each in ("doubles", "steady", "fails"))
PANELS = f"HEADLINES, panels, UNITS = {{}}, lambda latest: (), {{'x peer-1': {MARKUP!r}}}"
SUITE = (
    benchmark("mine.track_time", {"kind": ["doubles", "halves", "steady", "fails", "goes", MARKUP]}),
    benchmark("mine.track_rate", unit="GB/s"),
    benchmark("mine.track_spills", unit="spills", exact=True, limit=0),
    benchmark("mine.track_control", control=True),
    benchmark("mine.track_peer", unit="x peer-1", control=True, limit=None),
    benchmark("wide.track_place", {"n": list(range(WIDE))}, unit="places", exact=True, limit=None),
    benchmark("mine.track_revised", version="2"),
    benchmark("run.app.track_elapsed", limit=0.05, is_read=True),
    benchmark("run.app.track_total", is_read=True),
    benchmark("run.app.track_tests", unit="tests", exact=True, limit=None, is_read=True),
    benchmark(
        "run.app.track_section_total", {"section": ["a", "b"]}, limit=None, is_optional=True, is_read=True
    ),
    benchmark("run.bench.track_bytes_per_second", unit="bytes/s", higher_is_better=True, is_read=True),
)
# What happens at which commit on G2, which measures every third, and alone has the last six series.
REVISED, SLOW_HOST, NEW_TEST, REPLACED_TEST, LESS_RATE = 6, 12, 18, 24, 27


def values_at(number, scale=1):
    is_late, is_moved = number >= DOUBLED, number == CONTROL_MOVED
    times = [2 if is_late else 1, 1 if is_late else 2, 4 if is_moved or number == SLOW_NODE else 3, 5, 6, 7]
    times = [scale * each * 1e-6 for each in times]
    if number == BROKEN:
        times[3:5] = None, math.nan
    if number == LEFT_OUT:
        times[4] = math.nan
    return {
        "mine.track_time": times,
        "mine.track_rate": [50.0 if is_late else 100.0],
        "mine.track_spills": [3 * (number >= ACCEPTED) + (number == SPILLED)],
        "mine.track_control": [2.0 if is_moved or number == ONE_SAMPLE else 1.0],
        "mine.track_peer": [1.0 if number == PEER else math.nan],
        "wide.track_place": [2**40 + 100 * place + number for place in range(WIDE)],
    }


def more_values_at(number):
    tests = 2 if number >= NEW_TEST else 1
    return {
        "mine.track_revised": [5.0 if number >= REVISED else 1.0],
        "run.app.track_elapsed": [tests * (1.4 if number >= SLOW_HOST else 1.0)],
        "run.app.track_total": [tests * (0.6 if number >= REPLACED_TEST else 0.5)],
        "run.app.track_section_total": [math.nan, 0.3] if number >= REPLACED_TEST else [0.1, math.nan],
        "run.app.track_tests": [tests],
        "run.bench.track_bytes_per_second": [1e9 if number >= LESS_RATE else 2e9],
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The published project, served under a path, with a browser."""
    project = Project.create(tmp_path_factory.mktemp("explorer"))
    project.configure(project=MARKUP)
    messages = [f"Commit {number}" for number in range(COMMITS)]
    messages[DOUBLED] = MARKUP
    messages[ACCEPTED] += "\n\nAccept-Slowdown: mine.track_spills -- It is worth it"
    commits = made_up.commits(project, messages)
    project.git("tag", "v1", commits[1])
    results = Folder(project.path / "results", *SUITE)
    for number, commit in enumerate(commits):
        values = {} if number == EMPTY else values_at(number)
        if number in (PARTIAL, PARTIAL + 1):
            del values["mine.track_rate"]
        if number != UNMEASURED:
            skipped = {"it is gone": {"mine.track_time": [4]}} if number == BROKEN else {}
            skipped["it is measured once"] = {"mine.track_peer": [0] * (number != PEER)}
            node = {OTHER_NODE: "two", SLOW_NODE: "three"}.get(number, "one")
            samples = 1 if number == ONE_SAMPLE else 3
            path = results.add(commit, values, node=node, samples=samples, skipped=skipped)
            if number in (LEFT_OUT - 1, LEFT_OUT):
                path.with_suffix(provenance.SUFFIX).unlink()
        if number % 3 == 0 and number < BROKEN:
            revised = benchmark("mine.track_revised", version="2" if number >= REVISED else "1")
            results.benchmarks[revised["name"]] = revised
            results.add(commit, values_at(number, 1.5) | more_values_at(number), gpu="G2")
    project.write("benchmarks/_site/panels.py", PANELS)
    project.asv("publish")
    (project.path / "index.html").touch()
    with project.running("serve", ".", "--port", "0") as server, sync_playwright() as playwright:
        yield SimpleNamespace(
            folder=project.path / "html",
            url=f"{server.stdout.readline().strip()}html/",
            commits=commits,
            browser=playwright.chromium.launch(executable_path=needs.chromium()),
        )


@contextlib.contextmanager
def visiting(site, root=None, **options):
    """Yields a page. The test fails on an error, a failed or outside request, or markup that is run."""
    with site.browser.new_context(**options) as context:
        page, faults = context.new_page(), []
        page.root = root or site.url
        page.on("request", lambda each: each.url.startswith(page.root) or faults.append(each.url))
        page.on("console", lambda each: each.type == "error" and faults.append((each.text, each.location)))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda each: faults.append(each))
        yield page
        assert not faults


@pytest.fixture(scope="module")
def page(site):
    """One for most tests, since a new one takes longer than they do."""
    with visiting(site) as page:
        yield page


def show(page, **fields):
    address = f"{page.root}explore.html#{urlencode(fields, doseq=True)}"
    if page.url != address and page.url.startswith(f"{page.root}explore.html"):
        page.locator("#view").evaluate("view => view.ariaBusy = 'true'")
    page.goto(address)
    page.wait_for_selector("#view[aria-busy=false]")


def machine(page, gpu):
    if not page.url.startswith(f"{page.root}explore.html"):
        show(page)
    return page.evaluate("gpu => Catalog.lines.find(line => line.label === gpu).id", gpu)


def compare(page, site, base, head, gpu="G1"):
    show(page, view="commits", machine=machine(page, gpu), base=site.commits[base], head=site.commits[head])


def groups(page):
    """The cells of the open tables' rows, by the table's title."""
    return page.locator("#tables").evaluate(
        """tables => Object.fromEntries([...tables.querySelectorAll("details[open]")].map(each => [
            each.querySelector("summary b").textContent,
            [...each.querySelectorAll("tbody tr")].map(
                row => [...row.querySelectorAll("th > a, td")].map(cell => cell.textContent))]))"""
    )


def place_of(page, depth):
    """Where that commit is on the page's first chart."""
    page.locator(".plot").first.scroll_into_view_if_needed()
    return page.locator(".plot").first.evaluate(
        """({plot}, depth) => {
            const {left, top} = plot.over.getBoundingClientRect();
            return [left + plot.valToPos(depth, "x"), top + 50];
        }""",
        depth,
    )


def drawn(page):
    return page.locator(".plot").first.evaluate(
        "({plot}) => ({data: plot.data, least: plot.scales.y.min, most: plot.scales.y.max})"
    )


def test_search_finds_cases_and_overlays_them_and_back_undoes_each_step(page):
    show(page)
    page.get_by_label("Search the cases").fill("TIME kind=ste")
    expect(page.locator("#results a")).to_have_text(["mine.track_time(steady)"])
    page.keyboard.press("Enter")
    expect(page.locator(".readout b")).to_have_text(["3 µs", "not measured"])
    page.keyboard.press("/")
    page.keyboard.type("halves")
    page.get_by_label("Overlay mine.track_time(halves)").check()
    expect(page.locator(".readout .name")).to_have_text(
        ["steady on G1", "steady on G2", "halves on G1", "halves on G2"]
    )
    styles = page.locator(".readout svg").evaluate_all(
        "all => all.map(({style}) => [style.stroke, style.strokeDasharray])"
    )
    colours, dashes = ([own.index(style) for style in own] for own in zip(*styles, strict=True))
    assert colours == [0, 0, 2, 2] and dashes == [0, 1, 0, 1]
    page.get_by_label("G2", exact=True).uncheck()
    expect(page.locator(".readout b")).to_have_text(["3 µs", "1 µs"])
    for rows in (4, 2, 0):
        page.go_back()
        expect(page.locator(".readout b")).to_have_count(rows)
    expect(page.get_by_label("Search the cases")).to_have_value("TIME kind=ste")


@pytest.mark.parametrize("scale", ["", "log", "relative"])
def test_the_axis_holds_every_value_with_its_spread(page, scale):
    show(page, case=[DOUBLES, STEADY], scale=scale)
    chart = drawn(page)
    numbers = [each for column in chart["data"][1:] for each in column if each is not None]
    assert chart["least"] < min(numbers) and max(numbers) < chart["most"]
    newest = [column[-1] for column in chart["data"][1:4]]
    assert newest == pytest.approx([100, 99.8, 100.2] if scale == "relative" else [2e-6, 1.998e-6, 2.002e-6])


def test_units_have_their_own_charts_and_a_scale_never_drops_a_value(page):
    show(page, case=["mine.track_spills", "mine.track_rate"], scale="log")
    expect(page.locator("figcaption p")).to_contain_text(["scale is linear", "GB/s · higher is better"])
    assert drawn(page)["least"] < 0


def test_a_ratio_says_what_it_is_a_multiple_of(page):
    show(page, case="mine.track_peer")
    expect(page.locator("figcaption p")).to_contain_text(f"a multiple of {MARKUP} · lower is better")
    expect(page.locator(".readout b")).to_have_text(["1×"])


def test_a_point_is_read_by_mouse_and_keyboard_and_every_chart_and_the_address_keep_it(page, site):
    show(page, case=[FAILS, "mine.track_spills"], machine=machine(page, "G1"))
    readout = page.locator(".readout").first
    page.mouse.move(*place_of(page, 1))
    expect(readout).to_contain_text(f"{site.commits[1][:8]} 2026-01-01 · v1 · Commit 1")
    expect(readout).to_contain_text("5 µsmiddle half 4.995 µs to 5.005 µs")
    page.mouse.click(*place_of(page, BROKEN - 1))
    page.keyboard.press("ArrowRight")
    page.mouse.move(0, 0)
    kept = [f"{site.commits[BROKEN][:8]} 2026-01-02 · Commit {BROKEN}"] * 2
    expect(page.locator(".readout .commit")).to_have_text(kept)
    page.reload()
    expect(page.locator(".readout .commit")).to_have_text(kept)
    expect(page.get_by_role("slider").first).to_have_attribute(
        "aria-valuetext", f"failed at {site.commits[BROKEN][:8]}, 2026-01-02, Commit {BROKEN}"
    )


def test_a_change_of_card_is_marked_and_the_key_lists_only_what_is_drawn(page, site):
    def is_hollow(depth):
        """A diamond hides the point's own marker."""
        return page.locator(".plot").evaluate(
            """({plot}, depth) => {
                const value = plot.data[1][plot.data[0].indexOf(depth)];
                const place = [plot.valToPos(depth, "x", true), plot.valToPos(value, "y", true)];
                return plot.ctx.getImageData(...place, 1, 1).data.every(byte => byte === 255);
            }""",
            depth,
        )

    show(page, case=STEADY, machine=machine(page, "G1"), at=site.commits[OTHER_NODE])
    assert [is_hollow(OTHER_NODE + step) for step in (-1, 0, 1)] == [False, True, True]
    expect(page.locator(".readout")).to_contain_text("on another card")
    expect(page.locator(".key li")).to_contain_text(["middle half", "◇ first value from another card"])
    show(page, case=DOUBLES, machine=machine(page, "G2"))
    expect(page.locator(".key li")).to_have_text(["▒ middle half of the samples", "▼ open event"])


def test_zooming_by_mouse_and_keyboard(page, site):
    def expect_commits(first, last):
        page.wait_for_function(
            "ends => String([0, -1].map(at => document.querySelector('.plot').plot.data[0].at(at))) === ends",
            arg=f"{first},{last}",
        )

    show(page, case=DOUBLES, at=site.commits[19])
    start = page.url
    page.mouse.move(*place_of(page, 15.6))
    page.mouse.down()
    page.mouse.move(*place_of(page, 24.4), steps=3)
    page.mouse.up()
    expect_commits(16, 24)
    page.go_back()
    expect_commits(0, COMMITS - 1)
    assert page.url == start
    page.go_forward()
    expect_commits(16, 24)
    page.get_by_role("slider").focus()
    for key, ends in (("+", (17, 21)), ("[", (15, 19)), ("0", (0, COMMITS - 1))):
        page.keyboard.press(key)
        expect_commits(*ends)


def test_an_event_leads_to_the_overview_and_that_leads_back_to_its_commit(page, site):
    show(page, case=DOUBLES)
    expect(page.locator(".readout .commit")).to_contain_text(site.commits[DOUBLED][:8])
    event = page.locator(".events li")
    expect(event).to_contain_text(f"Event at {site.commits[DOUBLED][:8]} {MARKUP}G1: slower (+100.0%)")
    event.get_by_role("link").first.click()
    expect(page.locator(":target")).to_have_id(f"event-{site.commits[DOUBLED][:8]}")
    chart, comparison = (
        page.locator(f"a[href*='{field}']").first.evaluate("link => link.href")
        for field in ("doubles", "view=commits")
    )
    page.goto(chart)
    expect(page.locator(".readout")).to_contain_text(f"Event at {site.commits[DOUBLED][:8]}: slower")
    page.goto(comparison)
    expect(page.locator(".verdict.bad")).to_contain_text("An open event")


def test_a_case_that_doubled_is_not_hidden_by_one_that_halved(page, site):
    compare(page, site, DOUBLED - 1, DOUBLED)
    assert groups(page) == {
        "Slower": [
            ["mine.track_time(doubles)", "1 µs", "2 µs", "+100.0%"],
            ["mine.track_rate", "100 GB/s", "50 GB/s", "-50.0%"],
        ],
        "Faster": [["mine.track_time(halves)", "2 µs", "1 µs", "-50.0%"]],
    }


PASSED = "No gated case got worse."
ALL_BUT_ONE = "No slowdown was found in the 7 of 8 gated cases with a verdict."
OPEN = "An open event lies between these commits, at {0}."
ELSEWHERE = "An open event lies between these commits on another machine, in the 3 commits up to {1}."


@pytest.mark.parametrize(
    ("base", "head", "tone", "said", "detail", "tables"),
    [
        (1, 2, "good", PASSED, "", {}),
        (PEER, PEER + 1, "good", PASSED, "", {}),
        (ONE_SAMPLE - 1, ONE_SAMPLE, "good", PASSED, "", {}),
        (2, ACCEPTED, "good", "Only accepted cases got worse.", "", {"More, and accepted": 1}),
        (SPILLED, SPILLED + 1, "good", PASSED, "", {"Fewer": 1}),
        (36, PARTIAL, "plain", ALL_BUT_ONE, "1 case: not run at the head", {}),
        (PARTIAL, PARTIAL + 1, "plain", ALL_BUT_ONE, "1 case: no value at either commit", {}),
        (PARTIAL, 39, "plain", ALL_BUT_ONE, "1 case: not run at the base", {}),
        (
            32,
            OTHER_NODE,
            "plain",
            "No time could be compared. No gated count got worse.",
            "7 cases: measured",
            {},
        ),
        (25, SLOW_NODE, "warn", "1 case may be past the limit.", "6 cases", {"Slower, but not surely": 1}),
        (22, LEFT_OUT, "warn", "1 case may have stopped running.", "", {"Perhaps no longer runs": 1}),
        (
            *(
                34,
                CONTROL_MOVED,
                "warn",
                "1 case got slower, but the machine changed too.",
                "1 control moved",
            ),
            {"Slower, but not blamed": 1, "Controls that moved": 1},
        ),
        (
            *(OTHER_NODE, 18, "warn", f"{OPEN} The head is the older commit. 1 case may be past the limit."),
            *("6 cases", {"Slower, but not surely": 1}),
        ),
        (18, OTHER_NODE, "bad", f"{OPEN} 2 cases got slower.", "5 cases: measured", {"Slower": 2}),
        (24, 27, "warn", ELSEWHERE, "", {}),
        (27, SPILLED, "bad", "1 case has more spills.", "", {"More": 1}),
        (18, SPILLED, "bad", f"{OPEN} 3 cases got worse.", "", {"Worse": 3, "Faster": 1}),
        (29, BROKEN, "bad", "1 case failed. 1 case stopped running.", "", {"Failed": 1, "No longer runs": 1}),
    ],
)
def test_a_comparison_alarms_only_for_what_needs_action_and_passes_only_what_it_compared(
    page, site, base, head, tone, said, detail, tables
):
    compare(page, site, base, head)
    shown = page.evaluate(
        """() => [".verdict", ".details", "#open-events"].map(name => document.querySelector(name))
            .map(found => found && [found.className, found.textContent])"""
    )
    (classes, headline), (_, details), events = shown
    assert (classes, headline) == (
        f"verdict {tone}",
        said.format(*(site.commits[at][:8] for at in (DOUBLED, head))),
    )
    assert detail in details and ("No verdict for" in details) == ("case" in detail)
    cause = "doubles): slower (+100.0%)" if OPEN in said else "per_second on G2: slower (-50.0%)"
    assert cause in events[1] if "open event" in said else events is None
    assert {title: len(rows) for title, rows in groups(page).items()} == tables


@pytest.mark.parametrize(
    ("head", "detail"),
    [
        (REVISED - 3, "1 case: both commits have only an older version"),
        (REVISED, "1 case: the base has only an older version"),
        (
            SLOW_HOST,
            "1 case: the value moves with the host's speed. The worst of them reads +40.0%: run.app",
        ),
        (NEW_TEST, "2 cases: tests came or went"),
        (REPLACED_TEST, "2 cases: tests came or went"),
    ],
)
def test_a_new_version_a_slow_host_or_a_new_test_is_neither_a_slowdown_nor_a_pass(page, site, head, detail):
    compare(page, site, head - 3, head, "G2")
    assert page.locator(".verdict").get_attribute("class") == "verdict plain"
    assert detail in page.locator(".details").text_content()


def test_a_recorded_slowdown_on_a_noisy_host_is_likely_in_both_pages_and_not_in_the_feed(site, tmp_path):
    """From an H200: a CuPy program, whose fifth commit reads 81 values on the host in each step."""
    elapsed = [0.5255, 0.5852, 0.4357, 0.4656, 0.6417, 0.6179, 0.5490, 0.5935]
    calls = {"waits": (123, 5064), "copies": (184, 5125), "kernel_launches": (22326, 22326)}
    calls |= {"graph_launches": (0, 0), "allocations": (93, 93)}
    project = Project.create(tmp_path)
    commits = made_up.commits(project, ["Change"] * len(elapsed))
    results = Folder(
        project.path / "results",
        benchmark("run.app.track_elapsed", limit=0.05, is_read=True),
        benchmark("run.app.track_total", is_read=True),
        *(
            benchmark(f"run.app.track_{name}", unit=name, exact=True, limit=None, is_read=True)
            for name in calls
        ),
    )
    for place, commit in enumerate(commits):
        values = elapsed[place], 0.0316, *(counts[place >= 4] for counts in calls.values())
        results.add(commit, dict(zip(results.benchmarks, zip(values), strict=True)), samples=1)
    project.asv("publish")
    folder, slow = project.path / "html", commits[4][:8]
    assert "<entry>" not in (folder / "regressions.xml").read_text()
    with site.browser.new_page() as page:
        page.goto((folder / "index.html").as_uri())
        expect(page.locator("header .warn li").first).to_contain_text(f"1 case likely got slower at {slow}")
        expect(page.locator("#likely")).to_contain_text("123 → 5064")
        page.locator("#likely").get_by_role("link", name="Compare every case").click()
        expect(page.locator(".verdict.warn")).to_contain_text(
            f"A likely slowdown lies between these commits, at {slow}"
        )


def test_an_older_version_has_a_chart_of_its_own_and_a_lower_rate_is_slower(page, site):
    show(page, case="mine.track_revised")
    page.locator(".versions").get_by_role("link", name="mine.track_revised [version 1]").click()
    expect(page.locator("figcaption")).to_contain_text("[version 1]Older values")
    assert drawn(page)["data"][:2] == [[0, 3], [1, 1]]
    show(page, case=["mine.track_revised", "mine.track_revised [version 1]"])
    expect(page.locator(".plot")).to_have_count(2)
    compare(page, site, LESS_RATE - 3, LESS_RATE, "G2")
    assert groups(page) == {"Slower": [["run.bench.track_bytes_per_second", "2 GB/s", "1 GB/s", "-50.0%"]]}


def test_back_returns_to_the_row_with_its_group_open_and_tab_selects_the_command(page, site):
    compare(page, site, 32, OTHER_NODE)
    page.locator("#swap").focus()
    page.keyboard.press("Tab")
    ends = site.commits[32][:12], site.commits[OTHER_NODE][:12]
    assert page.evaluate("String(getSelection())").split() == ["asv-cuda", "gate", *ends]
    page.locator("#group-unjudged summary").click()
    row = page.locator("#group-unjudged tbody a").last
    row.scroll_into_view_if_needed()
    box = row.bounding_box()
    assert page.evaluate("scrollY") > 0
    row.click()
    page.wait_for_selector(".plot")
    page.go_back()
    expect(row).to_be_focused()
    assert row.bounding_box() == box


def test_only_measured_commits_are_offered(page, site):
    compare(page, site, 2, 3)
    offered = page.locator("#base option").evaluate_all("all => all.map(each => each.value)")
    assert offered[::-1] == [each for at, each in enumerate(site.commits) if at not in (UNMEASURED, EMPTY)]
    start = page.url
    page.get_by_label("Find a commit for: Base").press("Enter")
    assert page.url == start
    page.keyboard.type("v1")
    page.keyboard.press("Enter")
    expect(page.locator("#view")).to_contain_text("The head is 2 commits after the base")


def test_two_machines_are_compared_at_the_newest_commit_of_both(page, site):
    show(page, view="machines", search="kind=steady")
    expect(page.locator(".verdict")).to_contain_text("B is worse in 6 and better in 0")
    assert groups(page) == {"Slower on B": [["mine.track_time(steady)", "3 µs", "4.5 µs", "+50.0%"]]}
    assert page.url.count(site.commits[27][:12]) == 2
    page.get_by_label("Commit on B", exact=True).select_option(site.commits[0])
    expect(page.locator("#view")).to_contain_text("two different commits")


def test_the_first_pair_of_machines_is_of_two_models_and_the_tabs_keep_the_machine(page):
    first, second = machine(page, "G1"), machine(page, "G2")
    show(page, case=STEADY, machine=second)
    page.evaluate("Catalog.lines.unshift({...Catalog.lines.at(-1), id: 'twin', hardware: 'another host'})")
    try:
        for tab, fields in (("machines", f"other={first}"), ("commits", "view=commits")):
            page.locator(f"nav [data-view={tab}]").click()
            page.wait_for_selector(f"nav [data-view={tab}][aria-current]")
            assert f"machine={second}" in unquote(page.url) and fields in unquote(page.url)
    finally:
        page.evaluate("void Catalog.lines.shift()")


def test_every_value_is_exact_in_both_kinds_of_file(page):
    show(page)
    by_case, by_commit = page.evaluate(
        """async () => {
            const line = Catalog.lines.find(each => each.label === "G1");
            const wide = line.cases.filter(each => each.series.name.startsWith("wide"));
            const all = async (rows) => (await Promise.all(rows)).map(({value}) => [...value]);
            const ofCases = await all(wide.map(each => Data.ofCase(line, each)));
            const ofCommits = await all(line.measured.map(each => Data.ofCommit(line, each)));
            return [
                ofCases.map(row => row.filter(Number.isFinite)),
                ofCommits.map(row => wide.map(each => row[line.columns.get(each)])),
            ].map(each => JSON.stringify(each));
        }"""
    )
    wanted = [values_at(at)["wide.track_place"] for at in range(COMMITS) if at not in (UNMEASURED, EMPTY)]
    assert json.loads(by_commit) == wanted == np.transpose(json.loads(by_case)).tolist()


def test_the_scripts_judge_as_python_does(page):
    random, count = np.random.default_rng(0), 5000
    before = random.lognormal(0, 8, count) * random.choice([1, 1, 1, -1], count)
    errors = abs(before) * random.lognormal(-6, 1.5, (2, count)).astype(np.float32)
    limits = random.choice([0, 0.01, 0.05], count)
    drawn = zip(before, before * random.normal(1, 0.04, count), *errors, limits, strict=True)
    values = 0, -100, 100, 101, 101.0000001, 99, 104, 5e-324, math.nan
    edges = itertools.product(values, values, (0, 0.5, 1, math.nan, math.inf), (0, math.nan), (0, 0.01))
    rows = [[*map(float, row), flip] for row in (*drawn, *edges) for flip in (False, True)]
    columns = np.array(rows).T
    with np.errstate(invalid="ignore"):
        wanted = np.where(columns[5], *(stored.verdict(*columns[:5], flip) for flip in (True, False)))
    show(page)
    assert page.evaluate(f"{json.dumps(rows)}.map(row => Judge.verdict(...row)).join()") == ",".join(wanted)
    assert len(set(wanted)) == 4


def test_the_scripts_spell_values_as_the_overview_does(page):
    values = 0.0123456, -3.5, 999.96, 54321.0, math.nan
    rows = list(itertools.product(values, ("cycles", "x native", "%", "unit")))
    rows += [(each, "seconds") for each in (1.2346e-13, 2e-11, 9.99996e-7, *values[:3])]
    rows += itertools.product((99_999.0, 1.23456e6, 8e10, 5e12), ("bytes", "bytes/s", "items/s"))
    show(page)
    spelled = page.evaluate(f"{json.dumps(rows)}.map(row => Format.amount(...row))")
    assert spelled == [wording.amount(*row) for row in rows]


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"case": f"mine.track_time({MARKUP})"}, f"no values of mine.track_time({MARKUP})"),
        ({"case": DOUBLES, "machine": "g9"}, "no machine g9"),
        ({"case": DOUBLES, "scale": "constructor"}, "no scale constructor"),
        ({"case": DOUBLES, "from": "nothing"}, "nothing is not a commit that was measured"),
        ({"view": "commits", "head": "0"}, "0 is not a commit that was measured on G1"),
        ({"view": "__proto__"}, "no view __proto__"),
        ({"case": [f"wide.track_place({each})" for each in range(25)]}, "25 lines are too many"),
    ],
)
def test_a_bad_address_gets_a_message_and_a_way_on(page, fields, said):
    show(page, **fields)
    expect(page.get_by_role("alert")).to_contain_text(said)
    page.get_by_role("alert").get_by_role("link").first.click()
    expect(page.get_by_role("alert")).to_have_count(0)


def test_on_a_phone_in_the_dark_from_a_file(site, tmp_path):
    """One test, since a new page takes longer than all that is done on it."""
    folder = shutil.copytree(site.folder, tmp_path / "html", ignore=shutil.ignore_patterns("graphs"))
    phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark", "has_touch": True}
    with visiting(site, f"{folder.as_uri()}/", **phone) as page:
        requested = []
        page.on("request", lambda request: requested.extend(re.findall(r"/data/0/(.*)\?", request.url)))
        for fields in ({"view": "commits", "base": "v1", "head": site.commits[2]}, {"view": "machines"}, {}):
            show(page, **fields, search="track_time")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            expect(page.locator("body")).to_contain_text(f"mine.track_time({MARKUP})")

        # A ticked case stays under the finger, although its chart appears above it.
        tick = page.get_by_label(f"Overlay mine.track_time({MARKUP})")
        box = tick.bounding_box()
        tick.tap()
        page.wait_for_selector("#view[aria-busy=false] .plot")
        assert tick.bounding_box() == pytest.approx(box, abs=1)
        page.get_by_role("button", name="Show the chart of 1 case").tap()
        expect(page.locator(".plot")).to_be_in_viewport()

        page.touchscreen.tap(*place_of(page, DOUBLED))
        expect(page.locator(".readout .commit")).to_have_text(
            f"{site.commits[DOUBLED][:8]} 2026-01-01 · {MARKUP}"
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        ink, font = page.locator(".plot").evaluate("({plot}) => [plot.axes[1].stroke(), plot.ctx.font]")
        assert min(bytes.fromhex(ink.removeprefix("#"))) > 128 and font.startswith("12px")

        # A view loads only the values that it shows, and refuses those of another publish.
        assert len(list(folder.glob("explorer/data/0/*"))) == 6
        assert requested == ["commits-0.js", "commits-1.js", "cases-0.js"]
        path = folder / "explorer/data/0/cases-2.js"
        path.write_text(path.read_text().replace(page.evaluate("Catalog.stamp"), "another"))
        show(page, case=f"wide.track_place({WIDE - 1})")
        expect(page.get_by_role("alert")).to_contain_text("published again. Reload the page.")
        page.get_by_role("link", name="Overview", exact=True).tap()
        expect(page).to_have_url(f"{page.root}index.html")


def test_asv_s_own_files_hold_the_values_that_the_regression_list_points_to(site):
    rows = json.loads((site.folder / "regressions.json").read_text())["regressions"]
    _, path, _, place, *_ = next(row for row in rows if row[0] == DOUBLES and "g1" in row[1])
    hashes = json.loads((site.folder / "index.json").read_text())["revision_to_hash"]
    graph = {hashes[str(revision)]: row for revision, row in json.loads((site.folder / path).read_text())}
    assert [graph[site.commits[at]][place] for at in (DOUBLED - 1, DOUBLED)] == [1e-6, 2e-6]
    assert graph[site.commits[BROKEN]][3:5] == [None, None]
    assert "Leon Sorokin" in (site.folder / "explorer/vendor/uplot/LICENSE").read_text()
