"""Read the machine code of a cubin, through nvdisasm."""

import functools
import json
import re
import shutil
import sys
from collections import Counter
from dataclasses import asdict, dataclass
from pathlib import Path

from .. import processes
from ..errors import MachineFault
from . import cache

_SECTION = re.compile(r"^\s*\.section\s+\.text\.([^,\s]+)", re.MULTILINE)
_INSTRUCTION = re.compile(r"^\s*/\*[0-9a-f]+\*/\s+(?:@!?U?P\w+\s+)?([A-Z][A-Z0-9_]*)(.*);", re.MULTILINE)
_REGISTERS = re.compile(r"EIATTR_REGCOUNT.*?index@\((\S+)\).*?\.word\s+(0x[0-9a-f]+)", re.DOTALL)


@dataclass(frozen=True)
class MachineCode:
    """One kernel. Opcodes are counted without their modifiers."""

    registers: int
    opcodes: dict[str, int]
    timed: dict[str, int]
    """The opcodes between the kernel's first and last read of the cycle counter."""

    @property
    def spills(self) -> int:
        """Instructions that load or store local memory."""
        return self.opcodes.get("LDL", 0) + self.opcodes.get("STL", 0)


@functools.cache
def nvdisasm() -> str:
    wheels = [str(Path(root, "nvidia/cu13/bin")) for root in sys.path]
    path = shutil.which("nvdisasm", path=":".join(wheels)) or shutil.which("nvdisasm")
    if path is None:
        raise MachineFault("nvdisasm is missing. Run `pip install nvidia-cuda-nvdisasm`.")
    return path


@functools.cache
def kernels(cubin: Path) -> dict[str, MachineCode]:
    """Every kernel of a cached cubin, by name."""
    path = cache.entry(".sass", cubin.name, _reader())
    if not cache.holds(path):
        summary = {name: asdict(code) for name, code in _parse(listing(cubin)).items()}
        with cache.writing(path) as scratch:
            scratch.write_text(json.dumps(summary))
    return {name: MachineCode(**code) for name, code in json.loads(path.read_text()).items()}


def listing(cubin: Path) -> str:
    done = processes.run([nvdisasm(), cubin], what="nvdisasm", deadline=120)
    if done.returncode:
        raise MachineFault(f"nvdisasm cannot read {cubin}: {done.stderr.strip()}. Upgrade nvdisasm.")
    return done.stdout


def instructions(text: str) -> list[tuple[str, str]]:
    """The opcode, and the rest, of each instruction in a listing. Padding is left out."""
    return [line for line in _INSTRUCTION.findall(text) if line[0] != "NOP"]


@functools.cache
def _reader() -> object:
    """All that a summary depends on beside its cubin."""
    return cache.stamp(nvdisasm()), cache.stamp(__file__)


def _parse(text: str) -> dict[str, MachineCode]:
    registers = {name: int(count, 16) for name, count in _REGISTERS.findall(text)}
    _, *sections = _SECTION.split(text)
    found = {}
    for name, body in zip(sections[::2], sections[1::2], strict=True):
        lines = instructions(body)
        opcodes = [opcode for opcode, _ in lines]
        reads = [index for index, (_, operands) in enumerate(lines) if "SR_CLOCKLO" in operands]
        timed = opcodes[reads[0] + 1 : reads[-1]] if reads else []
        found[name] = MachineCode(registers.get(name, 0), dict(Counter(opcodes)), dict(Counter(timed)))
    return found
