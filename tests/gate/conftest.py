import json

import pytest


@pytest.fixture
def gate(pretend_driver, tmp_path):
    """Runs the gate, and returns its JSON with its output, its Markdown and the names of the blamed cases."""

    def gate(project, *args, status, sides=("main", "pr-branch"), env=None):
        gpu = pretend_driver | {"PRETEND_GPU": "X1", "PRETEND_DRIVER": "580.1"}
        files = ("--json", tmp_path / "report.json", "--markdown", tmp_path / "report.md")
        output = project.cli("gate", *sides, *files, *args, status=status, env=gpu | (env or {}))
        report = json.loads((tmp_path / "report.json").read_text())
        report |= {"output": output, "markdown": (tmp_path / "report.md").read_text()}
        report["blamed"] = [case["case"] for case in report["cases"] if case["blamed"]]
        return report | {"cases": {case["case"]: case for case in report["cases"]}}

    return gate
