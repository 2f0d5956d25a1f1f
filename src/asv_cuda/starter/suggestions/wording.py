"""What `init` says of the commands that it found."""

import shlex
from dataclasses import replace

from ...subjects.recipe import Recipe
from .candidate import Candidate

_MOST_LISTED = 3


def command_line(recipe: Recipe) -> str:
    words = ["asv-cuda", "init"]
    for name in ("build", "run", "values", "binaries"):
        value = getattr(recipe, name)
        for text in () if value is None else [value] if isinstance(value, str) else value:
            words += [f"--{name}", text]
    return shlex.join(words)


def _listed(candidates: list[Candidate], saved: Recipe) -> str:
    """Each as the shortest command that would save it in place of `saved`."""
    lines = []
    for candidate in candidates[:_MOST_LISTED]:
        recipe = candidate.recipe
        if recipe.run and (recipe.build, recipe.binaries) == (saved.build, saved.built_binaries):
            recipe = Recipe(run=recipe.run)
        elif saved.build or (saved.built_binaries and not recipe.binaries):
            recipe = replace(recipe, build=recipe.build or "")
        lines.append(f"  {command_line(recipe)}")
        lines += [f"      It {text}." for text in candidate.obstacles or candidate.doubts]
    return "\n".join(lines)


def nothing_runs(candidates: list[Candidate]) -> str:
    nearest = f" These come nearest:\n\n{_listed(candidates, Recipe())}" if candidates else ""
    return (
        f"No command was found that runs GPU code as it is, so nothing was written.{nearest}\n\n"
        "Give one that takes seconds with `asv-cuda init --run`, and any build with --build. "
        "Or start on benchmarks with `asv-cuda init --examples`."
    )


def what_is_measured(recipe: Recipe, candidates: list[Candidate]) -> str:
    """If there are candidates, `recipe` is that of the first."""
    steps = {"build": [recipe.build] if recipe.build else [], "run": recipe.run, "read": recipe.binaries}
    lines = [
        "The gate will:",
        "",
        *(f"  {step:<6} {text}" for step, texts in steps.items() for text in texts),
    ]
    if candidates:
        lines += [f"      It {text}." for text in candidates[0].doubts]
        lines += [
            "",
            "That was chosen by reading your files, and has not been run.",
            "Only the code that it runs is timed. `asv-cuda init --run CMD` replaces the command.",
        ]
    if candidates[1:]:
        lines += ["", "Others:", "", _listed(candidates[1:], recipe)]
    return "\n".join(lines)
