import json
from xml.etree import ElementTree

import numpy as np
import pytest

import made_up
from asv_cuda.asv_bridge import results
from asv_cuda.asv_bridge.settings import read_settings
from asv_cuda.errors import Problem
from asv_cuda.plugin.feed import overview_address
from asv_cuda.site import links
from asv_cuda.store.merge import merge
from made_up import Folder, benchmark
from projects import ROOT, Project, expect, run


@pytest.fixture
def slowed(tmp_path):
    """Six commits of made-up results. All is 3% slower from the fourth, and the control from the fifth."""
    project = Project.create(tmp_path / "slowed", "html/.gitignore")
    ordinary = {key: value for key, value in benchmark("plain").items() if key not in ("gated", "limit")}
    suite = (
        benchmark("gated", {"impl": ["ours", "peer"]}, control={"impl": ["'peer'"]}),
        benchmark("shown", limit=None),
    )
    folder = Folder(project.path / "results", *suite, ordinary)
    project.commits = [project.commit("Change") for _ in range(6)]
    for number, commit in enumerate(project.commits):
        value = 1.03 if number >= 3 else 1.0
        folder.add(
            commit, {"gated": [value, 1.03 if number >= 4 else 1.0], "shown": [value], "plain": [value]}
        )
    return project


def listed(project, *arguments):
    project.asv("publish", *arguments)
    return [row[0] for row in json.loads((project.path / "html/regressions.json").read_text())["regressions"]]


def test_the_feed_uses_each_limit_and_leaves_out_controls_and_what_is_only_shown(slowed):
    slowed.git("remote", "add", "origin", "https://user:secret@github.com/owner/name.git")
    slowed.configure(site_url="https://example.org/ours")
    assert listed(slowed) == ["gated('ours')"]
    for name in ("regressions.xml", "index.html"):
        assert (
            f"https://github.com/owner/name/commit/{slowed.commits[3]}"
            in (slowed.path / "html" / name).read_text()
        )
    feed = ElementTree.parse(slowed.path / "html/regressions.xml")
    assert [each.get("href") for each in feed.iterfind(".//{*}link")] == [
        "https://example.org/ours/index.html",
        f"https://example.org/ours/index.html#event-{slowed.commits[3][:8]}",
    ]
    assert not slowed.git("status", "--porcelain", "html")


def test_an_accepted_slowdown_leaves_the_list_and_the_feed(slowed):
    slowed.write("accepted-slowdowns.txt", f"gated at {slowed.commits[3][:8]} -- buys accuracy")
    assert not listed(slowed)
    assert "<entry" not in (slowed.path / "html/regressions.xml").read_text()
    assert "Accepted: buys accuracy" in (slowed.path / "html/index.html").read_text()


def test_the_sites_address_must_be_absolute(monkeypatch):
    monkeypatch.setenv("ASV_CUDA_SITE_URL", "example.org")
    with pytest.raises(Problem, match="Write the site's address"):
        overview_address(object())
    with pytest.raises(Problem, match="Write the site's address"):
        read_settings(b'{"version": 1, "repo": ".", "site_url": "javascript:alert(1)"}', "asv.conf.json")


def test_asvs_settings_and_a_range_apply(slowed):
    slowed.configure(regressions_thresholds={"gated": 0.04, "plain": 0.02})
    assert listed(slowed) == ["plain"]
    catalog = (slowed.path / "html/explorer/data/catalog.js").read_text()
    assert "0.04" in catalog  # The explorer has that limit too, although no event names the case.
    slowed.configure(regressions_first_commits={"gated": slowed.commits[3]})
    assert not listed(slowed)
    slowed.configure()
    assert not listed(slowed, "HEAD~3..HEAD~1")
    assert "G1 is 1 commit behind" in (slowed.path / "html/index.html").read_text()


def test_a_publish_that_fails_names_the_cause_and_leaves_the_last_site(slowed, tmp_path):
    slowed.asv("publish")
    site = (slowed.path / "html/index.html").read_bytes()
    for path in (slowed.result_files()[0], slowed.path / "results/benchmarks.json"):
        path.write_bytes(path.read_bytes()[:-9])
        assert f"{path.name} is corrupt" in slowed.asv("publish", status=1)
    assert "would be mixed" in slowed.asv("publish", "--html-dir", "results", status=1)
    assert (slowed.path / "html/index.html").read_bytes() == site
    assert not list(slowed.path.glob("*.partial"))
    expect(run(["git", "clone", "--depth=1", slowed.path.as_uri(), "shallow"], tmp_path), 0)
    assert "is shallow" in Project(tmp_path / "shallow").asv("publish", status=1)
    assert "asv publish" in Project(tmp_path / "shallow").cli("serve", status=1)


