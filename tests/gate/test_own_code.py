"""However a benchmark reaches the repository's code, it gets that of the commit being measured."""

import ast
import inspect
import json
import sysconfig

import pytest

from asv_cuda.toolchain import cupy_headers, redirect, strays
from own_code import BESIDE, configure, create, values

IMPORTS = f"""{BESIDE}
import single
from asv_cuda import series

def track_stock():
    from mine.cost import COST
    return COST

def track_single():
    return single.COST

@series(unit="things", version="1", limit=0, exact=True, needs_gpu=False)
def track_namespace():
    from spaced import cost
    return cost.COST
"""
MODULES = "mine/cost.py", "single.py", "spaced/cost.py"
KERNELS = f"""{BESIDE}
from asv_cuda import DeviceFunction, Kernel, series

exact = series(unit="things", version="1", limit=0, exact=True, needs_gpu=False)

def sines(compiled):
    return compiled.machine_code("sm_90").opcodes.get("MUFU", 0)

@exact
def track_source():
    return sines(Kernel(ROOT / "src/k.cu", "k"))

@exact
def track_folder():
    return sines(Kernel(ROOT / "benchmarks/k.cu", "k", include=[ROOT / "src"]))

@exact
def track_function():
    return sines(DeviceFunction(ROOT / "src/f.cuh", "f(x)", "F32"))
"""
INSTALL = """import pathlib, shutil, step, sys, sysconfig
target = pathlib.Path(sysconfig.get_path("purelib"), "mine")
shutil.copytree(pathlib.Path(sys.argv[1], "mine"), target, dirs_exist_ok=True)
with open(target / "cost.py", "a") as file:
    file.write(f"COST += {step.ADDED}")
"""
KERNEL = '#include "f.cuh"\nextern "C" __global__ void k(float* x) { *x = f(*x); }\n'
FUNCTION = "__device__ inline float f(float x) {{ return {}; }}\n"


def set_cost(project, cost):
    for name in MODULES:
        project.write(name, f"COST = {cost}\n")
    return project.commit()


@pytest.fixture
def project(tmp_path):
    return create(tmp_path)


@pytest.mark.parametrize("checked_out", ["pr-branch", "main"])
def test_a_suite_that_puts_the_root_on_the_import_path_measures_each_commit(project, checked_out):
    project.write("benchmarks/b.py", IMPORTS)
    set_cost(project, 10)
    project.branch().write("benchmarks/b.py", f"{IMPORTS}# So the branch's checkout may hold the suite.\n")
    set_cost(project, 20)
    project.git("checkout", checked_out)
    report = project.gate(sides=("main", "pr-branch"), status=1)
    assert values(report) == dict.fromkeys(["stock", "single", "namespace"], (10, 20))


def test_so_does_history_and_the_installed_package_comes_before_its_source(project):
    project.write("benchmarks/b.py", IMPORTS)
    configure(project, install_command=["python {conf_dir}/install.py {build_dir}"])
    commits = [set_cost(project, cost) for cost in (10, 20)]
    project.write("install.py", INSTALL)
    project.write("step.py", "ADDED = 1\n")
    project.git("add", "step.py")  # No commit has it, so the build must get the working tree's.
    project.asv("run", "ALL")
    stored = [
        [project.result(each, f"b.track_{name}")[0] for name in ("stock", "single")] for each in commits
    ]
    assert stored == [[11, 10], [21, 20]]


def test_helpers_and_generated_files_stay_the_working_trees_and_a_module_is_only_where_it_is_committed(
    project,
):
    suite = f"""{BESIDE}
import importlib.util
from tests import data
import bench_utils

def track_helpers():
    return data.SIZE + bench_utils.SIZE

def track_generated():
    from mine import version
    return version.NUMBER

def track_added():
    return int(bool(importlib.util.find_spec("mine.added")))

def track_dropped():
    import dropped
    return dropped.COST
"""
    project.write("benchmarks/b.py", suite)
    project.write(".git/info/exclude", "version.py\n")
    project.write("mine/version.py", "NUMBER = 7\n")
    project.write("dropped.py", "COST = 3\n")
    for size in (1, 2):
        project.write("tests/data.py", f"SIZE = {size}\n")
        project.write("bench_utils.py", f"SIZE = {size}\n")
        project.commit()
        if size == 1:
            project.branch().write("mine/added.py", "")
            project.git("mv", "dropped.py", "mine/moved.py")
    report = project.gate(status=1)
    assert values(report) == {"helpers": (4, 4), "generated": (7, 7), "added": (0, 1), "dropped": (3, None)}


