"""The published site in Chromium."""

import contextlib
import math
import re
from urllib.parse import urldefrag
from xml.etree import ElementTree

import pytest

import needs
from made_up import Folder, benchmark
from projects import ROOT, Project

pytestmark = [pytest.mark.needs("chromium"), pytest.mark.xdist_group("browser")]

with contextlib.suppress(ImportError):  # These tests then skip.
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=60_000)  # The default of 5 s would make these timed tests.

MARKUP = "<img src=x onerror=alert(1)>&amp;$x^$"
PLANTED = 7


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=needs.chromium())


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    """A published project of made-up values, with markup wherever a user's text goes, and its commits."""
    project = Project.create(tmp_path_factory.mktemp("planted"))
    project.configure(project=MARKUP)
    name = f"mine.track_{MARKUP}"
    suite = (
        benchmark(name, {MARKUP: [MARKUP, "creeps", "skipped"]}, pretty_name=MARKUP),
        benchmark("mine.track_other"),
        benchmark("codegen.track_size", unit="instructions", exact=True, limit=None),
    )
    results = Folder(project.path / "results", *suite)
    commits = [project.commit(MARKUP if number == PLANTED else f"Commit {number}") for number in range(14)]
    for number, commit in enumerate(commits):
        values = {name: [2e-11 * (1.02 if number >= PLANTED else 1), 1e-6 * 1.004**number, math.nan]}
        values["codegen.track_size"] = [120 if number >= PLANTED else 100]
        results.add(commit, values, skipped={MARKUP: {name: [2]}}, node=MARKUP)
        results.add(
            commit, {"mine.track_other": [1.0 + number // 7]}, gpu="G2", driver=("570", "580")[number // 7]
        )
    project.asv("publish")
    return project, commits


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    """This repository's own site."""
    project = Project(tmp_path_factory.mktemp("real"))
    Project(ROOT).asv("publish", "--html-dir", project.path / "html")
    return project


@contextlib.contextmanager
def visiting(browser, project, *, served=True, **options):
    """Yields a page at the site, which is under a sub-path. Any error or outside request fails the test."""
    (project.path / "index.html").touch()
    with project.running("serve", ".", "--port", "0") as server, browser.new_context(**options) as context:
        site = (server.stdout.readline().strip() if served else f"{project.path.as_uri()}/") + "html/"
        assert site.startswith(("http://127.0.0.1:", "file:"))
        page, faults = context.new_page(), []

        def within_the_site(route):
            if route.request.url.startswith(site):
                return route.continue_()
            faults.append(route.request.url)
            return route.abort()

        context.route("**", within_the_site)
        page.on(
            "console",
            lambda message: message.type == "error" and faults.append((message.text, message.location)),
        )
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.goto(site + "index.html")
        yield page
        page.wait_for_load_state("networkidle")
        assert not faults


def test_a_planted_regression_is_traced_to_its_commit_from_a_file_with_no_scripts(browser, planted):
    project, commits = planted
    with visiting(browser, project, served=False, java_script_enabled=False) as page:
        step = page.locator(".event.step")
        expect(step).to_contain_text(f"At {commits[PLANTED][:8]} {MARKUP}")
        expect(step).to_contain_text(f"+2.0% mine.track_{MARKUP}({MARKUP}) 20 ps → 20.4 ps, limit 1%")
        expect(page.locator(".event.creep")).to_contain_text("(creeps)")
        expect(step).to_have_id(f"event-{commits[PLANTED][:8]}")
        expect(step).to_contain_text("Sure: it has lasted for 6 more measured commits.")
        expect(step.locator(".code li")).to_have_text(["codegen.track_size 100 → 120"])
        expect(page.locator("#status")).to_contain_text(f"1 case got slower at {commits[PLANTED][:8]}")
        assert not page.locator("img").count()
    titles = ElementTree.parse(project.path / "html/regressions.xml").iterfind("{*}entry/{*}content")
    assert all("<img" not in each.text for each in titles)


def test_drivers_are_side_by_side_and_another_suite_has_none_of_our_panels(browser, planted):
    with visiting(browser, planted[0], served=False) as page:
        other = page.locator("section", has=page.get_by_role("heading", name="G2"))
        expect(page.locator("#machines")).to_contain_text(
            "G2 (driver 570) is 7 commits behind HEAD, and a later"
        )
        expect(other.locator(".legend span")).to_have_text(["driver 580", "driver 570"])
        expect(other.locator("h3")).to_have_text(["History", "Newest values", "Measured on"])
        expect(page.locator(".card", has_text="Skipped at")).to_contain_text(MARKUP)


def test_an_event_serves_mouse_touch_and_keys_and_links_to_its_commit(browser, planted):
    project, commits = planted
    with visiting(browser, project, served=False, has_touch=True) as page:
        chart, readout = page.locator(".event.step svg"), page.locator(".event.step output")
        box = chart.bounding_box()
        chart.hover(position={"x": 0.2 * box["width"], "y": 50})
        expect(readout).to_have_text(re.compile(rf"20 ps at {commits[0][:8]}, \d{{4}}-\d\d-\d\d"))
        chart.tap(position={"x": box["width"] - 5, "y": 50})
        expect(readout).to_contain_text(f"20.4 ps at {commits[-1][:8]}")
        chart.locator("..").press("ArrowLeft")
        expect(readout).to_contain_text(f"20.4 ps at {commits[-2][:8]}")

        page.locator(".event.step [role=application]").press("Tab")
        assert page.evaluate("String(getSelection())").startswith("asv-cuda gate")
        page.keyboard.press("Tab")
        assert page.evaluate("String(getSelection())").strip().endswith("-- REASON")
        page.locator(".event.step .changes a").first.click()
        expect(page.locator("#view")).to_contain_text(commits[PLANTED][:8])
        assert f"at={commits[PLANTED][:12]}" in page.url


def test_our_site_has_every_panel_and_its_links_work(browser, real):
    with visiting(browser, real) as page:
        assert {
            "History",
            "Whole kernels against the fastest peer",
            "Warp reduce against CUB",
            "Launch",
            "Memory",
            "Clock audit",
            "Measured on",
        } <= set(page.locator("h3").all_inner_texts())
        expect(page.locator("#accepted")).to_contain_text("At df7007b7")
        expect(page.locator("#open #event-df7007b7")).to_have_count(0)
        for subject in ("Order F32 NaNs by wrapping their keys", "Launch with new arguments in one call"):
            expect(page.locator("#better")).to_contain_text(subject)
        assert "As a multiple of the time to launch, in a like way, a fixed" in page.content()
        expect(page.locator("figure", has_text="Enqueue against native").first).to_contain_text(
            re.compile("64 args.*×, .* µs")
        )
        h200 = page.locator("section", has=page.get_by_role("heading", name="H200"))
        expect(h200.locator("figure", has_text="RawKernel's enqueue").locator(".legend")).to_be_visible()
        home, addresses = page.url, page.eval_on_selector_all("a", "all => all.map(each => each.href)")
        for address, fragment in {
            urldefrag(each) for each in addresses if each.startswith("http://127.0.0.1")
        }:
            assert page.locator(f"#{fragment}").count() if address == home else page.request.get(address).ok


def test_on_a_phone_in_the_dark_nothing_overflows_and_charts_are_light(browser, real, planted):
    for project in (real, planted[0]):
        phone = {"viewport": {"width": 360, "height": 700}, "color_scheme": "dark"}
        with visiting(browser, project, served=False, **phone) as page:
            page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") == 360
            clipped = "all => all.filter(each => each.scrollWidth > each.clientWidth).length"
            assert not page.eval_on_selector_all(".scroll, pre", clipped)
            fills = page.eval_on_selector_all(
                "svg text", "all => all.map(each => getComputedStyle(each).fill)"
            )
            sizes = "all => all.map(one => parseFloat(getComputedStyle(one).fontSize) * one.getScreenCTM().a)"
            assert min(page.eval_on_selector_all("svg text", sizes)) > 11
            assert min(int(fill[4:].split(",")[0]) for fill in fills) > 128
