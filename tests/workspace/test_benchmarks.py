"""However a benchmark reaches a file of the repository, it gets its commit's copy or there is no verdict."""

import ast
import json
import shutil
import subprocess
from pathlib import Path

import pytest

from asv_cuda.workspace import python

BESIDE = """
import ctypes, json, os, pathlib, runpy, subprocess, sys
import asv_cuda  # Its other names would bring NumPy into every round.

ROOT = pathlib.Path(os.environ.get("TREE", "").lstrip("=") or pathlib.Path(__file__).resolve().parents[1])
sys.path.insert(0, str(ROOT))
exact = asv_cuda.series(unit="things", version="1", limit=0, exact=True, needs_gpu=False)
"""
ROUTES = {
    "imported": "__import__('mine.cost').cost.COST",
    "helper": "__import__('tests.data').data.COST",
    "run_as_a_path": "runpy.run_path(str(ROOT / 'mine/cost.py'))['COST']",
    "tuning": "json.loads((ROOT / 'tuning.json').read_text())",
    "read_by_c": "ctypes.CDLL(str(asv_cuda.committed('out/libcost.so')))"
    ".read_number(bytes(ROOT / 'tuning.json'))",
    "loaded": "ctypes.CDLL(str(ROOT / 'out/libcost.so')).main()",
    "started": "subprocess.run([ROOT / 'out/cost'], env={}).returncode",
    "walked": "sum(int(open(f'{at}/n').read()) for at, _, files in os.walk(ROOT / 'mine') if 'n' in files)",
    "searched": "int(subprocess.check_output('cat $(find mine -type f -name n)', shell=True, cwd=ROOT))",
    "linked": "int((ROOT / 'benchmarks/link.json').read_text())",
}
SEARCHED = {"by_name": "subprocess.run(['cost']).returncode", "library": "ctypes.CDLL('libcost.so').main()"}
SOURCE = """#include <stdio.h>
int main(void) { return %d; }
int read_number(char* path) { int n; fscanf(fopen(path, "r"), "%%d", &n); return n; }
"""
BUILD = 'cd "$1"; mkdir -p out; cc -w cost.c -o out/cost; cc -w -shared -fPIC cost.c -o out/libcost.so\n'
OWN_KINDS = """
def track_stock():
    return json.loads((ROOT / "tuning.json").read_text())

now = [0]

def time_call():
    now[0] += track_stock()

time_call.timer, time_call.number = lambda: now[0], 1
"""


def suite(routes):
    return BESIDE + "".join(
        f"\n@exact\ndef track_{name}():\n    return {code}\n" for name, code in routes.items()
    )


def values(report):
    return {case["case"].partition("_")[2]: (case["before"], case["after"]) for case in report["cases"]}


@pytest.fixture
def project(repository):
    repository.configure(install_command=[], gate_all=True)
    repository.write(".gitignore", ".asv\nout\n__pycache__\n")
    for name in ("benchmarks", "mine", "tests"):
        repository.write(f"{name}/__init__.py", "")
    return repository


def commit_costs(project, text):
    """Two commits, whose every file gives 10 and then 20. The working tree is built too."""
    project.write("benchmarks/b.py", text)
    (project.path / "benchmarks/link.json").symlink_to("../tuning.json")
    project.configure(install_command=["/bin/sh {conf_dir}/build.sh {build_dir}"], gate_all=True)
    commits = []
    for cost in (10, 20):
        for name in ("mine/cost.py", "tests/data.py"):
            project.write(name, f"COST = {cost}\n")
        for name in ("tuning.json", "mine/sizes/n"):
            project.write(name, str(cost))
        project.write("cost.c", SOURCE % cost)
        commits.append(project.commit())
        project.git("checkout", "-B", "pr-branch")
    project.write("build.sh", BUILD)
    project.git("add", "build.sh")  # No commit has it, so the builds must get the working tree's.
    subprocess.run(["sh", "build.sh", "."], cwd=project.path, check=True, timeout=60)
    return commits


@pytest.mark.needs("cc")
def test_paths_from_the_suite_and_from_variables_lead_to_the_commit(project, is_mounted):
    old, _ = commit_costs(project, suite(ROUTES | SEARCHED) + OWN_KINDS)
    env = {
        "PATH": f"{project.path}/out:{Path(shutil.which('git')).parent}",
        "LD_LIBRARY_PATH": f"{project.path}/out",
    }
    report = project.gate("-b", "track", status=1, env=env)
    assert values(report) == dict.fromkeys([*ROUTES, *SEARCHED, "stock"], (10, 20))
    project.asv("run", f"{old}^!", "-b", "tuning|stock|call", "-a", "repeat=1", "-a", "warmup_time=0")
    assert [project.result(old, f"b.{name}") for name in ("track_tuning", "track_stock", "time_call")] == [
        [10]
    ] * 3


@pytest.mark.needs("cc")
def test_the_working_trees_own_path_leads_to_the_commit_or_is_refused(project, is_mounted):
    old, _ = commit_costs(project, suite(ROUTES) + OWN_KINDS)
    env = {"TREE": f"={project.path}"}  # It is no path, so nothing can lead it elsewhere.
    report = project.gate("-b", "track" if is_mounted else ".", status=1 if is_mounted else 2, env=env)
    if is_mounted:
        assert values(report) == dict.fromkeys([*ROUTES, "stock"], (10, 20))
        return
    assert all("from your working tree" in case["failed"] for case in report["cases"])
    assert (len(report["cases"]), 'committed("tuning.json")' in report["output"]) == (len(ROUTES) + 2, True)
    project.asv("run", f"{old}^!", "-b", "tuning|stock|call", status=2, env=env)
    assert [project.result(old, f"b.{name}") for name in ("track_tuning", "track_stock", "time_call")] == [
        None
    ] * 3


