"""What machine code does each of our reductions become? These read the timed cubins, and need no GPU."""

import functools

from asv_cuda import Skip, series
from asv_cuda.toolchain import nvrtc
from asv_cuda.toolchain.sass import MachineCode
from asv_cuda.toolchain.unit import capability

from ._reductions import REDUCTIONS, Function

ARCHS = ["sm_75", "sm_80", "sm_90", "sm_100a"]


@functools.cache  # Every series of a case reads it.
def _machine_code(kernel: str, arch: str) -> MachineCode:
    known = [each for each in ARCHS if capability(each) in nvrtc.architectures()]
    if arch not in known:
        raise Skip(f"NVRTC {nvrtc.version()} does not know {arch}")
    return Function(REDUCTIONS[kernel], "tuned", upcoming=[("tuned", each) for each in known]).machine_code(
        arch
    )


class Codegen:
    params = [list(REDUCTIONS), ARCHS]
    param_names = ["kernel", "arch"]
    timeout = 600  # The first case may have to compile.

    def setup(self, kernel: str, arch: str) -> None:
        self.code = _machine_code(kernel, arch)

    @series(unit="instructions", version="1", limit=None, exact=True, needs_gpu=False)
    def track_instructions(self, kernel: str, arch: str) -> dict[str, int]:
        """The whole timing kernel, which holds 16 reductions."""
        return self.code.opcodes

    @series(unit="warps", version="1", limit=0, exact=True, higher_is_better=True, needs_gpu=False)
    def track_occupancy(self, kernel: str, arch: str) -> float:
        """It can be gated, since these kernels are launched with the block size that they declare."""
        return self.code.occupancy

    @series(unit="registers", version="1", limit=None, exact=True, needs_gpu=False)
    def track_registers(self, kernel: str, arch: str) -> float:
        return self.code.registers

    @series(unit="instructions", version="1", limit=0, exact=True, needs_gpu=False)
    def track_spills(self, kernel: str, arch: str) -> float:
        """Loads and stores of local memory."""
        return self.code.spills
