"""Cross-checks that anyone with a GPU can rerun, each as `python -m checks.NAME` in a checkout."""

import sys
from collections.abc import Callable

from asv_cuda.errors import Problem, Skip
from asv_cuda.machine import gpus


def run(check: Callable[[], bool], *, opens_gpu: bool = True) -> None:
    """Exit 0 if the check holds, 1 if it does not, and 2 if it could not be made."""
    try:
        gpu = gpus.required()
        print(f"{gpu.name}, driver {gpu.driver}")
        if opens_gpu:
            from asv_cuda.measuring import session

            session.settle()
        holds = check()
    except (Problem, Skip) as problem:
        print(problem, file=sys.stderr)
        sys.exit(2)
    print("PASS" if holds else "FAIL")
    sys.exit(0 if holds else 1)
