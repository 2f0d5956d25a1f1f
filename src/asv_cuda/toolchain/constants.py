"""Find the constant data that a function's instructions read. It is as much its code as they are."""

import functools
import hashlib
import re
from collections.abc import Sequence

from .disassembly import INSTRUCTION_BYTES, Instruction
from .elf import Cubin, Symbol

_BANK = re.compile(r"\bc\[0x([234])\]\[([^]]*)\]")
_LITERALS, _VARIABLES, _ADDRESSES = "234"
_DATA = ".nv.constant3", ".nv.global.init"


def read_by(cubin: Cubin, name: str, code: Sequence[Instruction]) -> dict[int, bytes]:
    """By the offset of each instruction that reads a constant bank, or takes a variable's address."""
    initial = functools.cache(functools.partial(_initial, cubin))
    found = {entry.offset: initial(entry.symbol) for entry in cubin.relocations(f".text.{name}")}
    reads = [
        (step, bank) for step in code if "c[0x" in step.operands and (bank := _BANK.search(step.operands))
    ]
    has_addresses = any(bank[1] == _ADDRESSES for _, bank in reads)
    addresses = cubin.relocations(".nv.constant4") if has_addresses else []
    for step, bank in reads:
        place = int(bank[2], 16) if bank[2].startswith("0x") else 0 if bank[2].endswith("RZ") else None
        if bank[1] == _LITERALS:
            literals = cubin.section(f".nv.constant2.{name}")
            data = literals if place is None else literals[place : place + 8]
        elif bank[1] == _VARIABLES:
            data = b"".join(
                initial(symbol)
                for symbol in cubin.symbols_in(".nv.constant3")
                if place is None or symbol.start <= place < symbol.start + symbol.size
            )
        else:
            data = b"".join(
                initial(entry.symbol)
                for entry in addresses
                if place is None or entry.offset <= place < entry.offset + 8
            )
        found.setdefault(step.offset, data)
    return found


def without_places(operands: str) -> str:
    """Where a variable or its address lies in a bank depends on the other kernels in the file."""
    return _BANK.sub(lambda bank: f"c[0x{bank[1]}][{re.sub('0x[0-9a-f]+|U?RZ', '', bank[2])}]", operands)


def fingerprint(cubin: Cubin, name: str, code: Sequence[Instruction]) -> str:
    """A digest of a function's instructions, and of the constants that they read."""
    text, data = bytearray(cubin.section(f".text.{name}")), read_by(cubin, name, code)
    digest = hashlib.sha256()
    for step in code:
        if step.offset in data:
            digest.update(f"{step.opcode}{step.modifiers} {without_places(step.operands)}".encode())
            digest.update(data[step.offset])
            text[step.offset : step.offset + INSTRUCTION_BYTES] = bytes(INSTRUCTION_BYTES)
    digest.update(text)
    return digest.hexdigest()[:16]


def _initial(cubin: Cubin, symbol: Symbol) -> bytes:
    """Strings are left out, since those of an assertion hold the checkout's path."""
    if symbol.section not in _DATA or "$str" in symbol.name or "__unnamed_" in symbol.name:
        return b""
    return hashlib.sha256(cubin.section(symbol.section)[symbol.start : symbol.start + symbol.size]).digest()
