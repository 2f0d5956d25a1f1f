"""Around `asv run`: end by saying what changed, and what was skipped, failed or disturbed."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from asv import util
from asv.commands.run import Run
from asv.console import log

from .. import git
from ..model import Case
from ..rounds import summary
from ..units import clipped
from . import brief, saving, spawner

_CHANGES, _SKIPS, _FAILURES = 5, 6, 12  # lines


def _changes(before: Mapping[Case, brief.Spread], after: Mapping[Case, brief.Spread]) -> Iterator[str]:
    """The gated cases that moved past their limits, and clear of their spread. The worst come first."""
    from ..judge import limits  # It imports NumPy, which asv's other commands do without.

    moved = {}
    for case in (case for case in after if case in before and case.is_gated):
        old, new, is_rate = before[case], after[case], case.series.higher_is_better
        sizes = [limits.worsening(a.value, b.value, is_rate) for a, b in ((old, new), (new, old))]
        if limits.is_past(max(sizes), case.series.limit) and (new.low > old.high or new.high < old.low):
            moved[case] = sizes[0]
    for case in sorted(moved, key=moved.__getitem__, reverse=True):
        old_value, new_value = (
            util.human_value(each[case].value, case.series.unit) for each in (before, after)
        )
        yield f"{'worse ' if moved[case] > 0 else 'better'}  {old_value} → {new_value}  {case}"


def _sum_up(conf: Any, seen: brief.Seen) -> None:
    def brief_form(lines: list[str], most: int) -> str:
        return "\n".join(lines) if log.is_debug_enabled() else clipped(lines, most, "--verbose shows them")

    log.set_nitems(0)  # The percentages are over.
    for (env, commit), values in seen.values.items() if len(seen.values) > 1 else ():
        parent = git.ask(Path(conf.repo), "rev-parse", f"{commit}^") or ""
        if lines := list(_changes(seen.values.get((env, parent), {}), values)):
            log.info(f"At {commit[:8]}, against its parent:\n{brief_form(lines, _CHANGES)}")
    runners = {
        f" [{(subject.commit or 'installed')[:8]}, {subject.env_name}]": runner
        for subject, runner in spawner.runners.items()
    }
    if skips := summary.skips(runners.values()):
        log.warning(brief_form(skips, _SKIPS))
    if warnings := summary.warnings(runners.values()):
        log.warning(brief_form(warnings, _SKIPS))
    stock = [f"FAILED: {name}\n{printed}".strip() for name, printed in seen.stock_failures.items()]
    if failures := summary.failures(runners) + stock:
        each = max(3, _FAILURES // len(failures))
        causes = [brief_form(cause.splitlines(), each) for cause in failures]
        log.error(brief_form(causes, _FAILURES // each))


def apply() -> None:
    stock = Run.run

    def run(conf: Any, **options: Any) -> Any:
        # asv's help says that a quick run is not saved, yet it would replace stored results with one round.
        if options.get("quick"):
            options["dry_run"] = True
        spawner.runners.clear()
        saving.begin(Path(conf.results_dir), appending=bool(options.get("append_samples")))
        with brief.printing() as seen:
            try:
                return stock(conf, **options)
            finally:
                _sum_up(conf, seen)

    Run.run = staticmethod(run)
