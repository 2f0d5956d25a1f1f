"""Where values come from: our benchmarks, asv's own, a traced program, a JSON report, or machine code."""

import abc
from collections.abc import Generator, Iterator, Mapping, Sequence

from ..machine.watch import Conditions
from ..model import Case, Outcome

Turns = Generator[bool, bool, Outcome]
"""A case that is being measured. After each turn it says whether it has enough, and is told if both have."""


class Source(abc.ABC):
    """It belongs to one subject. Only a source that keeps processes alive needs more than `turns`."""

    cases: Mapping[Case, Case]
    """Each case as this source declares it, under any case that is the same."""

    @abc.abstractmethod
    def turns(self, case: Case, core: int | None) -> Turns:
        """Take one sample: in turns on that core, or with none, all at once. Raises only `MachineFault`."""

    def measure(self, case: Case) -> Outcome:
        try:
            next(self.turns(case, None))
        except StopIteration as end:
            return end.value
        raise AssertionError("A case that has no partner gave its turn away.")

    def prepare(self, cases: Sequence[Case]) -> None:
        """Before the first round."""

    def start_ahead(self, case: Case, rounds: int, opens_gpu: bool) -> Sequence[Iterator[None]]:
        """The processes for this case and the next rounds. Each yields between the steps of its start."""
        return ()

    def kill(self) -> None:
        """Begin `end_process`. Letting go of a GPU takes a while, and several can do that at once."""

    def end_process(self) -> None:
        """The next sample gets a fresh one."""

    def release(self) -> None:
        """End the processes that were started ahead."""

    def end_round(self) -> list[Conditions]:
        """Returns what each process of the round saw on the GPU."""
        return []
