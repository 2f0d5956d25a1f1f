"""What machine code do the kernels become? These need no GPU, so `gate --static-only` runs them."""

from asv_cuda import DeviceFunction, Kernel, committed, series


class Codegen:
    params = [["warp_scan", "scale"], ["sm_80", "sm_90"]]
    param_names = ["kernel", "arch"]

    def setup(self, kernel: str, arch: str) -> None:
        if kernel == "scale":
            self.code = Kernel(committed("kernels/scale.cu"), "scale").machine_code(arch)
        else:
            scan = DeviceFunction(committed("kernels/warp_scan.cuh"), "warp_scan(x)", "F32")
            self.code = scan.machine_code(arch)

    @series(unit="instructions", version="1", limit=None, exact=True, needs_gpu=False)
    def track_instructions(self, kernel: str, arch: str) -> dict[str, int]:
        return self.code.opcodes

    @series(unit="warps", version="1", limit=None, exact=True, higher_is_better=True, needs_gpu=False)
    def track_occupancy(self, kernel: str, arch: str) -> float:
        """In blocks of its launch bound, or else of 128 threads. Fewer warps are often no slower."""
        return self.code.occupancy

    @series(unit="registers", version="1", limit=None, exact=True, needs_gpu=False)
    def track_registers(self, kernel: str, arch: str) -> float:
        return self.code.registers

    @series(unit="instructions", version="1", limit=0, exact=True, needs_gpu=False)
    def track_spills(self, kernel: str, arch: str) -> float:
        return self.code.spills

    @series(unit="flag", version="1", limit=0, exact=True, needs_gpu=False)
    def track_indexes_registers(self, kernel: str, arch: str) -> float:
        """Whether a long array that is indexed at run time is kept in registers, and so must be searched."""
        return int(self.code.indexes_registers)
