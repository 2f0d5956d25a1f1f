"""How many warps of a kernel fit on one SM, with no GPU. Tests hold this to NVIDIA's headers."""

from typing import NamedTuple

from ..errors import Problem
from .elf import RESERVED_SHARED

USUAL_BLOCK = 128
"""Threads, for a kernel that declares none. It is the largest block that feels every step in registers."""
_WARP, _PARTITIONS, _REGISTERS_IN_PARTITION, _REGISTER_STEP = 32, 4, 16384, 256


class Sm(NamedTuple):
    warps: int
    blocks: int
    shared_kib: int


SMS = {
    75: Sm(32, 16, 64),
    80: Sm(64, 32, 164),
    86: Sm(48, 16, 100),
    87: Sm(48, 16, 164),
    88: Sm(48, 16, 100),
    89: Sm(48, 24, 100),
    90: Sm(64, 32, 228),
    100: Sm(64, 32, 228),
    101: Sm(48, 24, 228),
    103: Sm(64, 32, 228),
    107: Sm(32, 16, 228),
    110: Sm(48, 24, 228),
    120: Sm(48, 24, 100),
    121: Sm(48, 24, 100),
}
"""From CCCL's arch_traits.h. sm_101 is the former name of sm_110."""


def warps(capability: int, registers: int, shared_bytes: int, threads: int | None) -> int:
    if not (sm := SMS.get(capability)):
        raise Problem(
            f"The limits of sm_{capability} are not known, so nor is its occupancy. Upgrade asv-cuda."
        )
    in_block = -(-(threads or USUAL_BLOCK) // _WARP)
    by_registers = _REGISTERS_IN_PARTITION // _rounded_up(max(registers, 1) * _WARP, _REGISTER_STEP)
    reserved, step = (RESERVED_SHARED, 128) if capability >= 80 else (0, 256)
    by_shared = sm.shared_kib * 1024 // max(1, _rounded_up(shared_bytes + reserved, step))
    return in_block * min(min(sm.warps, _PARTITIONS * by_registers) // in_block, sm.blocks, by_shared)


def _rounded_up(number: int, step: int) -> int:
    return -(-number // step) * step
