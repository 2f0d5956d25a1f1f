"""`asv-cuda init`"""

import contextlib
import json
import os
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import typer

from ..errors import Problem
from ..machine import gpus
from ..starter import configuration, contents, suggestions, workflows
from ..starter.project import Project
from ..starter.suggestions import Candidate, Tree, wording
from ..subjects.recipe import KEY, Recipe
from ..units import printable
from . import output, recipes

_NO_WORKFLOWS = "No workflow was written, since this repository is not on GitHub. Any CI can run that gate."


def init(
    build: recipes.BuildOption = None,
    run: recipes.RunOption = None,
    values: recipes.ValuesOption = None,
    binaries: recipes.BinariesOption = None,
    timeout: recipes.TimeoutOption = None,
    limit: recipes.LimitOption = None,
    turns: recipes.TurnsOption = None,
    examples: Annotated[bool, typer.Option("--examples", help="Write example benchmarks.")] = False,
    history: Annotated[
        bool, typer.Option("--history", help="Also write the workflows that record history and publish it.")
    ] = False,
) -> None:
    """Set this git repository up to measure its own code. With no --run, find a command that does."""
    project = Project.here()
    existing = project.asv_configuration()
    settings = configuration.read(existing) if existing else {}
    saved = Recipe.saved_in(settings)
    recipe = recipes.of(build, run, values, binaries, timeout, limit, turns)
    folder = existing.parent.relative_to(project.root) if existing else Path()
    has_benchmarks = bool(existing) and contents.has_benchmarks(project.root / _suite(folder, settings))
    candidates: list[Candidate] = []
    if not (recipe.measures or recipe.build or recipe.values or saved or examples or has_benchmarks):
        tree = Tree(project.root)
        examples = not tree.has_code
        candidates = [] if examples else suggestions.ranked(tree, _capability())
        if not examples and (not candidates or candidates[0].obstacles):
            raise Problem(wording.nothing_runs(candidates))
        if candidates:
            recipe = replace(candidates[0].recipe, **recipe.settings())
    chosen = configuration.amended(saved, recipe)
    if existing and (edits := configuration.lacking(project, settings, chosen)):
        _ask_for(existing.relative_to(project.root), edits)
        return
    settings = settings or configuration.new(project, chosen)
    files = _own_files(project, folder, settings, examples=examples, history=history)
    automation = {}
    if project.may_be_on_github:
        automation = workflows.files_for(
            project,
            folder,
            settings.get("results_dir", "results"),
            has_benchmarks=has_benchmarks or examples,
            needs_toolkit=bool(chosen),
            history=history,
        )
    _write(project.root, files | automation)
    if existing and chosen and chosen != saved:
        configuration.save_recipe(existing, chosen)
        _say(f'  saved  "{KEY}" in {existing.relative_to(project.root)}')
        if saved:
            _say(f"\nIt was: {wording.command_line(saved)}")
    if chosen:
        _say(f"\n{wording.what_is_measured(chosen, candidates)}")
    if history or examples or has_benchmarks:
        _say("\nTo follow history, commit these, and run `asv run`, `asv publish` and `asv-cuda serve`.")
    _say_what_is_next(project, folder, automation, builds_wheels=not (existing or chosen))


def _suite(folder: Path, settings: dict[str, Any]) -> Path:
    return Path(os.path.normpath(folder / settings.get("benchmark_dir", "benchmarks")))


def _capability() -> int | None:
    """A broken driver is for `doctor` and the gate to report."""
    with contextlib.suppress(Problem):
        if gpu := gpus.measured():
            return gpu.capability
    return None


def _own_files(
    project: Project, folder: Path, settings: dict[str, Any], *, examples: bool, history: bool
) -> dict[Path, str]:
    """All but the workflows. A folder that exists is the user's, and gets no .gitignore."""
    files = {}
    if not project.asv_configuration():
        files[Path("asv.conf.json")] = json.dumps(settings, indent=4, ensure_ascii=False) + "\n"
    for path, text in contents.ignores(settings, history=history, benchmarks=examples).items():
        if not (project.root / folder / path.parent).exists():
            files[folder / path] = text
    suite = _suite(folder, settings)
    modules = [path.read_bytes() for path in (project.root / suite).glob("**/*.py")]
    if examples and not any(b"asv_cuda" in module for module in modules):
        files |= contents.example(project.root, suite, configuration.free_name(project, "kernels"))
    return files


def _say(text: str) -> None:
    output.out.print(printable(text), soft_wrap=True)


def _ask_for(path: Path, edits: list[str]) -> None:
    _say(f"asv is already set up here, so nothing was written. In {path}:\n")
    _say("\n".join(f"  {line}" for line in edits))
    _say(
        "\nThen run `asv-cuda init` again, for the workflows.\n"
        "Your stored results stay. New ones begin a new line, since the machine is named after its hardware."
    )


def _write(root: Path, files: dict[Path, str]) -> None:
    for path in files:
        if blocker := next((each for each in path.parents if (root / each).is_file()), None):
            raise Problem(f"{blocker} is a file, and {path} needs a folder there. Move it aside.")
    _say(f"In {root}:")
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        try:
            with (root / path).open("x", encoding="utf-8") as file:
                file.write(text)
        except FileExistsError:
            _say(f"  kept   {path}")
        else:
            _say(f"  wrote  {path}")


def _say_what_is_next(
    project: Project, folder: Path, automation: dict[Path, str], *, builds_wheels: bool
) -> None:
    where = f"cd {shlex.quote(str(folder))} && " if folder.name else ""
    _say(f"\nTo compare your working tree with {project.branch}:\n")
    _say(f"  {where}asv-cuda gate {shlex.quote(project.branch)}")
    for step in workflows.next_steps(automation) if automation else [_NO_WORKFLOWS]:
        _say(f"\n{step}")
    if builds_wheels and (lacking := project.lacking_for_build()):
        _say(
            f"\nEach commit's build will download {', '.join(lacking)}. With no network, install that "
            'here and add --no-build-isolation to "build_command".'
        )
