"""Results folders of made-up values, in asv's format."""

import json
import math
import subprocess

from asv_cuda.site import loading
from asv_cuda.site.accepting import Accepting
from asv_cuda.site.history import Commit
from asv_cuda.site.report import Report
from asv_cuda.store import provenance

COLUMNS = [
    "result",
    "params",
    "version",
    "started_at",
    "duration",
    "stats_q_25",
    "stats_q_75",
    "stats_repeat",
]


def benchmark(name, params=None, **attributes):
    axes = params or {}
    fixed = {"name": name, "type": "track", "code": "", "unit": "seconds", "version": "1"}
    declared = {
        "gated": attributes.get("limit", 0.01) is not None,
        "limit": 0.01,
        "exact": False,
        "control": False,
    }
    shape = {"params": [list(map(repr, values)) for values in axes.values()], "param_names": list(axes)}
    return {**fixed, **declared, **shape, **attributes}


def commits(project, messages):
    """Give a new repository a commit for each message, each changing a file. Returns their hashes."""
    script = "".join(
        f"commit refs/heads/main\ncommitter test <test> {1767225600 + 3600 * number} +0000\n"
        f"data {len(message.encode())}\n{message}\n"
        f"M 644 inline counter\ndata <<END\n{number}\nEND\n"
        for number, message in enumerate(messages)
    )
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=project.path, input=script.encode(), check=True, timeout=120
    )
    project.git("read-tree", "--reset", "-u", "main")
    return project.git("rev-list", "--first-parent", "--reverse", "main").split()


class Folder:
    def __init__(self, path, *benchmarks):
        self.path, self.benchmarks = path, {each["name"]: each for each in benchmarks}
        path.mkdir(parents=True, exist_ok=True)
        (path / "benchmarks.json").write_text(json.dumps({**self.benchmarks, "version": 2}))

    def add(
        self, commit, values, *, gpu="G1", driver="580", cupy="14", node="one", at=1000, samples=3, **noted
    ):
        """`values` has a list for each benchmark, and `noted` more of the provenance. Returns its path."""
        machine = {"machine": f"{gpu.lower()}_cpu_r{driver}", "gpu": gpu, "cpu": "CPU", "driver": driver}
        folder = self.path / machine["machine"]
        folder.mkdir(exist_ok=True)
        (folder / "machine.json").write_text(json.dumps({**machine, "version": 1}))
        rows = {
            name: [each, self.benchmarks[name]["params"], self.benchmarks[name]["version"], at, 0.1]
            + [[None if v is None or math.isnan(v) else v * share for v in each] for share in (0.999, 1.001)]
            + [[samples] * len(each)]
            for name, each in values.items()
        }
        env = {
            "env_name": f"cuda-cupy{cupy}",
            "python": "3.12",
            "requirements": {"cupy": cupy},
            "env_vars": {},
        }
        content = {
            "commit_hash": commit,
            "date": at,
            "params": {**machine, "python": "3.12", "cupy": cupy},
            **env,
        }
        path = folder / f"{commit[:8]}-{env['env_name']}.json"
        path.write_text(json.dumps({**content, "result_columns": COLUMNS, "results": rows, "version": 2}))
        card = {"name": gpu, "uuid": f"GPU-{node}", "capability": 90, "driver": f"{driver}.1", "cuda": "13.0"}
        run = {"date": "2026-01-01T00:00:00+00:00", "node": node, "gpu": card, "cpu": "CPU", "processes": []}
        run |= {"libraries": {"cupy": cupy}, "skipped": {}, "failed": {}, **noted}
        run["measured"] = {name: list(range(len(each))) for name, each in values.items()}
        path.with_suffix(provenance.SUFFIX).write_text(provenance.text([run]))
        return path


def report(results, count):
    """Of a folder with a branch of that many commits, which `hashes` names and no repository has."""
    log = {
        name: Commit(name, "Change", 86_400_000 * depth, depth, depth)
        for depth, name in enumerate(hashes(count))
    }
    return Report.of(loading.load(results.path, {"main": log}), rule, Accepting())


def hashes(count):
    return [f"{number + 1:08x}" * 5 for number in range(count)]


def rule(_, case):
    return (case.series.limit, 0) if case.is_gated else None
