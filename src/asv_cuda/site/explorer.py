"""asv-tachyon, with the history in the files that asv's own site has."""

import importlib.resources
import json
import re
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import links
from .history import History, Line

_ROOT = '<div id="root"></div>'
# The text stands until the explorer starts. The style keeps many cases from pushing the chart off screen.
_OUR_ROOT = (
    "<style>.param-chips { max-height: 9rem; overflow-y: auto }</style>"
    '<div id="root">The explorer needs a web server, such as <code>asv-cuda serve</code>.</div>'
)


def graph_path(line: Line, name: str, folder: str = "graphs") -> str:
    parts = [*sorted(f"{key}-{value}" for key, value in line.params.items()), f"{name}.json"]
    return "/".join([folder, *(re.sub(r'[<>:"/\\|?*\x00-\x1f]', "_", part) for part in parts)])


def write(site: Path, history: History, described: Mapping[str, Any]) -> None:
    """`described` has the entries of index.json from the configuration, the suite and git's tags."""
    shutil.copytree(
        str(importlib.resources.files("asv_tachyon") / "static"), site, copy_function=shutil.copyfile
    )
    for folder in (site, site / "assets"):
        folder.chmod(0o755)  # They were given the mode of the package's, which may be read-only.
    shell = (site / "index.html").read_text(encoding="utf-8")
    (site / links.EXPLORER).write_text(shell.replace(_ROOT, _OUR_ROOT), encoding="utf-8")
    commits = {commit for line in history.lines for commit in line.commits}
    params = [line.params for line in history.lines]
    index = {
        **described,
        "revision_to_hash": {commit.revision: commit.hash for commit in commits},
        "revision_to_date": {commit.revision: commit.date for commit in commits},
        "params": {key: sorted({each[key] for each in params}) for key in next(iter(params), ())},
        "graph_param_list": params,
        "machines": {line.machine["machine"]: line.machine for line in history.lines},
    }
    _save(site / "index.json", index)
    _save(site / "commits.json", {"by_revision": {commit.revision: commit.subject for commit in commits}})
    # It asks for each of these whether or not there is anything in it.
    _save(site / "profiles.json", {})
    _save(site / "regressions-ignore.json", [])
    for line in history.lines:
        for name, series in history.suite.items():
            _save(site / graph_path(line, name), _graph(line, name, bool(series.axes)))
            _save(site / graph_path(line, name, "samples"), {})


def _graph(line: Line, name: str, has_params: bool) -> list[tuple[int, Any]]:
    if name not in line.series:
        return []
    values = line.series[name].values
    rows = np.where(np.isnan(values), np.array(None), values).tolist()
    filled = np.flatnonzero(np.isfinite(values).any(axis=1))
    return [(line.commits[index].revision, rows[index] if has_params else rows[index][0]) for index in filled]


def _save(path: Path, content: object) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, separators=(",", ":")))
