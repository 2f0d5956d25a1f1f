"""A kernel of a .cu file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import CompileError
from ..toolchain import elf, names, nvcc, sass
from ..toolchain.catalogue import CompiledKernel
from ..toolchain.unit import Unit

if TYPE_CHECKING:
    import cupy


_POINTER = "asv_cuda_kernel"


class Kernel:
    """The kernel `name` in `source`, as C++ writes it: "scale", or "ops::reduce<float, 256>".

    `include` has more folders to search, before NVIDIA's, and `options` are the compiler's. That is NVRTC, or
    nvcc for a file that NVRTC refuses. Unlike CuPy, this notices an edit to a header, and keeps denormals.
    """

    def __init__(
        self, source: Path, name: str, *, include: Sequence[Path] = (), options: Sequence[str] = ()
    ) -> None:
        self._source, self._name = Path(source), name
        self._folders, self._options = (self._source.parent, *map(Path, include)), tuple(options)

    def machine_code(self, arch: str) -> sass.MachineCode:
        """Its `occupancy`, `spills`, `opcodes` and so on, for a target such as "sm_90". Needs no GPU."""
        return self._compiled(arch).code

    def load(self) -> "cupy.RawKernel":
        """That same machine code on this GPU, to launch as `kernel(grid, block, args)`."""
        from ..measuring import device

        compiled = self._compiled(device.arch())
        return device.load(compiled.cubin, compiled.name)

    def _compiled(self, arch: str) -> CompiledKernel:
        unit = Unit(f'#include "{self._source.name}"\n', arch, self._folders, self._options)
        try:
            cubin = unit.cubin()
        except CompileError as error:
            if not nvcc.find():
                raise CompileError(f"{error}\nHost code needs nvcc. {nvcc.INSTALL}") from None
            cubin = (unit := replace(unit, has_host_code=True)).cubin()
        known = names.stable(sass.kernels(cubin))
        if len(found := [each for each in known if self._name in (each, known[each])]) == 1:
            return CompiledKernel(cubin, found[0])
        # Taking its address instantiates a template, and has the compiler say which kernel the name means.
        pointing = replace(unit, source=f"{unit.source}__device__ auto {_POINTER} = &{self._name};\n")
        try:
            cubin, cause = pointing.cubin(), ""
            if (mangled := elf.Cubin(cubin.read_bytes()).target_of(_POINTER)) in sass.kernels(cubin):
                return CompiledKernel(cubin, str(mangled))
        except CompileError as error:
            cause = f"\n{error}"
        listed = ", ".join(known.values()) or "none"
        raise CompileError(
            f"{self._source.name} has no kernel {self._name}. It has: {listed:.500}. "
            f"A template needs its arguments, as in reduce<float, 256>.{cause}"
        )
