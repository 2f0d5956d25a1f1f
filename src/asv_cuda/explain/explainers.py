"""Give each blamed case to the explainer of its source."""

from collections.abc import Callable, Iterator, Sequence

from ..model import Explanation, Judgement, Status
from ..programs.sources import Traced
from ..scheduler.source import Source
from . import binaries, programs, values


def explain(
    judgement: Judgement, base: Sequence[Source], head: Sequence[Source], announce: Callable[[str], object]
) -> Iterator[Explanation]:
    """The subjects' workspaces must still be held. A case that failed to run has its error for a reason."""
    blamed = {finding.case: finding for finding in judgement.blamed if not finding.failed}
    for rounds in (source.rounds for source in head if isinstance(source, Traced)):
        own = [
            case
            for case, finding in blamed.items()
            if case in rounds.about and finding.status is Status.SLOWER
        ]
        if own:
            yield from programs.explanations(rounds, list(map(blamed.pop, own)), announce)
    for explanation in binaries.explanations(list(blamed.values()), base, head):
        yield explanation
        for case in explanation.cases:
            del blamed[case]
    yield from values.explanations(list(blamed.values()))
