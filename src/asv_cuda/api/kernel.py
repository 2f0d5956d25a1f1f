"""A kernel of a .cu file."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import CompileError
from ..toolchain import sass
from ..toolchain.catalogue import CompiledKernel
from ..toolchain.unit import Unit

if TYPE_CHECKING:
    import cupy


class Kernel:
    """The `extern "C"` kernel `name` in `source`, with more folders to `include` and `options` for NVRTC.

    Unlike CuPy's compiler, this one notices an edit to an included header, and keeps denormals.
    """

    def __init__(
        self, source: Path, name: str, *, include: Sequence[Path] = (), options: Sequence[str] = ()
    ) -> None:
        self._source, self._name = Path(source), name
        self._folders, self._options = (self._source.parent, *map(Path, include)), tuple(options)

    def machine_code(self, arch: str) -> sass.MachineCode:
        """Its `registers`, `spills` and `opcodes` for an architecture such as "sm_90". Needs no GPU."""
        return self._compiled(arch).code

    def load(self) -> "cupy.RawKernel":
        """That same machine code on this GPU, to launch as `kernel(grid, block, args)`."""
        from ..measuring import device

        return device.load(self._compiled(device.arch()).cubin, self._name)

    def _compiled(self, arch: str) -> CompiledKernel:
        cubin = Unit(f'#include "{self._source.name}"\n', arch, self._folders, self._options).cubin()
        if self._name not in (names := sass.kernels(cubin)):
            raise CompileError(
                f"{self._source.name} has no kernel {self._name}. It has: {', '.join(names) or 'none'}. "
                'Declare it `extern "C" __global__`.'
            )
        return CompiledKernel(cubin, self._name)
