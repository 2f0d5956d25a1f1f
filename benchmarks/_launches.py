"""The launches that the suite covers, and the control that each is paired with."""

import functools
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from asv_cuda import Skip
from asv_cuda.errors import WrongResult
from asv_cuda.measuring import device, paired
from asv_cuda.measuring.launch import paths
from asv_cuda.measuring.launch.loops import Loop, PythonLoop, Stage

from ._under_test import module, provided

PATHS = ["native", "bound", "rawkernel"]
FRESH = "fresh"
ARGS = [0, 3, 16, 64]
_SETS = 7  # of arguments that `fresh` goes through. No batch is that long, or a multiple of it.


def bound(kernel: Any, args: Sequence[Any]) -> Loop:
    try:
        return PythonLoop(module("launcher").BoundKernel(kernel, device.ONE, device.ONE, args))
    except RuntimeError as error:
        if "needs driver 550" in str(error):  # An older commit's launcher refuses to work without it.
            raise Skip("this commit's launcher needs driver 550 or newer") from None
        raise


def fresh(kernel: Any, sets: Sequence[Sequence[Any]]) -> Loop:
    """Each launch takes the next set of arguments. Iterators pick it, which adds no Python frame."""
    launcher = module("launcher").BoundKernel
    if not hasattr(launcher, "launch"):
        raise Skip("this commit's launcher takes no new arguments")
    launch = launcher(kernel, device.ONE, device.ONE, sets[0]).launch
    return PythonLoop(itertools.starmap(launch, itertools.cycle(sets)).__next__)


@functools.cache
def _prove_fresh() -> None:
    sets = [(device.filled(1, np.int32), np.int32(amount)) for amount in (3, 5, 7)]
    fresh(device.kernel(paths.CONTROLS, "accumulate"), sets).batch(Stage.ENQUEUE, 4)
    if (got := [device.fetch(total).item() for total, _ in sets]) != [6, 5, 7]:
        raise WrongResult(f"The launcher is wrong: launches with new arguments gave {got}, not [6, 5, 7].")


_SUBJECTS = {"native": paths.native, "bound": bound, "rawkernel": paths.rawkernel}
CONTROLS: dict[str, paths.LaunchPath] = {
    "native": paths.native,
    "bound": paths.Prepacked,
    "rawkernel": paths.rawkernel,
    FRESH: paths.Prepacked,
}


@functools.cache
def proven(path: str) -> paths.LaunchPath:
    paths.prove(_SUBJECTS[path])
    return _SUBJECTS[path]


def empty_kernel(args: int) -> tuple[Path, str]:
    """Its cubin, and its name there."""
    names = provided("EMPTY_KERNELS", "launch kernels")
    if args not in names:
        raise Skip("this commit does not list that launch kernel")
    return device.cubin(Path(provided("INCLUDE_DIR", "headers"), "launch.cu"), device.arch()), names[args]


@functools.cache  # Several series use it, and it takes longer to make than some of them to measure.
def empty_launch(path: str, args: int) -> Loop:
    kernel = device.load(*empty_kernel(args))
    if path == FRESH:
        _prove_fresh()
        return fresh(kernel, [paths.arguments(args, length) for length in range(1, 1 + _SETS)])
    return proven(path)(kernel, paths.arguments(args))


@functools.cache
def control_launch(path: str, args: int) -> Loop:
    return paths.control(CONTROLS[path], args)


def alternate(subject: Loop, control: Loop, stage: Stage, *, launches: int, pairs: int) -> paired.Paired:
    batches = (functools.partial(loop.batch, stage, launches) for loop in (subject, control))
    return paired.alternate(next(batches), next(batches), pairs)
