"""A project's own Python environments, and the caches that its libraries keep."""

import ast
import os
import sys

import pytest
import uv

from asv_cuda.errors import ForeignCode
from asv_cuda.subjects.recipe import Recipe
from asv_cuda.subjects.subject import Subject
from asv_cuda.workspace import builds, local_environments, python
from projects import REPORT, ROOT, Project, expect, run


@pytest.fixture
def project(repository):
    """It has a .venv with a package, `theirs`, and a command that installs a file beside its own Python."""
    repository.write(".gitignore", ".venv/\n")
    repository.write("mine/__init__.py", "")
    repository.commit()
    expect(run([sys.executable, "-m", "venv", "--without-pip", ".venv"], repository.path), 0)
    repository.packages = Project(python.site_packages(repository.path / ".venv")[0])
    repository.packages.write("theirs.py", "")
    install = "import sysconfig; open(sysconfig.get_path('purelib') + '/added.py', 'w')"
    repository.write(".venv/bin/install", f"#!{repository.path}/.venv/bin/python\n{install}")
    (repository.path / ".venv/bin/install").chmod(0o755)
    python.host.cache_clear()
    yield repository
    python.host.cache_clear()


def built(project, build=None):
    return builds.built(Subject("", "", project.path, project.git("rev-parse", "HEAD"), Recipe(build)))


@pytest.mark.parametrize("is_active", [False, True])
def test_an_environment_in_the_working_tree_serves_each_side_and_is_not_changed(
    project, monkeypatch, is_active
):
    """The Python on the PATH may be ours, with NumPy, which must not show through."""
    first = project.path / ".venv/bin" if is_active else os.path.dirname(sys.executable)  # noqa: PTH120
    monkeypatch.setenv("PATH", str(first), prepend=os.pathsep)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("UV_PROJECT_ENVIRONMENT", str(project.path / ".venv"))
    check = "import added, mine, theirs, importlib.util as u; assert not u.find_spec('numpy')"
    commands = [
        f'.venv/bin/python -c "{check}"',
        f'(source .venv/bin/activate; python -c "{check}")',
        f'{uv.find_uv_bin()} run --offline python -c "{check}"',
        "[[ $UV_PROJECT_ENVIRONMENT = *the-cache* ]]",
    ]
    with built(project, ".venv/bin/install") as workspace:
        workspace.run("; ".join(commands[:2] + commands[3:]), 60)
        monkeypatch.delenv("UV_PROJECT_ENVIRONMENT")
        workspace.run(commands[2], 60)
    assert not (project.packages.path / "added.py").exists()


@pytest.mark.parametrize(
    ("build", "is_used"),
    [
        ("uv sync", True),
        (".venv/bin/pip install .", True),
        ("make", False),
        ("uv venv && uv pip install .", False),
    ],
)
def test_a_build_may_make_its_own_environment(build, is_used):
    assert bool(local_environments.used_by(build, {".venv": None})) == is_used


def test_installed_kernels_that_a_subfolder_makes_are_refused(project):
    """As is flashinfer-jit-cache, which FlashInfer loads in place of compiling its sources."""
    project.write("ahead/pyproject.toml", '[project]\nname = "mine-jit-cache"')
    project.commit()
    files = {"ahead/__init__.py": "", "ahead/norm.cubin": "", "mine_jit_cache-1.dist-info/METADATA": ""}
    for name, text in {**files, "mine_jit_cache-1.dist-info/RECORD": ",,\n".join([*files, ""])}.items():
        project.packages.write(name, text)
    with built(project) as workspace:
        workspace.run(
            ".venv/bin/python -c 'import ahead'; [[ $FLASHINFER_WORKSPACE_BASE = *the-cache* ]]", 60
        )
        with pytest.raises(
            ForeignCode, match=r"GPU code from the mine_jit_cache that you have .* Uninstall it"
        ):
            workspace.run(f"cat {project.packages.path}/ahead/norm.cubin", 60)


def test_no_sample_inherits_an_autotuners_choice(timed):
    saved = "$TORCHINDUCTOR_CACHE_DIR/ab/kernel.best_config"
    command = (
        f"test ! -e {saved}; mkdir -p $(dirname {saved}); touch {saved}; echo '{REPORT % 10}' > out.json"
    )
    timed.cli("measure", "--rounds=2", "--run", command, "--values", "out.json")


def test_what_runs_in_the_users_python_is_written_for_3_10():
    package = ROOT / "src/asv_cuda"
    for path in (*package.glob("workspace/startup/*.py"), package / "programs/traces/pytest_plugin.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(), feature_version=(3, 10))))
        imported = {name.name for node in nodes if isinstance(node, ast.Import) for name in node.names}
        imported |= {"." * node.level + node.module for node in nodes if isinstance(node, ast.ImportFrom)}
        assert {name.partition(".")[0] for name in imported} <= {*sys.stdlib_module_names, "pytest"} - {
            "tomllib"
        }
