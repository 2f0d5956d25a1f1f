"""What the previous run of this workflow on the same commit concluded."""

import json
import os
import subprocess
import time
from typing import Any

from ...errors import Problem

PATIENCE_MINUTES = 340
"""GitHub stops a job on its own runners after 360."""
_TRIES = 3


def conclusions(run_id: str) -> dict[str, str] | None:
    """By job, once that run has ended. None if no earlier run has reached a verdict."""
    own = _ask(f"runs/{run_id}")
    query = f"event=pull_request&head_sha={own['head_sha']}&per_page=100"
    runs = _ask(f"workflows/{own['workflow_id']}/runs?{query}")["workflow_runs"]
    began = time.monotonic()
    # Only runs that started before this one, so that two never wait for each other.
    for run in sorted((each for each in runs if _order(each) < _order(own)), key=_order, reverse=True):
        while _ask(f"runs/{run['id']}")["status"] != "completed":
            if (waited := time.monotonic() - began) > 60 * PATIENCE_MINUTES:
                raise Problem(f"{run['html_url']} has not ended. When it has, run this workflow again.")
            time.sleep(min(0.2 + waited / 2, 30))
        jobs = {job["name"]: job["conclusion"] for job in _ask(f"runs/{run['id']}/jobs")["jobs"]}
        if "verdict" in jobs:
            print(f"Repeating the verdict of {run['html_url']}")
            return jobs
    return None


def _order(run: dict[str, Any]) -> tuple[str, int]:
    """A run that is started again keeps its id, and counts from its new start."""
    return run["run_started_at"], run["id"]


def _ask(path: str) -> Any:
    command = ["gh", "api", f"repos/{os.environ['GITHUB_REPOSITORY']}/actions/{path}"]
    for attempt in range(_TRIES):
        time.sleep(attempt**2 / 2)
        try:
            return json.loads(subprocess.run(command, stdout=subprocess.PIPE, timeout=60, check=True).stdout)
        except (subprocess.SubprocessError, ValueError):
            continue
    raise Problem("GitHub did not say how the earlier run ended. Run this workflow again.")
