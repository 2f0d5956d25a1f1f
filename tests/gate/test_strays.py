"""Code that a benchmark takes from the working tree, other than by an import, never passes unseen."""

import os
import shutil
import subprocess

import pytest

from own_code import BESIDE, configure, create, values

BY_PATH = f"""{BESIDE}
import contextlib, ctypes, io, os, subprocess
from asv_cuda import committed

def at(name):
    return ROOT / name

def compiled(*options):
    return int(subprocess.check_output(["cc", "-E", "-P", *options], input=b'#include "cost.h"\\nCOST'))

def track_fine():
    return 1

def track_opened():
    with open(at("src/cost.h")) as file:
        return int(file.read().split()[-1])

def track_read():
    return int(at("src/cost.h").read_text().split()[-1])

def track_included():
    return compiled(f"-I{{at('src')}}", "-")

def track_included_apart():
    return compiled("-I", at("src"), "-")

def track_loaded():
    return ctypes.CDLL(str(at("out/libcost.so"))).main()

def track_started():
    return subprocess.run(["./cost"], cwd=at("out")).returncode

def track_by_a_shell():
    return os.waitstatus_to_exitcode(os.system(f"'{{at('out/cost')}}' >/dev/null"))

def track_script():
    return int(subprocess.check_output([sys.executable, at("src/show.py")]))

def track_script_with_no_ending():
    return int(subprocess.check_output(["sh", at("src/show")]))

def track_option():
    return compiled(f"--include={{at('src/cost.h')}}", f"-I{{committed('src')}}", "-")

def track_searched():
    return subprocess.run([committed("out/linked")], env={{"LD_LIBRARY_PATH": at("out")}}).returncode

def track_searched_by_a_shell():
    return subprocess.run(f"PATH='{{at('out')}}' cost", shell=True).returncode

def track_generated():
    return int(at("out/cost.ptx").read_text().split()[-1])

def track_given_to_cupy():
    import cupy
    module = cupy.RawModule(path=str(at("out/cost.ptx")))
    with contextlib.suppress(cupy.cuda.runtime.CUDARuntimeError, cupy.cuda.driver.CUDADriverError):
        module.compile()  # Which needs a GPU, and real PTX.
    with io.FileIO(module.file_path) as file:
        return int(file.read().split()[-1])

def track_linked():
    subprocess.run(["cc", "-shared", "-xc", "-", "-o", "libuser.so", "-Wl,--no-as-needed", "-lcost",
                    f"-L{{at('out')}}", f"-Wl,-rpath,{{at('out')}}"], input=b"", check=True)
    return ctypes.CDLL("./libuser.so").main()
"""
WAYS = (
    *("opened", "read", "included", "included_apart", "loaded", "started", "by_a_shell", "script"),
    *("script_with_no_ending", "option", "searched", "searched_by_a_shell"),
    *("generated", "given_to_cupy", "linked"),
)
BUILD = """cd "$1"; mkdir -p out; cp src/cost.h out/cost.ptx
cc src/cost.c -o out/cost; cc -shared -fPIC src/cost.c -o out/libcost.so
cc -xc /dev/null -o out/linked -Lout -lcost
"""


@pytest.fixture
def project(tmp_path):
    return create(tmp_path)


def commit_programs(project, suite):
    """Two commits, whose every file gives 10 and then 20. The working tree is built too."""
    project.write("benchmarks/b.py", suite)
    project.write("src/cost.c", '#include "cost.h"\nint main(void) { return COST; }\n')
    project.write("build.sh", BUILD)
    project.write(".git/info/exclude", "out\n")
    configure(project, install_command=["/bin/sh {conf_dir}/build.sh {build_dir}"])
    commits = []
    for cost in (10, 20):
        project.write("src/cost.h", f"#define COST {cost}\n")
        project.write("src/show.py", f"print({cost})\n")
        project.write("src/show", f"#!/bin/sh\necho {cost}\n")
        commits.append(project.commit())
        if cost == 10:
            project.branch()
    subprocess.run(["sh", "build.sh", "."], cwd=project.path, check=True, timeout=60)
    return commits


def stored_ways(project, commit):
    return [project.result(commit, f"b.track_{way}") for way in WAYS]


