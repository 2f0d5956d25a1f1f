"""Around `asv run`: end by saying what changed, and what was skipped, failed or disturbed."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from asv import util
from asv.commands.run import Run
from asv.console import log

from .. import git
from ..model import Case
from ..scheduler import summary
from ..units import clipped
from . import brief, saving, spawner

_CHANGES, _SKIPS, _FAILURES = 5, 6, 12  # lines


def _changes(history: Sequence[Mapping[Case, brief.Spread]], parent: int, commit: int) -> Iterator[str]:
    """The gated cases that differ between two places in a run's commits, by the site's rule. Worst first."""
    import numpy as np  # Here, since asv's other commands do without it.

    from ..judge import limits, stored

    before, after, moved = history[parent], history[commit], {}
    for case in (case for case in after if case in before and case.is_gated):
        old, new, is_rate = before[case].value, after[case].value, case.series.higher_is_better
        rule = stored.limit(case), is_rate
        if old == new or not any(stored.tests(old, new, 0, 0, *rule)[:2]):
            continue  # The errors take longer to find.
        values, low, high, samples = np.array([each.get(case, [np.nan] * 4) for each in history], float).T
        one_node = errors = np.zeros(len(history))
        if not case.series.exact:  # Where nothing tells the noise, the limit alone decides.
            errors = np.nan_to_num(stored.errors(values, low, high, samples, one_node))
        if any(stored.tests(old, new, errors[parent], errors[commit], *rule)[:2]):
            moved[case] = limits.worsening(old, new, is_rate)
    for case in sorted(moved, key=moved.__getitem__, reverse=True):
        old_value, new_value = (
            util.human_value(each[case].value, case.series.unit) for each in (before, after)
        )
        yield f"{'worse ' if moved[case] > 0 else 'better'}  {old_value} → {new_value}  {case}"


def _sum_up(conf: Any, seen: brief.Seen) -> None:
    def brief_form(lines: list[str], most: int) -> str:
        return "\n".join(lines) if log.is_debug_enabled() else clipped(lines, most, "--verbose shows them")

    log.set_nitems(0)  # The percentages are over.
    for env, commit in seen.values if len(seen.values) > 1 else ():
        history = {each: values for (name, each), values in seen.values.items() if name == env}
        if (parent := git.ask(Path(conf.repo), "rev-parse", f"{commit}^")) not in history:
            continue
        if lines := list(_changes(list(history.values()), *map(list(history).index, (parent, commit)))):
            log.info(f"At {commit[:8]}, against its parent:\n{brief_form(lines, _CHANGES)}")
    taken = {
        f" [{(installed.commit or 'installed')[:8]}, {installed.env_name}]": samples
        for installed, samples in spawner.samples.items()
    }
    if skips := summary.skips(taken.values()):
        log.warning(brief_form(skips, _SKIPS))
    if warnings := summary.warnings(taken.values()):
        log.warning(brief_form(warnings, _SKIPS))
    stock = [f"FAILED: {name}\n{printed}".strip() for name, printed in seen.stock_failures.items()]
    if failures := summary.failures(taken) + stock:
        each = max(3, _FAILURES // len(failures))
        causes = [brief_form(cause.splitlines(), each) for cause in failures]
        log.error(brief_form(causes, _FAILURES // each))


def apply() -> None:
    stock = Run.run

    def run(conf: Any, **options: Any) -> Any:
        # asv's help says that a quick run is not saved, yet it would replace stored results with one round.
        if options.get("quick"):
            options["dry_run"] = True
        spawner.samples.clear()
        saving.begin(Path(conf.results_dir), appending=bool(options.get("append_samples")))
        with brief.printing() as seen:
            try:
                return stock(conf, **options)
            finally:
                _sum_up(conf, seen)

    Run.run = staticmethod(run)
