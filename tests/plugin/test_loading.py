"""A measuring process imports asv_runner more quickly than asv does, and loses nothing by it."""

import subprocess
import sys

PROBE = """
from importlib import metadata
from asv_cuda.asv_bridge import list_suite
list_suite.import_asv_runner()
from asv_runner.benchmarks import benchmark_types
print(benchmark_types[-1].__name__, any(each.name == "asv" for each in metadata.distributions()))
"""


def test_a_plugin_of_asv_runner_is_still_found_and_other_packages_stay_listed(tmp_path):
    for name, text in {
        "asv_bench_energy-1.0.dist-info/METADATA": "Name: asv_bench_energy\nVersion: 1.0\n",
        "asv_bench_energy/__init__.py": "",
        "asv_bench_energy/benchmarks/energy.py": "class Energy: pass\nexport_as_benchmark = [Energy]\n",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    printed = subprocess.check_output([sys.executable, "-c", PROBE], cwd=tmp_path, text=True, timeout=60)
    assert printed == "Energy True\n"
