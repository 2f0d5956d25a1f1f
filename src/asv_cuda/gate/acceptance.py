"""The commit trailer that accepts a slowdown: `Accept-Slowdown: CASES -- REASON`."""

import fnmatch
import re
from dataclasses import dataclass

from ..rounds.cases import Case

TRAILER = "Accept-Slowdown"
FORM = f"{TRAILER}: CASES -- REASON"


@dataclass(frozen=True)
class Acceptance:
    cases: str
    """A case as the report prints it, or a benchmark's name. `*` stands for any text."""
    reason: str

    @classmethod
    def parse(cls, value: str) -> "Acceptance | None":
        cases, _, reason = (part.strip() for part in value.partition(" -- "))
        return cls(cases, reason) if cases and reason else None

    def covers(self, case: Case) -> bool:
        return any(fnmatch.fnmatchcase(_bare(text), _bare(self.cases)) for text in (str(case), case.name))


def _bare(text: str) -> str:
    """Quotes and spaces do not matter, since a shell or an editor may have had its way with them."""
    return re.sub(r"""[\s'"`\u2018\u2019\u201c\u201d]""", "", text)