def test_only_the_files_of_the_last_publish_are_replaced_or_removed(slowed):
    theirs = {"docs/guide.md": "guide", "docs/graphs/mine.json": "{}", "docs/explorer/mine.js": ""}
    for name, text in theirs.items():
        slowed.write(name, text)
    slowed.asv("publish", "--html-dir", "docs")
    (graph,) = slowed.path.glob("docs/graphs/**/shown.json")
    Folder(slowed.path / "results", benchmark("gated", {"impl": ["ours", "peer"]}))
    slowed.asv("publish", "--html-dir", "docs")
    assert (graph.exists(), graph.with_name("shown [removed].json").exists()) == (False, True)

    slowed.write("docs/index.html", theirs.setdefault("docs/index.html", "My own page"))
    assert "which asv-cuda did not write" in slowed.asv("publish", "--html-dir", "docs", status=1)
    assert {name: (slowed.path / name).read_text() for name in theirs} == theirs


def test_values_that_todays_suite_has_no_place_for_are_lines_of_their_own(slowed):
    suite = benchmark("gated", {"impl": ["peer"]}), benchmark("shown", version="2")
    Folder(slowed.path / "results", *suite).add(slowed.commits[-1], {"shown": [5.0]}, cupy="15")
    assert listed(slowed) == ["gated('peer')"]
    graphs = {
        path.stem: json.loads(path.read_text())
        for path in slowed.path.glob("html/graphs/*/cupy-14/**/*.json")
    }
    assert {name: graph[-1][1] for name, graph in graphs.items() if len(graph) == 6} == {
        "gated": [1.03],
        "gated [removed cases]": [1.03, None],
        "plain [removed]": 1.03,
        "shown [version 1]": 1.03,
    }
    for page in ("index.html", "explorer/data/catalog.js"):
        assert "version 1" in (slowed.path / "html" / page).read_text()


def test_no_value_is_lost_to_a_later_measurement_or_a_merge(tmp_path):
    def measured(name, version, values, at):
        folder = Folder(tmp_path / name, benchmark("a", {"n": list(values)}, version=version))
        return folder, folder.add(made_up.hashes(1)[0], {"a": list(values.values())}, at=at, node=name)

    first, _ = measured("first", "1", {"x": 1.0}, 1)
    _, earlier = measured("second", "2", {"x": 2.0, "y": 3.0}, 2)
    last, path = measured("third", "2", {"x": 4.0}, 3)
    again = results.result(path)
    again.keep_values(results.suite(last.path)["a"], [0], results.result(earlier))
    path.write_bytes(again.to_bytes())
    for into, source in ((first, last), (last, first)):
        merge([source.path], into.path)
        assert not merge([source.path], into.path).extended
        (line,) = made_up.report(into, 1).history.lines
        assert {name: np.nansum(own.values) for name, own in line.series.items()} == {
            "a": 4,
            "a [removed cases]": 3,
            "a [version 1]": 1,
        }
        assert sorted(line.nodes.values()) == ["first", "third"]
        assert 0 != line.series["a [version 1]"].nodes[0, 0] != line.series["a"].nodes[0, 0]


def test_a_stored_result_opens_under_parameters_that_have_since_changed(slowed):
    Folder(slowed.path / "results", benchmark("gated", {"impl": ["new", "peer", "ours"]}))
    assert listed(slowed) == ["gated('ours')", "gated('peer')"]
    (graph,) = slowed.path.glob("html/graphs/**/gated.json")
    assert json.loads(graph.read_text())[-1][1] == [None, 1.03, 1.03]


@pytest.mark.parametrize(
    ("configured", "origin", "prefix"),
    [
        ("#", "git@github.com:a/b.git", "https://github.com/a/b/commit/"),
        ("https://example.org/c/", "git@github.com:a/b.git", "https://example.org/c/"),
        ("javascript:alert(1)//", "/home/me/github.com/a/b", None),
    ],
)
def test_commit_links(configured, origin, prefix):
    assert links.commit_prefix(configured, origin) == prefix


def test_the_committed_results_belong_to_todays_series(tmp_path):
    """Stored history hangs on names, axes, units and versions. A change to one needs a migration."""
    project = Project.create(tmp_path / "suite", "benchmarks", "kernels")
    project.commit()
    project.asv("run", "-b", "just-discover")
    today, stored = (
        json.loads((root / "results/benchmarks.json").read_text()) for root in (project.path, ROOT)
    )
    assert today.pop("version") == stored.pop("version")
    for name, old in stored.items():
        for key in ("unit", "param_names", "version"):
            assert today[name][key] == old[key]
        assert all(
            set(was) <= set(now) for was, now in zip(old["params"], today[name]["params"], strict=True)
        )
    for path in ROOT.glob("results/*/*-cuda-*.json"):
        assert path.with_suffix(".provenance").exists()


def test_a_rate_that_falls_is_listed_and_one_that_rises_is_not(slowed):
    folder = Folder(slowed.path / "results", benchmark("rate", {"way": ["up", "down"]}, unit="GB/s"))
    for number, commit in enumerate(slowed.commits):
        folder.add(commit, {"rate": [200, 50] if number >= 3 else [100, 100]})
    assert listed(slowed) == ["rate('down')"]
    assert "-50.0% rate('down')" in (slowed.path / "html/regressions.xml").read_text()
    assert not json.loads((slowed.path / "html/index.json").read_text())["benchmarks"]["rate"][
        "less_is_better"
    ]
