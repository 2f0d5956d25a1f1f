"""Give each blamed case to the explainer of its source."""

from collections.abc import Sequence

from ..model import Explanation, Judgement
from ..scheduler.source import Source


def explain(judgement: Judgement, base: Sequence[Source], head: Sequence[Source]) -> list[Explanation]:
    """The subjects' workspaces must still be held."""
    return []
