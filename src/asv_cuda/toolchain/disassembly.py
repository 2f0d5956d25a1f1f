"""Turn the bytes of machine code into instructions, through nvdisasm."""

import itertools
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .. import processes
from ..errors import MachineFault
from . import tools

OLDEST = 75
"""The oldest compute capability that nvdisasm reads."""
INSTRUCTION_BYTES = 16
_INSTRUCTION = re.compile(
    r"^\s*/\*[0-9a-f]+\*/\s+(?:@!?U?P\w+\s+)?([A-Z][A-Z0-9_]*)(\S*?)(?: +(.*?))? *;", re.MULTILINE
)
_RELATIVE = {"BRA", "BSSY", "CALL", "RET", "LEPC", "WARPSYNC"}
"""nvdisasm prints the targets of these from the start of its input."""
_TARGET = re.compile(r"(?<![-\w])0x[0-9a-f]+$")
_FP64 = {"DADD", "DFMA", "DMMA", "DMNMX", "DMUL", "DSETP"}


class Instruction(NamedTuple):
    offset: int
    """Bytes from the start of its function."""
    opcode: str
    modifiers: str
    """As in ".E.128"."""
    operands: str
    target: int | None = None
    """The offset to which it branches. That is left out of `operands`."""
    lines: tuple[tuple[str, int], ...] = ()
    """Its file and line, and then each place at which that was inlined. `source_lines` fills this in."""

    @property
    def is_fp64(self) -> bool:
        """Whether it computes in double precision. To convert a value is not that."""
        return self.opcode in _FP64

    @property
    def is_local(self) -> bool:
        return self.opcode in ("LDL", "STL")

    @property
    def width(self) -> int:
        """The bytes that it loads or stores for each thread."""
        bits = re.search(r"\.[US]?(8|16|64|128|256)\b", self.modifiers)
        return int(bits[1]) // 8 if bits else 4


def nvdisasm() -> str:
    return tools.required("nvdisasm")


def listing(*arguments: str | Path) -> str:
    """What nvdisasm prints, as for a cubin."""
    done = processes.run([nvdisasm(), *arguments], what="nvdisasm", deadline=300)
    if done.returncode:
        raise MachineFault(f"nvdisasm cannot read some machine code. Upgrade it.\n{done.stderr.strip():.500}")
    return done.stdout


def opcodes(text: str) -> list[str]:
    """Those in a listing. Padding is left out."""
    return [opcode for opcode, _, _ in _INSTRUCTION.findall(text) if opcode != "NOP"]


def disassembled(capability: int, texts: Sequence[bytes]) -> list[list[Instruction]]:
    """The instructions of each function, without padding. They share one run, which takes 0.5 s to start."""
    if not any(texts):
        return [[] for _ in texts]
    with tempfile.NamedTemporaryFile(prefix="asv-cuda-") as raw:
        raw.write(b"".join(texts))
        raw.flush()
        # From Hopper on, the target with an "a" knows all the instructions of the one without.
        rows = _INSTRUCTION.findall(
            listing("--binary", f"SM{capability}{'a' * (capability >= 90)}", raw.name)
        )
    if INSTRUCTION_BYTES * len(rows) != sum(map(len, texts)):
        raise MachineFault(f"{nvdisasm()} lists instructions in an unknown form. Install version 13.")
    rest, starts = iter(rows), itertools.accumulate(map(len, texts), initial=0)
    return [
        [
            _instruction(start, offset, *row)
            for offset, row in zip(range(0, len(text), INSTRUCTION_BYTES), rest, strict=False)
            if row[0] != "NOP"
        ]
        for start, text in zip(starts, texts, strict=False)
    ]


def _instruction(start: int, offset: int, opcode: str, modifiers: str, operands: str) -> Instruction:
    if opcode in _RELATIVE and ".ABS" not in modifiers and (target := _TARGET.search(operands)):
        return Instruction(offset, opcode, modifiers, operands[: target.start()], int(target[0], 16) - start)
    return Instruction(offset, opcode, modifiers, operands)
