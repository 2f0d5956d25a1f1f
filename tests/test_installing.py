"""What installing asv-cuda brings, and what it leaves alone. The resolver reads only metadata."""

import os
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from asv_cuda.toolchain import host_c
from asv_cuda.workspace import python
from projects import ROOT, expect, run

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
STACKS = {
    "torch==2.8.0": ["cu12", "cu13"],
    "torch==2.9.1": ["cu12", "cu13"],
    "torch==2.10.0": ["cu12", "cu13"],
    "torch==2.11.0": ["cu13"],
    "jax[cuda12]": ["cu12"],
    "jax[cuda13]": ["cu13"],
}


def compile_(folder, requirements):
    """As an install does, it keeps the versions of the last time wherever `requirements` allow them."""
    (folder / "wanted.in").write_text("\n".join(requirements))
    options = "--python-platform=x86_64-manylinux_2_28", "--no-header", "--no-annotate", "--only-binary=:all:"
    return run(
        [sys.executable, "-m", "uv", "pip", "compile", "-q", *options, "wanted.in", "-o", "have.txt"], folder
    )


def resolve(folder, requirements):
    expect(compile_(folder, requirements), 0)
    return dict(line.split("==") for line in (folder / "have.txt").read_text().split())


def ours(extra):
    return [*PROJECT["dependencies"], *PROJECT["optional-dependencies"][extra]]


@pytest.mark.needs("index")
@pytest.mark.parametrize("stack", STACKS)
def test_an_extra_replaces_none_of_the_users_packages(tmp_path, stack):
    theirs = resolve(tmp_path, [stack])
    installed = (tmp_path / "have.txt").read_text()
    for extra in STACKS[stack]:
        (tmp_path / "have.txt").write_text(installed)
        after = resolve(tmp_path, ours(extra))  # Without the stack, whose pins an install does not look at.
        assert any(name.startswith("nvidia-cuda-cupti") for name in theirs.keys() & after.keys())
        assert {
            name: version for name, version in after.items() if theirs.get(name, version) != version
        } == {}


@pytest.mark.needs("index")
def test_cu12_cannot_be_resolved_with_a_pytorch_for_cuda_13(tmp_path):
    assert "cuda-bindings" in expect(compile_(tmp_path, ["torch==2.11.0", *ours("cu12")]), 1)


def test_a_plain_install_has_both_commands_and_nothing_that_compiles_kernels():
    assert PROJECT["scripts"].keys() == {"asv", "asv-cuda"}
    names = [Requirement(text).name for text in PROJECT["dependencies"]]
    assert not [name for name in names if any(part in name for part in ("cupy", "nvrtc", "cccl", "bindings"))]


@pytest.mark.parametrize("sign", ["tool/uv-receipt.toml", "tool/pipx_metadata.json", "archive-v0/uvx/any"])
def test_a_tools_python_is_never_the_programs(tmp_path, monkeypatch, sign):
    (prefix := (tmp_path / sign).parent).mkdir(parents=True)
    monkeypatch.setattr(sys, "prefix", str(prefix))
    monkeypatch.setenv("PATH", f"{prefix}/bin:{tmp_path}")
    if "archive" not in sign:
        python.leave_tool()
        assert os.get_exec_path()[0] == f"{prefix}/bin"  # It is the user's own environment.
    (tmp_path / sign).touch()
    python.leave_tool()
    assert os.get_exec_path() == [str(tmp_path)]
    assert python.host.__wrapped__().executable == os.path.realpath(sys.executable)


@pytest.mark.needs("cc")
def test_our_c_has_nothing_that_newer_compilers_reject():
    """GCC 14 made these warnings errors, and GCC 15 takes `()` for no parameters, as C23 does."""
    errors = "strict-prototypes implicit int-conversion incompatible-pointer-types return-type".split()  # noqa: SIM905
    options = "-fsyntax-only", "-std=gnu2x", "-include", "stdbool.h", *(f"-Werror={name}" for name in errors)
    headers = Path(sys.base_prefix, f"include/python3.{sys.version_info.minor}")
    sources = *ROOT.glob("src/**/*.c"), *ROOT.glob("kernels/**/*.c")
    expect(run([*host_c.compiler(), *options, "-isystem", headers, *sources], ROOT), 0)
