"""Which runners build a commit of the main branch, for the pull requests that will start from it."""

from collections.abc import Mapping
from typing import Any

from ...subjects.recipe import Recipe
from .settings import Settings


def builders(chosen: Settings, configuration: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Each runner's label and container. No runner is kept waiting where there is nothing to build."""
    recipe = Recipe.saved_in(configuration)
    builds_package = configuration.get("build_command") != []  # Without one, asv has its own.
    found = {}
    if chosen.static_runner and (builds_package or (recipe and recipe.build and recipe.binaries)):
        found[chosen.static_runner] = chosen.container_for("static")
    if chosen.gpu_runner and (builds_package or (recipe and recipe.build)):
        found[chosen.gpu_runner] = chosen.container_for("gpu")
    return [{"runner": runner, "container": container} for runner, container in found.items()]
