"""A new asv.conf.json, or what an existing one lacks."""

import json
import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..asv_bridge.settings import read_settings
from ..errors import Problem
from ..files import replacing
from ..subjects.recipe import KEY, Recipe
from .contents import is_taken
from .project import Project

PLUGIN = ".asv_cuda.plugin"
_TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?\*/)|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|[^\s\ufeff]""", re.DOTALL
)


def free_name(project: Project, name: str) -> str:
    """Setuptools would take a plain name for one more package, and `asv publish` empties its folder."""
    taken = is_taken(project.root, name) or (project.build_requires is not None and name != "benchmarks")
    if taken and (project.root / f"asv-{name}").exists():
        raise Problem(f"asv-{name} exists already, and would be needed. Move it aside.")
    return f"asv-{name}" if taken else name


def new(project: Project, recipe: Recipe | None) -> dict[str, Any]:
    return {
        "version": 1,
        "project": project.name,
        "repo": ".",
        "branches": ["HEAD"],
        "plugins": [PLUGIN],
        "environment_type": "cuda",
        "benchmark_dir": free_name(project, "benchmarks"),
        "results_dir": free_name(project, "results"),
        "html_dir": free_name(project, "html"),
        "env_dir": ".asv/env",
        "gate_all": True,
        # A recipe does its own building.
        **({key: list[str]() for key in project.commands()} if recipe else project.commands()),
        **({KEY: recipe.settings()} if recipe else {}),
    }


def read(path: Path) -> dict[str, Any]:
    return read_settings(path.read_bytes(), str(path))


def save_recipe(path: Path, recipe: Recipe) -> None:
    """In place of any saved one. The rest of the file stays as it is, and so does every comment."""
    text = path.read_bytes().decode("utf-8")
    newline = "\r\n" if "\r\n" in text else "\n"
    value = json.dumps(recipe.settings(), ensure_ascii=False)
    tokens = [token for token in _TOKEN.finditer(text) if not token["comment"]]
    if span := _span_of_recipe(tokens):
        start, end = span
        comments = filter(None, (token["comment"] for token in _TOKEN.finditer(text, start, end)))
        value = "".join(f"{comment}{newline}    " for comment in comments) + value
    else:
        start = end = tokens[0].end()
        value = f'{newline}    "{KEY}": {value},'
    with replacing(path.resolve()) as scratch:
        scratch.write_bytes((text[:start] + value + text[end:]).encode())


def _span_of_recipe(tokens: list[re.Match[str]]) -> tuple[int, int] | None:
    """Of its last value, which is the one that counts."""
    depth, start, span = 0, None, None
    for place, token in enumerate(tokens):
        if depth == 1 and tokens[place - 1][0] == ":" and tokens[place - 2][0].strip("\"'") == KEY:
            start = token.start()
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 1 and start is not None:
            span, start = (start, token.end()), None
    return span


def amended(saved: Recipe | None, given: Recipe) -> Recipe | None:
    """Each option replaces its own key. What the old command or the old build wrote goes with it."""
    if not saved:
        return given.over(None)
    if given.run:
        saved = replace(saved, values=(), binaries=saved.built_binaries)
    if given.measures and given.build is not None:
        saved = replace(saved, run=(), values=(), binaries=())
    changed = replace(saved, **given.settings())
    return replace(changed, build=changed.build or None).checked()


def lacking(project: Project, settings: dict[str, Any], recipe: Recipe | None) -> list[str]:
    """A line for each edit, with its JSON ready to paste."""
    wanted: dict[str, Any] = {}
    if PLUGIN not in (plugins := settings.get("plugins") or []):
        wanted["plugins"] = [*plugins, PLUGIN]
    if settings.get("environment_type") != "cuda":
        wanted["environment_type"] = "cuda"
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    if settings.get("pythons", [python]) != [python]:
        wanted["pythons"] = [python]
    # asv's default commands need packages that the cuda environment does not install.
    wanted |= {key: value for key, value in project.commands().items() if value and key not in settings}
    if project.build_requires is None and "build_command" not in settings and not settings.get("repo_subdir"):
        wanted |= {key: value for key, value in project.commands().items() if key not in settings}
    if wanted and "gate_all" not in settings:
        wanted["gate_all"] = True
    if recipe and wanted and Recipe.saved_in(settings) != recipe:
        wanted[KEY] = recipe.settings()
    return [
        f'{"change to" if key in settings else "add      "}  "{key}": {json.dumps(value)},'
        for key, value in wanted.items()
    ]
