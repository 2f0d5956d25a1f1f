import re

import pytest
from markdown_it import MarkdownIt

from asv_cuda.gate import layout, markdown
from asv_cuda.gate.acceptance import Acceptance
from asv_cuda.gate.findings import Finding, Report
from asv_cuda.gate.inference import Status
from asv_cuda.gate.revisions import Revision
from asv_cuda.rounds.cases import Case

MARKUP = "`` <b>bold</b> | \\| [link](x) @name\n```\n# heading \x1b[2J </details> `"
BENCHMARK = {"unit": "seconds", "limit": 0.01, "gated": True, "exact": False}


def case(*params):
    return Case("family.Class.track_it", 0, tuple(map(repr, params)), BENCHMARK)


def slower(param, change=0.1, **rest):
    return Finding(case(param), Status.SLOWER, 1e-9, 1e-9 * (1 + change), change, (0.0, 0.2), **rest)


def test_text_from_outside_stays_text():
    side = Revision(MARKUP, "0" * 40, MARKUP)
    findings = [slower(MARKUP, accepted=MARKUP), Finding(case(1), Status.LOST, note=MARKUP, failed=MARKUP)]
    text = markdown.render(Report(side, side, MARKUP, findings, [MARKUP], [MARKUP], remarks=[MARKUP]))
    html = MarkdownIt("commonmark").enable("table").render(text)
    assert html.count("&lt;b&gt;bold") == 12
    outside_code = re.sub(r"<code>.*?</code>", "", html, flags=re.DOTALL)
    assert not re.search("bold|link|@name|heading|details", outside_code)
    assert "\x1b" not in text


def test_a_huge_report_fits_a_comment_and_keeps_the_worst():
    findings = [slower("x" * 150 + str(index), index / 1000) for index in range(5000)]
    findings += [Finding(case(index), Status.LOST, failed=f"{index}" * 9000) for index in range(3)]
    text = markdown.render(Report(findings=findings, kernels=["y" * 5000] * 500))
    assert len(text.encode()) <= markdown.LIMIT
    assert "x4999" in text
    assert "more, which the JSON report lists" in text


def test_a_row_has_readable_units():
    assert layout.row(slower("a"))[1:7] == ("1 ns", "1.1 ns", "+100 ps", "+10.0%", "+0.0% to +20.0%", "1%")


@pytest.mark.parametrize(
    ("cases", "covers"),
    [
        ("family.Class.track_it('min', 'F32')", True),
        ("family.Class.track_it(min,F32)", True),
        ("family.Class.track_it(\u2018min\u2019, \u2018F32\u2019)", True),
        ("family.Class.track_it", True),
        ("*(min, *)", True),
        ("family", False),
        ("*(max, *)", False),
    ],
)
def test_what_a_trailer_covers(cases, covers):
    assert Acceptance.parse(f"{cases} -- why").covers(case("min", "F32")) == covers
