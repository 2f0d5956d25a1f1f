"""The frozen types that every layer shares: what is measured, what came of it, and what was found."""

from .explanations import Explanation, Reason, Topic
from .findings import Finding, Judgement, Status, Verdict
from .series import Case, Origin, Series, is_rate, plain_param, select
from .values import Cause, Detail, Missing, Outcome, Pair, Record, Terms, Trade, Value

__all__ = [
    "Case",
    "Cause",
    "Detail",
    "Explanation",
    "Finding",
    "Judgement",
    "Missing",
    "Origin",
    "Outcome",
    "Pair",
    "Reason",
    "Record",
    "Series",
    "Status",
    "Terms",
    "Topic",
    "Trade",
    "Value",
    "Verdict",
    "is_rate",
    "plain_param",
    "select",
]
