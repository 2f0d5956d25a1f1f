"""One commit of a comparison, and what it has given so far."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from ..machine.watch import Conditions
from ..model import Case, Cause, Missing, Outcome, Record
from .sampler import Sampler


class Suite(NamedTuple):
    sampler: Sampler
    cases: Mapping[Case, Case]
    """Each case as this suite declares it, under any case that is the same."""


class Round(NamedTuple):
    outcomes: dict[Case, Outcome]
    conditions: list[Conditions]


class Side:
    """A case is run by the first of `suites` that can measure it at this commit."""

    def __init__(self, suites: Sequence[Suite], declared: Mapping[Case, Case], *, is_base: bool) -> None:
        self.cases = list(dict.fromkeys([*(case for suite in suites for case in suite.cases), *declared]))
        self.conditions: list[Conditions] = []
        self._suites, self._declared, self._is_base = suites, declared, is_base
        self._choices = {case: [each for each in suites if case in each.cases] for case in self.cases}
        self._outcomes: dict[Case, tuple[Outcome, ...]] = {}

    def record(self, case: Case) -> Record:
        measured = next((suite.cases[case] for suite in self._choices.get(case, ())), None)
        return Record(self._declared.get(case), measured, self._outcomes.get(case, ()))

    def take_round(self, cases: Iterable[Case], before_each: Callable[[Case], object]) -> Round:
        """Measure those cases once. The round counts only once it is given to `keep`."""
        taken, cases = Round({}, []), list(cases)
        for suite in self._suites:
            try:
                for case in [case for case in cases if self._choices[case][0] is suite]:
                    before_each(case)
                    taken.outcomes[case] = outcome = suite.sampler.measure(suite.cases[case])
                    if self._is_for_the_next_suite(case, outcome):
                        del self._choices[case][0]
            finally:
                taken.conditions.extend(suite.sampler.end_round())
        return taken

    def keep(self, taken: Round) -> None:
        self.conditions += taken.conditions
        for case, outcome in taken.outcomes.items():
            self._outcomes[case] = (*self._outcomes.get(case, ()), outcome)

    def _is_for_the_next_suite(self, case: Case, outcome: Outcome) -> bool:
        """No other suite may overrule a check that found the head wrong."""
        if not isinstance(outcome, Missing) or case in self._outcomes or len(self._choices[case]) < 2:
            return False
        return self._is_base or outcome.cause is not Cause.WRONG
