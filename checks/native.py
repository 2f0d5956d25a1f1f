"""Do our `native` figures agree, within 10%, with a standalone program that nvcc builds?"""

import shutil
import tempfile
from pathlib import Path

import numpy as np

from asv_cuda import processes
from asv_cuda.api import calls
from asv_cuda.errors import Problem
from asv_cuda.measuring import device
from asv_cuda.measuring.launch.loops import Stage
from benchmarks import launch
from benchmarks._launches import alternate, empty_launch

from . import run

SIZES = {Stage.ENQUEUE: (calls.LAUNCHES, calls.PAIRS), **launch.SIZES}
CASES = [(Stage.ENQUEUE, 0), (Stage.ENQUEUE, 3), (Stage.ENQUEUE, 16), (Stage.SYNC, 0), (Stage.ASYNC, 0)]
TURNS = 5


def _output(*command: str | Path) -> str:
    done = processes.run(command, what=str(command[0]), deadline=120)
    if done.returncode:
        raise Problem(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout


def _ours(stage: Stage, args: int) -> float:
    loop, (launches, pairs) = empty_launch("native", args), SIZES[stage]
    return alternate(loop, loop, stage, launches=launches, pairs=pairs).seconds


def check() -> bool:
    if not shutil.which("nvcc"):
        raise Problem("This check needs nvcc on the PATH. Install the CUDA toolkit.")
    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "standalone")
        source = Path(__file__).with_name("standalone.cu")
        _output("nvcc", "-O2", f"-arch={device.arch()}", source, "-o", program)
        for _ in range(TURNS):  # In turn, since the host's speed drifts.
            theirs.append([float(line) for line in _output(program).split()])
            ours.append([_ours(*case) for case in CASES])
    medians = np.median([ours, theirs], axis=1) * 1e6
    errors = medians[0] / medians[1] - 1
    for (stage, args), one, other, error in zip(CASES, *medians, errors, strict=True):
        print(f"{stage.name.lower():8}{args:3} args: ours {one:.2f} µs, nvcc's {other:.2f} µs, {error:+.1%}")
    return bool(np.abs(errors).max() <= 0.1)


if __name__ == "__main__":
    run(check)
