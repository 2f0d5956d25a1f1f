import pytest

COMPARE = ("continuous", "main", "pr-branch")


def test_a_slower_case_fails_and_stored_results_are_untouched(toy):
    toy.asv("run")
    before = toy.stored()
    toy.branch().set_values(a=1.2e-6)
    output = toy.asv(*COMPARE, status=1)
    assert "toy.Toy.track_time('a')" in output.partition("Gated:")[2]
    assert "round 8" in output
    assert toy.stored() == before


def test_a_series_that_is_only_shown_is_shown_and_passes(toy):
    toy.branch().set_values(raw=8e-6)
    assert "toy.track_raw" in toy.asv(*COMPARE).partition("Shown only")[2].partition("Gated:")[0]


@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ({}, 0, "NOT SIGNIFICANTLY CHANGED"),
        ({"count": 1}, 1, "PERFORMANCE DECREASED"),
        ({"count": None}, 1, "Measured before, and skipped now"),
        ({"count": "1 / 0"}, 2, "ZeroDivisionError"),
    ],
)
def test_counts_skips_and_failures(toy, change, status, message):
    toy.branch().set_values(**change)
    assert message in toy.asv(*COMPARE, "-b", "count", status=status)


def test_comparing_nothing_is_not_green(toy):
    toy.set_values(count=None)
    toy.branch().commit()
    assert "Nothing was compared" in toy.asv(*COMPARE, "-b", "count", status=2)


def test_an_unknown_branch_is_one_message(toy):
    assert "Unknown commit pr-branch" in toy.asv(*COMPARE, status=1)


def test_the_factor_is_the_smallest_limit_and_holds_for_rates_and_asvs_own_benchmarks(toy):
    toy.write(
        "benchmarks/more.py",
        """
        from asv_cuda import series
        from .toy import value

        @series(unit="GB/s", version="1", limit=0.01, exact=True)
        def track_rate(): return 100 / value("count")

        def track_stock(): return value("count")
        """,
    )
    toy.set_values(count=20)
    toy.branch().set_values(count=21)
    chosen = ("-b", "more", "--quick")
    assert "NOT SIGNIFICANTLY CHANGED" in toy.asv(*COMPARE, *chosen)
    rows = [line.split("|") for line in toy.asv(*COMPARE, *chosen, "-f", "1.02", status=1).splitlines()]
    marked = {row[5].strip(): row[4].strip() for row in rows if len(row) > 5 and row[1].strip() == "+"}
    assert marked == {"more.track_rate": "0.95", "more.track_stock": "1.05"}
    output = toy.asv("continuous", "pr-branch", "main", *chosen, "-f", "1.02", "--split", "--no-only-changed")
    assert ("have improved" in output, "PERFORMANCE INCREASED" in output) == (True, True)


def test_an_unchanged_comparison_is_brief_and_appends_only_when_asked(toy):
    toy.edit("benchmarks/toy.py", '["a", "b", "peer"]', '["a", "b", "peer", *map(str, range(300))]')
    head = toy.branch().set_values()
    assert len(toy.asv(*COMPARE).splitlines()) <= 40
    toy.asv(*COMPARE, "-b", "'a'", "-a", "rounds=2", "--no-stats", "--append-samples")
    assert len(toy.result(head, "toy.Toy.track_time", "samples")[0]) == 2
