"""What one comparison found."""

import functools
from dataclasses import dataclass, field
from typing import Any

from ..model import Case, Explanation, Judgement, Verdict
from ..subjects.subject import Subject
from ..units import count

NO_GPU = "no GPU"


@dataclass
class Report:
    base: Subject | None = None
    head: Subject | None = None
    gpu: str = ""
    """Its name, or `NO_GPU`."""
    environment: str = ""
    judgement: Judgement = field(default_factory=Judgement)
    explanations: list[Explanation] = field(default_factory=list)
    timelines: str | None = None
    """Both sides', as the JSON that Perfetto opens."""
    warnings: list[str] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    selected: int | None = None
    """How many cases the options chose. None if the run stopped before that."""
    stopped_by: Exception | None = None
    is_interrupted: bool = False
    """Whether the user stopped it after the verdict."""
    base_role: str = "Base:"
    conclusions: list[str] = field(default_factory=list)
    """What the command adds to its comparison, as `bisect` does. `more_json` has the same for the JSON."""
    more_json: dict[str, Any] = field(default_factory=dict)

    @property
    def setting(self) -> str:
        return ", ".join(filter(None, (self.gpu, self.environment)))

    @property
    def can_be_accepted(self) -> bool:
        """Whether a line in the head's commit message would count."""
        return not self.conclusions and bool(self.head and self.head.commit)

    @functools.cached_property
    def repeats(self) -> set[Case]:
        """The blamed cases that only show a failure once more. A loosened limit is a failure of its own."""
        later = {case for explanation in self.explanations for case in explanation.cases[1:]}
        return later - {finding.case for finding in self.judgement.findings if finding.widened}

    @property
    def headline(self) -> str:
        """Where whole runs alternated, it says how closely they told an elapsed time that did not fail."""
        margins = [
            (finding.interval[1] - finding.interval[0]) / 2
            for finding in self.judgement.findings
            if finding.is_rough and finding.interval and finding.case.series.measure == "elapsed"
            if finding.verdict is not Verdict.FAIL
        ]
        precision = f" (without turns, elapsed time was checked to ±{max(margins):.1%})" if margins else ""
        untimed = f" ({self.untimed})" if self.untimed and self.judgement.verdict is Verdict.PASS else ""
        return self._verdict + untimed + precision

    @property
    def untimed(self) -> str | None:
        """How many changed kernels were not timed, in words. None if there are none."""
        number, changed = len(self.judgement.untimed), len(self.judgement.changed_kernels)
        if not number:
            return None
        if number < changed:
            return f"{count(number, 'kernel')} changed and {'was' if number == 1 else 'were'} not timed"
        return f"{count(number, 'kernel')} changed, and {'it was not' if number == 1 else 'none was'} timed"

    @property
    def _verdict(self) -> str:
        if self.judgement.verdict is Verdict.NONE:
            return "No verdict"
        if self.judgement.verdict is Verdict.FAIL:
            return f"Fail: {count(len(self.judgement.blamed) - len(self.repeats), 'regression')}"
        accepted = sum(bool(finding.accepted) for finding in self.judgement.findings)
        return f"Pass, with {accepted} accepted" if accepted else "Pass: no regression"
