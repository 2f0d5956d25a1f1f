"""`--run`, with the real tracing library and made-up kernels. tests/gpu has the real CUPTI."""

import json
import shutil
import sys

import pytest

from projects import Project, expect, run

pytestmark = pytest.mark.needs("cc")
RUN = "--run", f"{sys.executable} -S train.py"
LAYER = 'launch("_Z4gemmPf", 400); launch("_Z4normIfEvPT_", 20); launch("setup", 5, 1); upload(90)'


def write(project, body):
    project.write("train.py", f"import os, signal, sys, time\nfrom pretend import *\n{body}\n")


def change(project, body, before=LAYER):
    write(project, before)
    project.commit()
    write(project.branch(), body)
    project.commit()
    return project


def test_the_kernel_that_costs_most_is_named_first_and_a_rare_one_is_only_shown(repository, pretend_gpu):
    slower = LAYER.replace("400", "408").replace("20", "30", 1).replace("5, 1", "50, 1")
    report = change(repository, slower).gate(*RUN, status=1, env=pretend_gpu)
    assert report["blamed"] == [
        "run.train.track_kernel('norm<float>')",
        "run.train.track_total",
        "run.train.track_kernel('gemm')",
    ]
    causes = [(cause["text"].split()[0], cause["amount"]) for cause in report["explanations"][0]["causes"]]
    assert causes[:2] == [
        ("norm<float>", pytest.approx(1e-3, rel=0.01)),
        ("gemm", pytest.approx(8e-4, rel=0.02)),
    ]
    assert next(each for each in report["cases"] if each["case"].endswith("kernel('setup')"))["limit"] is None
    assert report["output"].endswith("Fail: 1 regression\n") and not report["remarks"]
    assert repository.git("status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (LAYER + "; sys.exit('out of luck')", "out of luck"),
        (LAYER + "; print('waiting', flush=True); time.sleep(60)", "did not finish in 3 s"),
        ("upload(10)", "launched no kernel"),
    ],
)
def test_a_program_that_fails_hangs_or_launches_nothing_never_passes(repository, pretend_gpu, body, cause):
    change(repository, body).git("commit", "--amend", "-m", "Accept-Slowdown: * -- all")
    options = ("--timeout", 3, "--no-turns") if "finish" in cause else ()
    assert cause in repository.gate(*RUN, *options, status=1, env=pretend_gpu)["output"]
    if "luck" in cause:
        repository.git("branch", "--force", "main")
        write(repository, LAYER)
        repository.commit()
        assert "fails on the base" in repository.gate(*RUN, status=2, env=pretend_gpu)["output"]


def test_no_run_inherits_inductors_choice(repository, pretend_gpu):
    folder = "os.makedirs(cache := os.environ['TORCHINDUCTOR_CACHE_DIR'], exist_ok=True)"
    write(repository, f"{LAYER}; {folder}; open(cache + '/a.best_config', 'x')")
    repository.cli("measure", "--rounds=2", *RUN, env=pretend_gpu)


def test_a_noisy_kernel_does_not_hold_up_a_failure(repository, pretend_gpu, tmp_path):
    runs = f"runs = open('{tmp_path}/runs', 'a'); odd = runs.tell() // 2 % 2; runs.write('.')"
    change(
        repository,
        f"{runs}\n{LAYER.replace('400', '440')}; launch('b', 6 + 8 * odd, 99 + odd)",
        LAYER + "; launch('b', 10)",
    )
    report = repository.gate(*RUN, status=1, env=pretend_gpu)
    (noisy,) = (each for each in report["cases"] if each["case"].endswith("kernel('b')"))
    assert (noisy["status"], noisy["rounds"]) == ("too noisy to say", 8)
    assert "number of launches differs" in report["output"]


def test_a_failure_in_a_pipe_and_in_a_later_round_is_not_lost(repository, pretend_gpu, tmp_path):
    change(
        repository, f"{LAYER}\nruns = open('{tmp_path}/runs', 'a'); assert runs.tell() < 2; runs.write('.')"
    )
    report = repository.gate("--run", f"{RUN[1]} | cat", status=2, env=pretend_gpu)
    assert "On the branch: `" in report["output"]


