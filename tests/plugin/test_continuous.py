import pytest

COMPARE = ("continuous", "main", "pr-branch")


def test_a_slower_case_fails_and_stored_results_are_untouched(toy):
    toy.asv("run")
    before = toy.stored()
    toy.branch().set_values(a=1.2e-6)
    output = toy.asv(*COMPARE, status=1)
    assert "toy.Toy.track_time('a')" in output.partition("Gated:")[2]
    assert "round 7/7" in output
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