def test_data_and_generated_modules_serve_every_commit_but_what_was_compiled_in_the_tree_does_not(
    project, is_mounted
):
    routes = {"data": "int((ROOT / 'data/size').read_text())", "generated": "__import__('version').NUMBER"}
    project.write("benchmarks/b.py", suite(routes | {"built": "subprocess.run([ROOT / 'true']).returncode"}))
    project.commit()
    project.branch().commit()
    project.write("data/size", "3")
    project.write("version.py", "NUMBER = 7")
    shutil.copy(shutil.which("true"), project.path)
    report = project.gate(status=2)
    assert values(report) == {"data": (3, 3), "generated": (7, 7), "built": (None, None)}


def test_the_installed_package_comes_before_its_source_and_its_cached_build_follows_what_it_read(
    project, tmp_path
):
    project.write("benchmarks/b.py", suite({"it": ROUTES["imported"]}))
    project.write("mine/cost.py", "COST = 10\n")
    script = f"cp -r mine $0; cat {tmp_path}/added >> $0/mine/cost.py; echo >> {tmp_path}/builds"
    build = f"/bin/sh -c '{script}' {{build_cache_dir}}"
    install = "python -m asv_cuda.plugin.install {build_cache_dir}/mine"
    project.configure(build_command=[build], install_command=[install])
    commit, stored = project.commit(), []
    for added in (1, 1, 2):
        (tmp_path / "added").write_text(f"COST += {added}\n")
        project.asv("run", "HEAD^!")
        stored += project.result(commit, "b.track_it")
    assert (stored, (tmp_path / "builds").read_text()) == ([11, 11, 12], "\n\n")


def test_cuda_files_beside_the_suite_are_the_commits(project, is_mounted):
    compiled = {
        "source": "asv_cuda.Kernel(ROOT / 'src/k.cu', 'k')",
        "relative": "asv_cuda.Kernel(ROOT / 'benchmarks/k.cu', 'k')",
    }
    routes = {name: f"{code}.machine_code('sm_90').opcodes.get('MUFU', 0)" for name, code in compiled.items()}
    project.write("benchmarks/b.py", suite(routes))
    for name in ("benchmarks/k.cu", "src/k.cu"):
        project.write(
            name, '#include "../src/f.cuh"\nextern "C" __global__ void k(float* x) { *x = f(*x); }\n'
        )
    for body in ("x + 1", "__sinf(x)"):
        project.write("src/f.cuh", f"__device__ inline float f(float x) {{ return {body}; }}\n")
        project.commit()
        project.git("checkout", "-B", "pr-branch")
    assert values(project.gate(status=1)) == dict.fromkeys(compiled, (0, 1))


CACHES = """
@exact
def track_it():
    import cupy
    from cupy.cuda import compiler
    given = []
    compiler._compile_with_cache_cuda = lambda source, options, *_: given.append(options)
    compiler._compile_module_with_cache("", (f"-I{ROOT}/src",))
    compiler._compile_module_with_cache(f'#include "{ROOT}/src/cost.h"', ())
    compiler._compile_module_with_cache("#include <cuda_fp16.h>", (f"-I{cupy.__path__[0]}/_core/include",))
    with open(os.environ["TOY_LOG"], "a") as log:
        keys = [[option for option in options if option.startswith("-D")] for options in given]
        print(json.dumps([*keys, os.environ.get("TORCH_EXTENSIONS_DIR")]), file=log)
    return 1
"""


def test_each_side_has_its_own_compile_caches_and_cupy_shares_only_kernels_with_no_header_of_ours(
    project, tmp_path
):
    project.write("benchmarks/b.py", BESIDE + CACHES)
    project.commit()
    project.branch().commit()
    env = {"TOY_LOG": str(tmp_path / "log"), "TORCH_EXTENSIONS_DIR": str(tmp_path)}
    project.gate(env=env)
    for _ in range(2):
        project.cli("measure", "--suite", "benchmarks", env=env)
    by_option, by_source, plain, folders = zip(
        *map(json.loads, (tmp_path / "log").read_text().splitlines()), strict=True
    )
    assert by_option == by_source and len({key for (key,) in by_option}) == 4 and not any(plain)
    assert len({*folders[:2], str(tmp_path)}) == 3


def test_a_build_command_that_asv_cannot_find_is_told_how_to_search_for_it(project):
    project.write("benchmarks/b.py", "def track_it():\n    return 1\n")
    project.configure(install_command=["make -C {build_dir}"])
    project.commit()
    project.branch().commit()
    assert 'write "/usr/bin/env make"' in project.gate(status=2)["output"]


def test_a_time_below_zero_is_no_value(toy):
    commit = toy.set_values(a=-1e-9)
    assert "no time is below zero" in toy.asv("run", "-b", "'a'", status=2)
    assert toy.result(commit, "toy.Toy.track_time")[0] is None


@pytest.mark.parametrize(
    "path", sorted(Path(python.__file__).with_name("startup").glob("*.py")), ids=lambda path: path.name
)
def test_what_runs_in_the_users_python_suits_the_oldest_of_asv_runner(path):
    assert ast.parse(path.read_text(), feature_version=(3, 7)).body
