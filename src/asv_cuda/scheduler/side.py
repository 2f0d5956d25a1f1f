"""One subject's sources, and what they have given so far."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..machine.watch import Conditions
from ..model import Case, Cause, Missing, Outcome, Record, Value
from .source import Source


@dataclass
class Samples:
    outcomes: dict[Case, list[Outcome]] = field(default_factory=dict)
    """One for each round."""
    conditions: list[Conditions] = field(default_factory=list)
    """What each process that used the GPU saw there."""

    def numbers(self, case: Case) -> list[float]:
        """None at all if any round failed, since a wrong computation has no time."""
        outcomes = self.outcomes.get(case, [])
        numbers = [outcome.number for outcome in outcomes if isinstance(outcome, Value)]
        return numbers if len(numbers) == len(outcomes) else []

    def warnings(self) -> dict[Case, Sequence[str]]:
        """What the timers and checks said about each case, in the first round in which they said anything."""
        values = ((case, last) for case, outcomes in self.outcomes.items() for last in reversed(outcomes))
        return {case: value.warnings for case, value in values if isinstance(value, Value) and value.warnings}

    def missing(self) -> dict[Case, Missing]:
        return {case: last for case, (*_, last) in self.outcomes.items() if isinstance(last, Missing)}

    def lacks(self, case: Case, rounds: int) -> bool:
        """A count or a skip will not change, and a failure must not be hidden by a luckier round."""
        taken = self.outcomes.get(case, [])
        return len(taken) < rounds and not (taken and (case.series.exact or isinstance(taken[-1], Missing)))


class Side:
    """A case is measured by the first of `sources` that can measure it."""

    def __init__(
        self,
        sources: Sequence[Source],
        declared: Mapping[Case, Case] | None = None,
        *,
        is_base: bool = False,
        samples: Samples | None = None,
    ) -> None:
        """`declared` has the cases that the subject itself promises to have."""
        self.sources, self._declared, self.is_base = sources, declared or {}, is_base
        self.samples = samples or Samples()
        self._choices: dict[Case, list[Source]] = {}
        for source in sources:
            for case in source.cases:
                self._choices.setdefault(case, []).append(source)
        self.cases = list(dict.fromkeys([*self._choices, *self._declared]))

    def record(self, case: Case) -> Record:
        measured = self.source_of(case)[1] if case in self._choices else None
        return Record(self._declared.get(case), measured, tuple(self.samples.outcomes.get(case, ())))

    def source_of(self, case: Case) -> tuple[Source, Case]:
        """What measures the case, and the case as that declares it."""
        source = self._choices[case][0]
        return source, source.cases[case]

    def keep(self, case: Case, outcome: Outcome) -> None:
        self.samples.outcomes.setdefault(case, []).append(outcome)

    def try_next_source(self, case: Case, outcome: Outcome) -> bool:
        """If its first try gave no value, and there is another. A wrong head or a refusal stands."""
        if not isinstance(outcome, Missing) or case in self.samples.outcomes or len(self._choices[case]) < 2:
            return False
        if outcome.cause is Cause.REFUSED or (outcome.cause is Cause.WRONG and not self.is_base):
            return False
        del self._choices[case][0]
        return True
