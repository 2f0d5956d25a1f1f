"""The user has the project installed, and each commit must still be measured by its own code."""

import json
import os
import sys
import sysconfig

import pytest

import recipes
from projects import expect, run

pytestmark = pytest.mark.needs("cc")
MODULE = """
#include <Python.h>
static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, "fast"};
PyMODINIT_FUNC PyInit_fast(void) {
  PyObject* module = PyModule_Create(&definition);
  PyModule_AddIntConstant(module, "COST", 10);
  return module;
}
"""
SETUP = """
from setuptools import Extension, setup
compiled = [Extension("fast", ["fast.c"])]
setup(name="mine", version="1", packages=["mine"], py_modules=["plain"], ext_modules=compiled)
"""
REPORTER = """
import importlib, json, sys
time = importlib.import_module(sys.argv[1]).COST
with open("out.json", "w") as file:
    json.dump({"context": {}, "benchmarks": [{"name": "a", "real_time": time, "time_unit": "us"}]}, file)
"""
PIP = sys.executable, "-m", "pip", "install", "--no-index", "--no-build-isolation", "--no-deps"


@pytest.fixture
def extension(repository):
    """Its branch doubles the cost in a compiled module, and in a plain one. Neither is in its package."""
    files = {"fast.c": MODULE, "setup.py": SETUP, "plain.py": "COST = 10", "tests/report.py": REPORTER}
    for name, text in {**files, "mine/__init__.py": "", ".gitignore": "build\n*.egg-info\n*.so"}.items():
        repository.write(name, text)
    repository.commit()
    repository.branch().edit("fast.c", "10", "20")
    repository.edit("plain.py", "10", "20")
    repository.commit()
    return repository


def gate(project, packages, module, *options, status):
    """By a Python that has the folder `packages` beside its own."""
    home = project.path.with_name("python")
    expect(run([sys.executable, "-m", "venv", "--without-pip", home], project.path), 0)
    (own,) = home.glob("lib/python*/site-packages")
    (own / "more.pth").write_text(f"{packages}\n{sysconfig.get_path('purelib')}\n")
    env = {"PATH": os.pathsep.join([str(home / "bin"), sysconfig.get_path("scripts"), os.environ["PATH"]])}
    command = "--run", f"python tests/report.py {module}", "--values", "out.json"
    return project.gate(*options, *command, status=status, env=env)


def test_a_copy_from_pip_is_refused_until_the_manuals_build_replaces_it(extension, tmp_path):
    expect(run([*PIP, "--target", packages := tmp_path / "packages", "."], extension.path), 0)
    assert "from the mine that you have installed" in gate(extension, packages, "fast", status=2)["output"]
    assert gate(extension, packages, "plain", status=1)["blamed"]
    assert gate(extension, packages, "fast", *recipes.options("A PyTorch extension")[:2], status=1)["blamed"]


def install(folder, metadata, origin=None):
    """What an installer leaves of a module that no commit has a file for."""
    (folder / metadata).mkdir(parents=True)
    (folder / "generated.py").write_text("COST = 10")
    (folder / metadata / "top_level.txt").write_text("generated\n")
    if metadata.endswith(".dist-info"):
        (folder / metadata / "RECORD").write_text("generated.py,,\n")
    if origin:
        (folder / metadata / "direct_url.json").write_text(json.dumps(origin))
    return folder


@pytest.mark.parametrize(
    ("folder", "metadata", "source", "status"),
    [
        ("packages", "Mine-1.dist-info", None, 2),
        ("packages", "the_project-1.dist-info", None, 2),
        ("packages", "mine-1-py3.11.egg-info", None, 2),
        ("mine-1-py3.11.egg", "EGG-INFO", None, 2),
        ("packages", "other-1.dist-info", ".", 2),
        ("packages", "other-1.dist-info", "untracked", 0),
        ("packages", "other-1.dist-info", None, 0),
    ],
)
def test_a_copy_is_told_from_a_dependency(extension, tmp_path, folder, metadata, source, status):
    extension.write("pyproject.toml", '[project]\nname = "The.Project"')
    extension.commit()
    origin = source and {"url": (extension.path / source).as_uri(), "dir_info": {}}
    output = gate(extension, install(tmp_path / folder, metadata, origin), "generated", status=status)[
        "output"
    ]
    assert ("that you have installed" in output) == bool(status)


def test_an_editable_install_of_another_clone_is_refused(extension, tmp_path):
    origin = {"url": (clone := tmp_path / "clone").as_uri(), "dir_info": {"editable": True}}
    output = gate(extension, install(clone, "mine-1.dist-info", origin), "generated", status=2)["output"]
    assert f"used {clone}/generated.py" in output