@pytest.mark.needs("cc")
def test_code_that_a_benchmark_reads_loads_or_runs_from_the_working_tree_is_refused(project):
    old, new = commit_programs(project, BY_PATH)
    printed = project.gate("-b", "opened|fine", status=2)["output"]
    assert 'asv_cuda.committed("src/cost.h")' in printed and "Traceback" not in printed

    printed = project.asv("run", "ALL", "--show-stderr", status=2)
    for name in ("src/cost.h", "src", "out/libcost.so", "out/cost", "src/show.py", "out/cost.ptx"):
        assert f'asv_cuda.committed("{name}")' in printed
    assert stored_ways(project, old) == [None] * len(WAYS)
    assert stored_ways(project, new) == [[20]] * len(WAYS)  # It is checked out, so its values are right.

    project.edit("benchmarks/b.py", "ROOT / name", "committed(name)")
    project.asv("run", f"{old}^!")
    assert stored_ways(project, old) == [[10]] * len(WAYS)


BY_NAME = """
import ctypes, subprocess
from asv_cuda import committed

def track_program():
    return subprocess.run(["env", "cost"]).returncode

def track_library_of_a_program():
    return subprocess.run([committed("out/linked")]).returncode

def track_library():
    return ctypes.CDLL("libcost.so").main()

def time_library():
    track_library()

def track_program_of_the_tree_alone():
    return subprocess.run(["by-hand"]).returncode
"""


@pytest.mark.needs("cc")
def test_a_search_path_into_the_working_tree_gives_the_commits_code_or_is_refused(project):
    commit_programs(project, BY_NAME)
    shutil.copy(project.path / "out/cost", project.path / "out/by-hand")
    env = {"PATH": f"{project.path}/out:{os.environ['PATH']}", "LD_LIBRARY_PATH": f"{project.path}/out"}
    report = project.gate(status=1, env=env)
    assert {way: found for way, found in values(report).items() if found != (None, None)} == {
        "program": (10, 20),
        "library_of_a_program": (10, 20),
    }
    assert {each["before"] for each in report["cases"] if "time_library" in each["case"]} == {None}
    assert all(f'committed("out/{name}")' in report["output"] for name in ("libcost.so", "by-hand"))


def test_a_build_command_that_asv_cannot_find_is_told_how_to_search_for_it(project):
    project.write("benchmarks/b.py", "def track_it():\n    return 1\n")
    configure(project, install_command=["make -C {build_dir}"])
    project.commit()
    project.branch().commit()
    assert 'write "/usr/bin/env make"' in project.gate(status=2)["output"]


@pytest.mark.needs("cc")
def test_data_helpers_and_tools_in_the_working_tree_are_not_refused(project):
    suite = f"""{BESIDE}
import ctypes, os, pickle, subprocess

def track_it():
    assert pickle.loads(pickle.dumps([open, os.system])) == [open, os.system]
    subprocess.run([ROOT / "tools/bin/true", ROOT / "data/size.txt", ROOT / "data"], check=True)
    subprocess.run(map(str, [ROOT / ".pixi/true"]), check=True)
    subprocess.run(["true", "--cubin=" + str(ROOT / "kept/k.cubin"), ROOT / ".cache/k.cubin"], check=True)
    assert ctypes.CDLL("libvendored.so").main() == 7
    subprocess.run([sys.executable, "-I", ROOT / "tests/make_data.py"], check=True)
    return len((ROOT / "data/size.txt").read_text() + (ROOT / "benchmarks/k.cu").read_text())
"""
    project.write("benchmarks/b.py", suite)
    for name in ("data/size.txt", "benchmarks/k.cu", "tests/make_data.py", "tools/pyvenv.cfg"):
        project.write(name, "1")
    project.commit()
    project.branch().commit()
    for name in ("tools/bin/true", ".pixi/true"):
        project.write(name, "")
        shutil.copy(shutil.which("true"), project.path / name)
    for name in ("kept/k.cubin", ".cache/k.cubin", "vendor/theirs-1.dist-info/RECORD"):
        project.write(name, "")
    build = ["cc", "-shared", "-xc", "-", "-o", project.path / "vendor/libvendored.so"]
    subprocess.run(build, input=b"int main(void) { return 7; }", check=True, timeout=60)
    env = {
        "PATH": f"{project.path}/tools/bin:{os.environ['PATH']}",
        "LD_LIBRARY_PATH": f"{project.path}/vendor",
        "TRITON_CACHE_DIR": f"{project.path}/kept",
    }
    assert values(project.gate(status=0, env=env)) == {"it": (2, 2)}
