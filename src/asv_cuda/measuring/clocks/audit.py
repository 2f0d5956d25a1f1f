"""The verdict on a GPU's clocks. Every round begins with it."""

from dataclasses import dataclass

from . import staircase, timers

LINE_TOLERANCE = 0.001
# The SM's rate follows its voltage and temperature, so cycles get more room than the fixed-rate clocks.
TOLERANCES = {"cycles": 0.02, "events": 0.005, "host": 0.005}
_ATTEMPTS = 3


@dataclass(frozen=True)
class Audit:
    line: staircase.Line
    timers: timers.Comparison

    @property
    def faults(self) -> list[str]:
        found = [
            f"{clock} and %globaltimer disagree by {error:.2%} (limit {TOLERANCES[clock]:.1%})"
            for clock, error in self.timers.disagreement.items()
            if not error <= TOLERANCES[clock]
        ]
        if not self.line.worst_deviation <= LINE_TOLERANCE:
            worst = self.line.worst_deviation
            found.append(f"cycles stray {worst:.2%} from the work done (limit {LINE_TOLERANCE:.1%})")
        return found


def run() -> Audit:
    """A GPU that is just waking, or a host that is preempted, spoils one attempt. A bad clock spoils all."""
    for _ in range(_ATTEMPTS):
        audit = Audit(timers=timers.compare(), line=staircase.run())
        if not audit.faults:
            break
    return audit
