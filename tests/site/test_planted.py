"""Whatever steps, returns, gaps and changes of card are planted, the events say what still stands."""

import json
import re
from xml.etree import ElementTree

import numpy as np
import pytest

import made_up
from asv_cuda.judge.changes import Kind
from asv_cuda.plugin import feed
from asv_cuda.site import explorer, own_panels, page
from made_up import Folder, benchmark

COMMITS, CASES, LIMIT, CLEAR = 60, 10, 0.01, 1.08
NOISE, BIAS = 0.001, 0.015  # Two cards may differ by three times the limit.
PLACES = np.arange(COMMITS)


class Planted:
    """`truth` is [commit, case], as the code makes it. Half of the cases are rates."""

    def __init__(self, folder, seed):
        random = np.random.default_rng(seed)
        first, second = random.integers([10, 35], [26, 51])
        stint = (first <= PLACES).astype(int) + (second <= PLACES)
        self.cards = [0 * PLACES, stint, stint % 2, PLACES % 3, random.integers(2, size=COMMITS)][seed % 5]
        self.is_pool = seed % 5 > 2
        gap = random.integers(5, COMMITS - 10) + np.arange(random.integers(7))
        self.measured = np.setdiff1d(PLACES[random.random(COMMITS) > random.choice([0, 0.2])], gap)
        self.truth = np.array([self._levels(random, [first, second]) for _ in range(CASES)]).T
        self.read = self.truth * random.uniform(1 - BIAS, 1 + BIAS, (3, CASES))[self.cards]
        axes = {"n": range(CASES // 2)}
        results = Folder(folder, benchmark("time", axes), benchmark("rate", axes, unit="GB/s"))
        for place in self.measured:
            times, costs = np.split(self.read[place] * random.normal(1, NOISE, CASES), 2)
            values = {"time": times.tolist(), "rate": (1 / costs).tolist()}
            results.add(made_up.hashes(COMMITS)[place], values, node=str(self.cards[place]))
        self.report = made_up.report(results, COMMITS)
        self.open = [change for event in self.report.events for change in event.open]

    def _levels(self, random, takeovers):
        """Each change is a slowdown, a gain, a return to an earlier level, or a part of the way there."""
        places = {*random.integers(3, COMMITS - 3, random.integers(4))}
        places |= {random.choice(takeovers)} if random.random() < 0.5 else set()
        levels, seen = np.ones(COMMITS), [1.0]
        for place in sorted(places):
            slower, earlier = seen[-1] * random.uniform(1.1, 1.5), random.choice(seen)
            seen.append(random.choice([slower, slower, seen[-1] * 0.8, earlier, earlier, earlier * 1.09]))
            levels[place:] = seen[-1]
        return levels

    @staticmethod
    def column(change):
        return change.case.index + CASES // 2 * (change.case.name == "rate")

    def wrongly_open(self):
        """One that the card may have caused goes by what the cards read, and any other by the truth."""
        for change in self.open:
            tables = [self.truth, self.read] if change.caveat else [self.truth]
            newest = self.measured[-6 if self.is_pool else -1 :]  # A pool's other cards may not have seen it.
            rises = [
                own[newest, self.column(change)].max() / own[change.good.depth, self.column(change)]
                for own in tables
            ]
            if max(rises) < 1 + LIMIT / 2:
                yield self.column(change), change.good.depth, change.bad.depth

    def clear_slowdowns(self):
        """Each that no later commit takes back, with whether one card measured both sides, thrice.

        A level of which a card has one or two values is an outlier, so nothing else may change nearby.
        """
        for case, truth in enumerate(self.truth[self.measured].T):
            for place in np.flatnonzero(truth[1:] > CLEAR * truth[:-1]) + 1:
                before, after = slice(max(0, place - 9), place), slice(place, place + 9)
                is_alone = np.ptp(truth[before]) == 0 and (np.ptp(truth[after]) == 0 or not self.is_pool)
                if (
                    is_alone
                    and truth[place:].min() > CLEAR * truth[place - 1]
                    and 3 <= place < len(truth) - 3
                ):
                    is_seen = self.is_pool or np.ptp(self.cards[self.measured[place - 3 : place + 3]]) == 0
                    yield case, self.measured[place], is_seen

    def missed(self):
        for case, depth, is_seen in self.clear_slowdowns():
            if not any(
                self.column(own) == case
                and own.good.depth < depth <= own.bad.depth
                and not (is_seen and own.caveat)
                for own in self.open
            ):
                yield case, depth


@pytest.mark.parametrize("seed", range(15))
def test_an_event_is_open_just_while_its_case_is_past_its_limit(tmp_path, seed):
    planted = Planted(tmp_path, seed)
    assert (list(planted.wrongly_open()), list(planted.missed())) == ([], [])
    assert all(change.worsening > LIMIT for change in planted.open)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_overview_the_explorer_and_the_feed_agree(tmp_path, seed):
    report = Planted(tmp_path / "results", seed).report
    described = {"project": "", "show_commit_url": "", "tags": {}, "benchmarks": {"time": {}, "rate": {}}}
    explorer.write(tmp_path, report.history, report.events, made_up.rule, described, {})
    feed.write(tmp_path, report, "", None, "index.html")
    page.write(tmp_path / "index.html", report, "", None, own_panels.OwnPanels({"time(0)": "One chart"}))

    catalog = json.loads((tmp_path / "explorer/data/catalog.js").read_text().partition("=")[2].strip(" ;\n"))
    blamed = [own for own in catalog["lines"][0]["changes"] if own["isOpen"] and not own["caveat"]]
    anchors = {catalog["events"][own["event"]]["anchor"] for own in blamed}
    overview = (tmp_path / "index.html").read_text()
    slower = overview.partition('<section id="open">')[2].partition("</section>")[0]
    entries = ElementTree.parse(tmp_path / "regressions.xml").iterfind("{*}entry/{*}link")
    assert anchors == {link.get("href").partition("#")[2] for link in entries}
    assert anchors == set(re.findall('<article [^>]*id="(.*?)"', slower))
    assert anchors == {
        event.anchor for event in report.events if event.is_open and event.kind is not Kind.NODE
    }
    listed = json.loads((tmp_path / "regressions.json").read_text())["regressions"]
    assert {row[0] for row in listed} == {catalog["cases"][own["case"]]["id"] for own in blamed} != set()
    assert all(overview.count(f'id="{event["anchor"]}"') == 1 for event in catalog["events"])
