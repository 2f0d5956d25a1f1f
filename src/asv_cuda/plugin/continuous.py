"""`asv continuous`, with asv's flags, table and exit statuses, and the gate's measurement and judge."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from asv import util
from asv.commands.continuous import Continuous
from asv.commands.run import Run
from asv.console import log
from asv.machine import Machine
from asv.repo import NoSuchNameError, get_repo
from asv_runner.console import color_print

from .. import git
from ..errors import NothingSelected, Problem
from ..model import Judgement, Status, Verdict
from ..subjects import revisions
from ..subjects.recipe import Recipe
from ..subjects.subject import Subject
from ..suites.sources import QUICK
from ..units import count

if TYPE_CHECKING:
    from ..judge.verdict import Judge
    from ..report.report import Report

_APPENDED_ROUNDS = 7


def _commits(repo: Any, base: str | None, branch: str | None) -> tuple[str, str]:
    try:
        head = repo.get_hash_from_name(branch)
        return repo.get_hash_from_name(base or f"{head}^"), head
    except NoSuchNameError as error:
        raise util.UserError(
            f"Unknown commit {error}. Fetch it, or name it with its remote, as origin/main."
        ) from None


def _compare(conf: Any, base: str, head: str, judge: "Judge", options: dict[str, Any]) -> dict[str, "Report"]:
    """For each environment, by its name."""
    from ..asv_bridge.checkouts import Project
    from ..comparing import programs, suites
    from ..comparing.compare import Options, compare
    from ..judge import trailers

    @contextlib.contextmanager
    def progress(number: int, cases: int) -> Iterator[Callable[[str], None]]:
        if number in (1, 2, 3, 5, 8, 12, 20, 30, 50):
            log.info(f"Benchmarking round {number}: {count(cases, 'case')}")
        yield lambda name: log.dot()

    scope = suites.Scope(True, judge.shown_limit, options["attribute"])
    patterns = [options["bench"]] if isinstance(options.get("bench"), str) else options.get("bench")
    found = {}
    for place in range(Project(conf, options.get("env_spec")).environment_count):
        project, warnings = Project(conf, options.get("env_spec"), place), list[str]()
        log.info(f"Comparing {base[:8]} with {head[:8]} in {project.environment}")
        old, new = (Subject.at(project.repository, commit) for commit in (base, head))
        if not place:  # No environment of asv's shapes a program.
            old, new = programs.with_saved_recipes(project, old, new, Recipe(), warnings)
        accepting = trailers.parse(git.messages(project.repository, base, head))
        with log.indent():
            chosen = Options(
                progress, log.info, project, scope, judge, patterns, accepting, requires_gpu=False
            )
            report = compare(old, new, chosen)
        if isinstance(report.stopped_by, NothingSelected):
            raise util.UserError(str(report.stopped_by))
        if report.stopped_by:
            raise report.stopped_by
        found[project.environment] = report
        for line in (*warnings, *report.warnings):
            log.warning(line)
    return found


def _run(conf: Any, branch: str | None = None, base: str | None = None, **options: Any) -> int:
    # Imported only now, since asv's other commands need not wait for NumPy.
    from ..judge.verdict import Judge
    from . import table

    Machine.load()  # A driver with no usable GPU is an error.
    (repo := get_repo(conf)).pull()
    branch = branch or conf.branches[0]
    old, new = _commits(repo, base, branch)
    attribute = {
        **(options.get("attribute") or {}),
        **(QUICK if options.get("quick") else {}),
    }
    least = max(0.0, round((options.get("factor") or 1.1) - 1, 12))
    judge = Judge(
        max(1, int(attribute.get("rounds", Judge.least_rounds))), options.get("use_stats", True), least
    )
    try:
        for name in filter(None, (base, branch)):
            revisions.require_one_meaning(Path(repo._path), name)
            for line in revisions.staleness(Path(repo._path), name):
                log.warning(line)
        found = _compare(conf, old, new, judge, {**options, "attribute": attribute})
    except Problem as problem:
        log.error(str(problem))
        return int(Verdict.NONE)
    if options.get("append_samples"):  # That flag asks for the stored results to grow.
        passed = (
            "bench",
            "machine",
            "env_spec",
            "append_samples",
            "interleave_rounds",
            "launch_method",
            "quick",
        )
        Run.run(
            conf,
            range_spec=[new, old],
            attribute={"rounds": _APPENDED_ROUNDS, **attribute},
            **{k: options[k] for k in passed if k in options},
        )
    titles = [
        f"[{commit[:8]}]" + (f" <{name}>" if (name := repo.get_name_from_hash(commit)) else "")
        for commit in (old, new)
    ]
    table.show(found, titles, options)
    return int(_conclude([report.judgement for report in found.values()]))


def _conclude(judgements: list[Judgement]) -> Verdict:
    """As in asv, a case that fails on either side gives 2."""
    findings = [finding for judgement in judgements for finding in judgement.findings]
    verdicts = {judgement.verdict for judgement in judgements}
    has_failures = any(finding.failed or finding.failed_on_base for finding in findings)
    if has_failures or (Verdict.NONE in verdicts and Verdict.FAIL not in verdicts):
        color_print("NO VERDICT.", "red")
        return Verdict.NONE
    if Verdict.FAIL in verdicts:
        color_print("SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE DECREASED.", "red")
        return Verdict.FAIL
    if any(finding.accepted for finding in findings):
        color_print("SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY, AND A TRAILER ACCEPTS THAT.", "green")
    elif any(finding.status is Status.FASTER and finding.case.is_gated for finding in findings):
        color_print("SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE INCREASED.", "green")
    else:
        color_print("BENCHMARKS NOT SIGNIFICANTLY CHANGED.", "green")
    return Verdict.PASS


def apply() -> None:
    Continuous.run = staticmethod(_run)