def test_a_saved_recipe_serves_history_and_cannot_be_loosened_unseen(repository, pretend_gpu):
    write(repository, LAYER)
    assert "kernels/" not in repository.cli("init", *RUN)
    shutil.rmtree(repository.path / "benchmarks", ignore_errors=True)  # A program needs none.
    first = repository.commit()
    write(repository.branch(), LAYER.replace("400", "500").replace("setup", "start"))
    culprit = repository.commit()
    repository.commit()
    repository.asv("run", "HEAD~2^!", env=pretend_gpu)
    repository.asv("run", "HEAD~2..HEAD", env=pretend_gpu)
    name = "run.train.track_kernel"
    (kernels,) = json.loads((repository.path / "results/benchmarks.json").read_text())[name]["params"]
    assert {"'setup'", "'start'"} < set(kernels)
    times = [repository.result(each, name)[kernels.index("'gemm'")] for each in (first, culprit)]
    assert times == pytest.approx([400e-6, 500e-6], rel=1e-3)
    assert f"Greatest regression found: {culprit[:8]}" in repository.asv(
        "find", "HEAD~3..HEAD", "track_total", env=pretend_gpu
    )
    assert "gemm" in repository.asv("continuous", "main", "HEAD", status=1, env=pretend_gpu)
    repository.asv("publish", env=pretend_gpu)
    assert "gemm" in (repository.path / "html/index.html").read_text()

    assert repository.gate("--static-only", status=2)["selected"] == 0
    repository.git("mv", "asv.conf.json", "asv.conf.jsonc")  # The base's recipe is still found.
    repository.edit("asv.conf.jsonc", '"program": {', '"program": {"limit": 0.5,')
    repository.commit()
    assert "its limit went from 1% to 50%" in repository.gate(status=1, env=pretend_gpu)["output"]
    repository.edit("asv.conf.jsonc", '"program": {"limit": 0.5,', '"other": {')
    repository.commit()
    assert "removed from the suite" in repository.gate(status=1, env=pretend_gpu)["output"]


@pytest.mark.needs("nvcc")
def test_history_follows_the_newest_kernels_of_each_branch_in_any_order(repository, pretend_gpu, tmp_path):
    write(repository, "launch('old', 5)")
    repository.cli("init", *RUN)
    repository.edit("asv.conf.json", '"HEAD"', '"main", "pr-branch", "not-fetched"')
    commits = [repository.commit()]
    write(repository, "launch('on_main', 6)")
    commits.append(repository.commit())
    write(repository.branch(), "launch('on_branch', 7)")
    commits.append(repository.commit())
    (tmp_path / "commits").write_text("\n".join(commits))
    repository.asv("run", f"HASHFILE:{tmp_path}/commits", "-a", "rounds=1", env=pretend_gpu)
    name = "run.train.track_kernel"
    (kernels,) = json.loads((repository.path / "results/benchmarks.json").read_text())[name]["params"]
    newest = zip(commits[1:], ["'on_main'", "'on_branch'"], strict=True)
    times = [repository.result(commit, name)[kernels.index(kernel)] for commit, kernel in newest]
    assert times == pytest.approx([6e-6, 7e-6], rel=1e-3)


def test_an_installed_library_never_stands_in_for_the_commits_own(repository, pretend_gpu, tmp_path):
    repository.write("mine.cu", '__global__ void k() {}\nextern "C" int cost() { return 10; }')
    write(repository, "import ctypes; launch('a', ctypes.CDLL('libmine.so').cost())")
    repository.commit()
    build = "nvcc -shared -Xcompiler -fPIC mine.cu -o libmine.so"
    (installed := tmp_path / "lib").mkdir()
    expect(run([*build.split()[:-1], installed / "libmine.so.1.2"], repository.path), 0)
    (installed / "libmine.so").symlink_to("libmine.so.1.2")
    repository.branch().edit("mine.cu", "10", "20")
    repository.commit()
    env = pretend_gpu | {"LD_LIBRARY_PATH": f"{pretend_gpu['LD_LIBRARY_PATH']}:{installed}"}
    refusal = repository.gate("--build", build, *RUN, status=2, env=env)["output"]
    assert f"used {installed}/libmine.so.1.2" in refusal and "not the commit's own libmine.so" in refusal
    cured = f"LD_LIBRARY_PATH=$PWD:$LD_LIBRARY_PATH {RUN[1]}"
    assert repository.gate("--build", build, "--run", cured, status=1, env=env)["blamed"]


def test_the_commits_own_package_is_imported_and_never_the_working_trees(repository, pretend_gpu):
    repository.write("src/mine/__init__.py", "TIME = 10")
    repository.write("elsewhere/odd.py", "")
    write(repository, "import mine; launch('a', mine.TIME)")
    repository.commit()
    repository.branch().write("src/mine/__init__.py", "TIME = 20")
    repository.commit()
    path = f"{repository.path}/src:{repository.path}/elsewhere:{pretend_gpu['PYTHONPATH']}"
    env = pretend_gpu | {"PYTHONPATH": path, "PYTHONDONTWRITEBYTECODE": "1"}
    assert repository.gate("--run", "python train.py", status=1, env=env)["blamed"]

    suite = """
        import asv_cuda, mine
        @asv_cuda.series(unit="things", version="1", limit=None)
        def track_x(): return mine.TIME + 7
    """
    repository.write("benchmarks/__init__.py", "")
    repository.write("benchmarks/b.py", suite)
    (installed := Project(repository.path / ".venv/site-packages")).write("mine.py", "TIME = 0")
    assert " 27" in repository.cli(
        "measure", "--suite", "benchmarks", env={"PYTHONPATH": str(installed.path)}
    )
