"""One run of the gate, from two names to a report."""

import contextlib
import importlib
import time
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from .. import git
from ..asv_bridge import configuration
from ..asv_bridge.checkouts import Project
from ..errors import Problem
from ..judge import trailers
from ..judge.verdict import Judge
from ..machine import gpus
from ..model import Case, Judgement, Pair, select
from ..programs.recipe import Recipe
from . import programs, revisions, sides
from .comparison import Comparison, Contest, Progress
from .layout import NO_GPU, Report


@dataclass(frozen=True)
class Options:
    config: Path | None = None
    patterns: Sequence[str] | None = None
    static_only: bool = False
    every_kind: bool | None = None
    recipe: Recipe = field(default_factory=Recipe)


def gate(
    base: str, head: str, options: Options, progress: Progress, announce: Callable[[str], object]
) -> Report:
    """Whatever stops the run leaves it with no verdict, so that it is never taken for a regression."""
    report, began = Report(), time.monotonic()
    try:
        with contextlib.ExitStack() as stack:
            # Each takes a third of a second, which is spent while the commits are installed.
            background = stack.enter_context(ThreadPoolExecutor())
            background.submit(importlib.import_module, "scipy.special")
            find_gpu = background.submit(lambda: None if options.static_only else gpus.measured()).result
            project = None if options.recipe.measures else Project(_configuration(options.config))
            repository = project.repository if project else git.root()
            report.base, report.head = old, new = revisions.sides(repository, base, head)
            report.warnings += revisions.staleness(repository, base, head)
            gpu, commits = find_gpu(), (old.commit, new.commit)
            report.gpu, report.environment = (
                gpu.name if gpu else NO_GPU,
                project.environment if project else "",
            )
            contests, versions = _sources(project, commits, options, report.warnings)
            if any(each.recipe for each in versions):
                contests.append(
                    programs.prepare(
                        repository, versions, stack, announce, gpu=gpu, static_only=options.static_only
                    )
                )
            comparison = Comparison(contests, Judge())
            cases = _selected(comparison, options, has_gpu=bool(gpu))
            report.selected = len(cases)
            accepting = trailers.parse(git.messages(repository, *commits))
            report.judgement = comparison.run(cases, accepting, progress)
        report.warnings += report.judgement.warnings
        report.seconds["total"] = round(time.monotonic() - began, 1)
        report.seconds["first_pass"] = round(comparison.first_stage_ended - began, 1)
    except programs.BrokenBranch as broken:
        report.judgement = broken.judgement
    except (Problem, OSError) as problem:
        report.judgement = Judgement(inconclusive=[str(problem)])
    except KeyboardInterrupt:
        report.judgement = Judgement(inconclusive=["Interrupted."])
    except Exception:
        cause = f"The gate itself failed, which is a bug:\n{traceback.format_exc()}"
        report.judgement = Judgement(inconclusive=[cause])
    return report


def _configuration(path: Path | None) -> object:
    if not (path or any(Path().glob("asv.conf.json*"))):
        raise Problem(
            "There is no asv.conf.json here. Name what to measure with --run or --binaries, "
            "give --config, or run `asv-cuda init`."
        )
    return configuration.load(path)


def _sources(
    project: Project | None, commits: tuple[str, str], options: Options, warnings: list[str]
) -> tuple[list[Contest], list[programs.Version]]:
    """The suite's two sides, if it is measured, and each commit's recipe."""
    if not project:
        if options.config or any(Path().glob("asv.conf.json*")):
            warnings.append("Only what the options name was measured, and nothing that asv.conf.json names.")
        return [], [programs.Version(commit, options.recipe.checked()) for commit in commits]
    versions = programs.saved(project, commits, options.recipe, warnings)
    contest, more = sides.prepare(project, *commits, sides.Scope(options.every_kind))
    warnings += more
    if contest.head.cases and project.skips_its_package:
        warnings.append(
            'No commit of this package is installed, since "install_command" is empty. '
            "A benchmark that imports a copy from pip measures that same copy on both sides."
        )
    return [contest], versions


def _selected(comparison: Comparison, options: Options, *, has_gpu: bool) -> list[Case]:
    pairs = {pair.case: pair for pair in comparison.pairs()}
    if options.static_only and not pairs:
        return []
    cases = [
        case
        for case in select(pairs, options.patterns)
        if (not options.static_only or False in _needs_gpu(pairs[case]))
        and (options.patterns or _can_matter(pairs[case]))
    ]
    if not has_gpu and any(_needs_gpu(pairs[case]) == {True} for case in cases):
        raise Problem(programs.NO_GPU)
    return cases


def _declarations(pair: Pair) -> list[Case]:
    """What each commit says. If only one counted, a branch could take a case out of the gate."""
    return [case for side in (pair.base, pair.head) for case in (side.declared, side.measured) if case]


def _needs_gpu(pair: Pair) -> set[bool | None]:
    return {case.series.needs_gpu for case in _declarations(pair)}


def _can_matter(pair: Pair) -> bool:
    """A control with no limit tells of neither the commits nor the machine's steadiness."""
    return not all(case.is_control and case.series.limit is None for case in _declarations(pair))
