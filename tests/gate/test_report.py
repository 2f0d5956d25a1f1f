import re

from markdown_it import MarkdownIt

from asv_cuda.explain import values
from asv_cuda.judge import trailers
from asv_cuda.model import Case, Detail, Finding, Judgement, Series, Status, Verdict
from asv_cuda.report import as_json, markdown, reasons, sections, terminal
from asv_cuda.report.findings import row
from asv_cuda.report.report import NO_GPU, Report
from asv_cuda.subjects.subject import Subject

MARKUP = "`` <b>bold</b> | \\| [link](x) @name\n```\n# heading \x1b[2J </details> `"


def case(*params, exact=False):
    series = Series("family.Class.track_it", "seconds", "1", 0.01, exact=exact)
    return Case(series.name, tuple(map(repr, params)), 0, series)


def slower(param, change=0.1, **rest):
    figures = 1e-9, 1e-9 * (1 + change), change, (0.0, 0.2)
    return Finding(case(param), Status.SLOWER, *figures, **{"verdict": Verdict.FAIL, **rest})


def recompiled(param, opcode):
    return Finding(
        case(param, exact=True), Status.UNCHANGED, 1, 1, rounds=1, details={Detail.PARTS: {opcode: (1, 2)}}
    )


def test_text_from_outside_stays_text():
    side = Subject(MARKUP, MARKUP, commit="0" * 40)
    findings = [
        slower(MARKUP, accepted=MARKUP, verdict=Verdict.PASS),
        Finding(case(1), Status.LOST, note=MARKUP, failed=MARKUP),
        Finding(case(2), Status.SKIPPED, note=MARKUP, verdict=Verdict.PASS),
        recompiled(3, MARKUP),
    ]
    text = markdown.render(
        Report(side, side, MARKUP, MARKUP, Judgement(findings, [MARKUP]), warnings=[MARKUP])
    )
    html = MarkdownIt("commonmark").enable("table").render(text)
    assert html.count("&lt;b&gt;bold") == 14
    outside_code = re.sub(r"<code>.*?</code>", "", html, flags=re.DOTALL)
    assert not re.search("bold|link|@name|heading|/details&", outside_code)
    assert "\x1b" not in text


def test_a_huge_report_fits_a_comment_and_keeps_the_worst():
    findings = [slower("x" * 150 + str(index), index / 1000) for index in range(5000)]
    findings += [
        Finding(case(index), Status.LOST, failed=f"{index}" * 9000, verdict=Verdict.FAIL)
        for index in range(3)
    ]
    findings += [recompiled(index, "y" * 5000) for index in range(500)]
    text = markdown.render(Report(judgement=Judgement(findings)))
    assert len(text.encode()) <= markdown.LIMIT
    assert "x4999" in text
    assert "more, which the JSON report lists" in text


def test_a_row_has_readable_units():
    assert row(slower("a"))[1:7] == ("1 ns", "1.1 ns", "+100 ps", "+10.0%", "+0.0% to +20.0%", "1%")


def test_a_flag_reads_as_no_or_yes():
    flag = Case("uses_fp64", (), 0, Series("uses_fp64", "flag", "1", 0, exact=True))
    assert row(Finding(flag, Status.SLOWER, 1, 0, -1.0))[1:5] == ("yes", "no", "", "")


def test_only_a_time_or_a_rate_is_slower():
    def word(unit, status=Status.SLOWER, **options):
        return row(Finding(Series("a.b", unit, "1", 0, **options).cases[0], status, 1, 2))[-1]

    assert [word("cycles"), word("GB/s", higher_is_better=True), word("x cub")] == ["slower"] * 3
    assert [word("bytes"), word("waits", exact=True), word("waits", Status.FASTER, exact=True)] == [
        "more",
        "more",
        "fewer",
    ]
    assert [word("warps", exact=True, higher_is_better=True), word("%"), word("flag", exact=True)] == [
        "fewer",
        "worse",
        "worse",
    ]


def test_every_format_opens_with_the_same_answer_and_its_line_accepts_the_failure():
    kernels = {"steady": (5e-10, 5.01e-10), MARKUP: (5e-10, 5.99e-10)}
    finding = slower(f"a -- b {MARKUP}", details={Detail.KERNELS: kernels})
    side = Subject("pr", commit="0" * 40)
    report = Report(side, side, judgement=Judgement([finding]), explanations=values.explanations([finding]))
    (found,) = as_json.render(report)["explanations"]
    assert found["summary"].endswith("takes 1.1 ns, and took 1 ns (+10%).")
    assert [(cause["topic"], round(cause["amount"] * 1e12)) for cause in found["causes"]] == [
        ("kernel", 99),
        ("rest", 1),
    ]
    for text in ("\n".join(line for line, _ in terminal.render(report)), markdown.render(report)):
        assert (
            text.index(found["summary"])
            < text.index("+99 ps")
            < text.index("Accept-Slowdown")
            < text.index("Head:")
        )
        assert trailers.reason_for(finding.case, trailers.parse([text])) == "REASON"
    html = MarkdownIt("commonmark").enable("table").render(markdown.render(report))
    assert not re.search("bold|link|@name|heading", re.sub(r"<code>.*?</code>", "", html, flags=re.DOTALL))


def test_a_report_says_plainly_that_there_was_no_gpu():
    settings = (NO_GPU, ""), (NO_GPU, "py"), ("H100", "py")
    assert ["".join(sections.measured_on(Report(gpu=gpu, environment=name))) for gpu, name in settings] == [
        "Measured without a GPU.",
        "Measured without a GPU, in py.",
        "Measured on H100, py.",
    ]


def test_the_kernels_that_moved_are_named():
    kernels = {"steady": (5e-6, 5.01e-6), "scan": (1e-6, 4e-6), "new": (0, 2e-6), "old": (1e-6, 0)}
    (lines,) = reasons.kernel_times(Judgement([slower("a", details={Detail.KERNELS: kernels})])).values()
    assert lines == ["slower, 1 µs → 4 µs: scan", "appeared, 2 µs: new", "went, 1 µs: old"]
