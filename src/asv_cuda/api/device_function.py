"""Any `__device__` function, timed alone in a chain where each call needs the last one's result."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from numpy.typing import ArrayLike

from ..errors import Problem
from ..measuring.chain import build, formats, workload
from ..toolchain.catalogue import CompiledKernel
from ..toolchain.sass import MachineCode


class Checked(Protocol):
    def throughput(self) -> float:
        """Seconds per warp's call, with the GPU full."""

    def latency(self) -> float:
        """Cycles per call, for one warp alone."""


class DeviceFunction:
    """`call` is a C++ expression of `x` that uses `header`, such as "warp_scan(x)".

    `x` and the result have the type that `dtype` names, such as "I32". `cpp_type` gives another type with the
    same bytes. `include` has more folders to search, and `options` are NVRTC's.
    """

    def __init__(
        self,
        header: Path,
        call: str,
        dtype: str,
        *,
        cpp_type: str | None = None,
        include: Sequence[Path] = (),
        options: Sequence[str] = (),
    ) -> None:
        if dtype not in formats.EVERY:
            raise Problem(f"There is no dtype {dtype!r}. Choose from {', '.join(formats.EVERY)}.")
        self._format = formats.EVERY[dtype]
        self._step = build.Step(cpp_type or self._format.cpp_type, call)
        self._header, self._include = Path(header), tuple(map(Path, include))
        self._options = tuple(options)

    def machine_code(self, arch: str) -> MachineCode:
        """The timing kernel's `registers`, `spills` and `opcodes`, with 16 calls in it. Needs no GPU."""
        return self._with_work(arch).code

    def checked(
        self,
        reference: workload.Reference,
        *,
        inputs: ArrayLike | None = None,
        rtol: float = 0.0,
        atol: float = 0.0,
        width: int = 32,
        first_lane_only: bool = False,
    ) -> Checked:
        """Load it, and compare it with `reference`. What this returns can be timed, and checks each timing.

        `reference` is NumPy's version. It takes an array whose last axis is a group of `width` lanes, and
        gives a value for each lane, or one for the group. With `first_lane_only` the others are ignored.
        `inputs` has a value for each thread, and is repeated over the grid. A few low bits of a group's first
        input are flipped by the last result. By default integers are random, and floats sum exactly.
        """
        from ..measuring import device
        from ..measuring.chain.timing import Chain

        kernel, work = self._with_work(device.arch()), workload.of(self._format, reference, inputs, width)
        return Chain(kernel, work, first_lane_only=first_lane_only, rtol=rtol, atol=atol)

    def _with_work(self, arch: str) -> CompiledKernel:
        kernel = self._compiled(arch)
        build.require_work(kernel.code, self._format.words)
        return kernel

    def _compiled(self, arch: str) -> CompiledKernel:
        steps = {"timed": self._step}
        return build.catalogue(self._header, steps, arch, self._include, self._options).kernel("timed")