def test_a_module_that_was_compiled_in_the_working_tree_is_refused(project):
    project.write("benchmarks/b.py", f"{BESIDE}\ndef track_it():\n    from mine import _C\n    return 1\n")
    project.commit()
    project.branch().commit()
    project.write(f"mine/_C{sysconfig.get_config_var('EXT_SUFFIX')}", "")
    assert "was built in your working tree" in project.gate(status=2)["output"]


def test_a_cuda_file_that_is_named_in_the_working_tree_is_the_commits(project):
    project.write("benchmarks/b.py", KERNELS)
    project.write("benchmarks/k.cu", KERNEL)
    project.write("src/k.cu", KERNEL)
    project.write("src/f.cuh", FUNCTION.format("x + 1"))
    project.commit()
    project.branch().write("src/f.cuh", FUNCTION.format("__sinf(x)"))
    project.commit()
    found = values(project.gate(status=1))
    before, after = found.pop("function")
    assert after - before == 16 and found == {"source": (0, 1), "folder": (0, 1)}

    project.edit("benchmarks/k.cu", "f.cuh", "../src/f.cuh")
    project.commit()
    assert 'include=[committed("src")]' in project.gate("-b", "folder", status=1)["output"]


def test_cupy_is_given_the_commits_headers_and_a_cache_key_that_has_the_commit(project, tmp_path):
    suite = f"""{BESIDE}
import json, os, site
from asv_cuda import committed

def track_it():
    import cupy
    from cupy.cuda import compiler
    installed = site.getsitepackages()[0]
    given = []
    compiler._compile_with_cache_cuda = lambda source, options, *_: given.append([source, *options])
    for source, *options in [
        ("", f"-I{{committed('src')}}"),
        ("", f"--include-path={{ROOT}}/src"),
        (f'#include "{{ROOT}}/src/cost.h"',),
        ("", f"-I{{ROOT}}/nvidia/include"),
        ("", f"-I{{installed}}/nvidia/ours/include"),
        ("", f"-I{{installed}}/cupy/_core/include", f"-I{{installed}}/nvidia/cu13/include"),
        ("", f"-I{{cupy.__path__[0]}}/_core/include", f"-I{{ROOT}}/benchmarks"),
    ]:
        compiler._compile_module_with_cache(source, tuple(options))
    pathlib.Path(os.environ["GIVEN"]).write_text(json.dumps([str(committed("src")), given]))
    return 1
"""
    project.write("benchmarks/b.py", suite)
    project.write("src/cost.h", "")
    project.write("nvidia/include/cost.h", "")
    key = f"-DASV_CUDA_COMMIT={project.commit()}"
    project.asv("run", "HEAD^!", env={"GIVEN": str(tmp_path / "given")})
    own, (*changed, in_checkout, installed, toolkit, plain) = json.loads((tmp_path / "given").read_text())
    assert changed == [
        ["", f"-I{own}", key],
        ["", f"--include-path={own}", key],
        [f'#include "{own}/cost.h"', key],
    ]
    assert in_checkout[-1] == installed[-1] == key
    assert key not in toolkit
    assert plain[2:] == [f"-I{project.path}/benchmarks"]


@pytest.mark.parametrize("module", [cupy_headers, redirect, strays])
def test_what_is_copied_into_environments_suits_the_oldest_python_of_asv_runner(module):
    assert ast.parse(inspect.getsource(module), feature_version=(3, 7)).body
