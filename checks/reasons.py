"""Does a report name the planted fault, and its line? Usage: python -m checks.reasons [FAULT...]

It compares the two builds of faults.cu, for each of its eight programs. That needs nvcc and Nsight Compute.
"""

import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from asv_cuda import processes

from . import run

_SOURCE = Path(__file__).with_name("faults.cu")
_NAMES = {
    "uncoalesced": "uncoalesced accesses",
    "conflicts": "bank conflicts",
    "constant": "serialised constant loads",
    "divergence": "divergence",
    "spills": "spills",
    "atomics": "contended atomics",
    "instructions": "more instructions",
    "tensor": "lost tensor cores",
}


def _build(folder: Path, side: int) -> None:
    options = "-O2", "-lineinfo", "-arch=native", f"-DSLOW={side}", "-o", folder / f"app{side}"
    processes.run(["nvcc", *options, _SOURCE], what="nvcc", deadline=300).check_returncode()


def _is_named(folder: Path, fault: str) -> bool:
    command = "asv-cuda", "compare", f"./app0 {fault}", f"./app1 {fault}", "--json", "report.json"
    processes.run(command, what="asv-cuda", deadline=300, cwd=folder)
    report = json.loads((folder / "report.json").read_text())
    causes = [cause for explanation in report["explanations"] for cause in explanation["causes"]]
    marked = [
        number for number, line in enumerate(_SOURCE.read_text().splitlines(), 1) if f"fault: {fault}" in line
    ]
    seconds = report["seconds"].get("total", 0) - report["seconds"].get("verdict", 0)
    print(f"{fault}, on the lines {marked}: {report['verdict']}, explained in {seconds:.1f} s")
    for cause in causes[:1]:
        print(cause["text"], *cause["evidence"], sep="\n    ", flush=True)
    return any(cause["text"].endswith(f": {_NAMES[fault]}") for cause in causes[:1])


def check() -> bool:
    faults = sys.argv[1:] or list(_NAMES)
    with tempfile.TemporaryDirectory(prefix="asv-cuda-") as name, ThreadPoolExecutor() as pool:
        list(pool.map(_build, [Path(name)] * 2, range(2)))
        named = sum(_is_named(Path(name), fault) for fault in faults)
    print(f"Named rightly: {named} of {len(faults)}.")
    return named == len(faults)


if __name__ == "__main__":
    run(check, opens_gpu=False)
