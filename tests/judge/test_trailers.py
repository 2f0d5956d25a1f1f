import pytest

from asv_cuda.judge import trailers
from asv_cuda.model import Series

(CASE,) = Series("family.Class.track_it", "s", "1", 0, {"a": ["'min'"], "b": ["[32, np.int64(8)]"]}).cases


@pytest.mark.parametrize(
    ("cases", "covers"),
    [
        (str(CASE), True),
        ("family.Class.track_it(min,[32,8])", True),
        ("`family.Class.track_it(\u2018min\u2019, [32, 8])`", True),
        ("family.Class.track_it", True),
        ("*(min, *)", True),
        ("*", True),
        ("family", False),
        ("*(max, *)", False),
        ("*(mi[n], *)", False),
        ("*a" * 50 + "z", False),
    ],
)
def test_what_a_trailer_covers(cases, covers):
    assert trailers.reason_for(CASE, trailers.parse([f"Accept-Slowdown: {cases} -- why"])) == (
        (covers and "why") or None
    )


@pytest.mark.parametrize(
    "message",
    [
        "Subject\n\nAccept-Slowdown: family.* -- a good reason\n\nCo-authored-by: A <a@example.org>",
        "Squashed:\n\ncommit 1\n\n    Subject\n\n    Accept-Slowdown: * -- a good reason\n",
        "Subject (#1)\r\n\r\n* Accept-Slowdown: * -- a good reason\r\n\r\n* Tidy\r\n",
        "Subject\n\naccept-slowdown:\u00a0family.* \u2014 a good\n  reason\nSigned-off-by: A",
        "Subject\n\nAccept-Slowdown: other -- no\n Accept-Slowdown:family.*\n   -- a good reason",
    ],
)
def test_a_trailer_is_found_as_people_write_it(message):
    assert trailers.reason_for(CASE, trailers.parse([message])) == "a good reason"


@pytest.mark.parametrize(
    ("line", "warning"),
    [
        ("Accept-Slowdown: family.*", "Its form is"),
        ("Accept-Slowdown: family.* - why", "Its form is"),
        ("Accept-Slowdown family.* -- why", "Its form is"),
        ("Accept slowdown: family.* -- why", "Its form is"),
        ("Accept_Slowdowns: family.* -- why", "Its form is"),
        ("Accept-Slowdown: famliy.* -- why", "matches no case"),
    ],
)
def test_a_trailer_that_accepts_nothing_is_reported(line, warning):
    found = trailers.parse([f"Subject\n\n{line}"])
    assert trailers.reason_for(CASE, found) is None
    assert warning in trailers.unused(found, [CASE])[0]


def test_a_sentence_or_a_quotation_is_no_trailer():
    assert not trailers.parse(["Accept slowdown of the scan\n\n> Accept-Slowdown: * -- quoted"])
