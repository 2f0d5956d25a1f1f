"""From a command line to a report: what `gate`, `compare` and `bisect` take for their subjects."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .. import git
from ..asv_bridge import configuration
from ..asv_bridge.checkouts import Project
from ..errors import Problem
from ..judge import trailers
from ..report.report import Report
from ..subjects import revisions, snapshot
from ..subjects.recipe import Recipe
from ..subjects.subject import Subject
from . import programs
from .bisection import Bisection
from .compare import Options, compare


def gate(base: str, head: str | None, recipe: Recipe, config: Path | None, options: Options) -> Report:
    """With no `head`, the working tree as it is."""
    project, repository, warnings = _find_project(recipe, config)
    old, new = revisions.sides(repository, base, head)
    warnings += revisions.staleness(repository, base, *([head] if head else []))
    if head and new.commit == git.ask(repository, "rev-parse", "HEAD") and snapshot.has_edits(repository):
        warnings.append(f"Your uncommitted edits were not measured. `asv-cuda gate {base}` measures them.")
    if project:
        old, new = programs.with_saved_recipes(project, old, new, recipe, warnings)
    else:
        old, new = replace(old, recipe=recipe), replace(new, recipe=recipe)
    _require_use_of_limit(recipe, [old.recipe, new.recipe], options)
    accepting = trailers.parse(git.messages(repository, str(old.commit), str(new.commit)))
    report = compare(old, new, replace(options, project=project, accepting=accepting))
    return replace(report, base_role="Merge base with", warnings=warnings + report.warnings)


def two_commands(first: str, second: str, recipe: Recipe, options: Options) -> Report:
    """`recipe` has one report and one glob for both, or one for each. Its build runs once, for both."""
    if len(recipe.values) > 2 or len(recipe.binaries) > 2:
        raise Problem("Give --values and --binaries once for both commands, or twice, once for each.")
    base = replace(recipe, run=(first,), values=recipe.values[:1], binaries=recipe.binaries[:1])
    base = replace(base, alias=base.commands[0].label)
    head = replace(base, build=None, run=(second,), values=recipe.values[-1:], binaries=recipe.binaries[-1:])
    _require_use_of_limit(recipe, [base], options)
    return compare(Subject(first, recipe=base.checked()), Subject(second, recipe=head.checked()), options)


def bisect(good: str, bad: str | None, recipe: Recipe, config: Path | None, options: Options) -> Report:
    """As in history, the working tree's recipe measures every commit."""
    project, repository, warnings = _find_project(recipe, config)
    old, new = revisions.sides(repository, good, bad or "HEAD")
    chosen = recipe.over(project.recipe()) if project else recipe
    _require_use_of_limit(recipe, [chosen], options)
    report = Bisection(repository, chosen, replace(options, project=project, retries=False)).run(old, new)
    return replace(report, warnings=warnings + report.warnings)


def _require_use_of_limit(given: Recipe, used: Sequence[Recipe | None], options: Options) -> None:
    if given.limit is not None and options.static_only and not any(own and own.binaries for own in used):
        raise Problem(
            "--limit would have no effect, since --static-only runs no program and there are no --binaries. "
            "Leave it out. A benchmark's limit is in its `@series`."
        )


def _find_project(recipe: Recipe, config: Path | None) -> tuple[Project | None, Path, list[str]]:
    """With its repository, and any warning. There is none if the options name what to measure."""
    is_configured = config or any(Path().glob("asv.conf.json*"))
    if recipe.measures:
        recipe.checked()
        warning = "Only what the options name was measured, and nothing that asv.conf.json names."
        return None, git.root(), [warning] if is_configured else []
    if not is_configured:
        raise Problem(
            "There is no asv.conf.json here. Name what to measure with --run or --binaries, "
            "give --config, or run `asv-cuda init`."
        )
    project = Project(configuration.load(config))
    return project, project.repository, []
