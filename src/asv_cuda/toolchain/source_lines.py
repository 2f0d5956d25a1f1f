"""Give instructions their source lines, from the DWARF table that -lineinfo puts in a cubin.

nvdisasm can do this too, but it reads the whole cubin for one kernel's lines.
"""

import bisect
import posixpath
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .disassembly import Instruction
from .elf import Cubin, text_at

Lines = tuple[tuple[str, int], ...]
_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _CONST_ADD_PC, _FIXED_ADVANCE_PC = (
    0,
    1,
    2,
    3,
    4,
    8,
    9,
)
_END_SEQUENCE, _SET_ADDRESS, _INLINED_AT = 1, 2, 0x90  # Extended opcodes. The last is NVIDIA's own.
_BEFORE_ADDRESS = 3
"""Bytes from the start of a sequence to its address, which is where its relocation points."""


class _Header(NamedTuple):
    files: list[str]
    step: int
    line_base: int
    line_range: int
    operand_counts: bytes


class _Reader:
    def __init__(self, table: bytes, place: int) -> None:
        self._table, self.place = table, place

    def fixed(self, form: str) -> int:
        (value,) = struct.unpack_from(form, self._table, self.place)
        self.place += struct.calcsize(form)
        return value

    def number(self, *, is_signed: bool = False) -> int:
        """In LEB128."""
        value = shift = 0
        while True:
            byte = self.fixed("B")
            value, shift = value | (byte & 0x7F) << shift, shift + 7
            if byte < 0x80:
                return value - (1 << shift) if is_signed and byte & 0x40 else value

    def text(self) -> str:
        found = text_at(self._table, self.place)
        self.place = self._table.index(b"\0", self.place) + 1
        return found


def with_lines(cubin: Cubin, name: str, code: Sequence[Instruction]) -> list[Instruction]:
    lines = _lines_at(cubin, name, [instruction.offset for instruction in code])
    return [instruction._replace(lines=own) for instruction, own in zip(code, lines, strict=True)]


def _lines_at(cubin: Cubin, name: str, offsets: Sequence[int]) -> list[Lines]:
    """For each offset in a function. A table that is missing or cannot be read gives no lines."""
    table, rows = cubin.section(".debug_line"), dict[int, Lines]()
    try:
        for entry in cubin.relocations(".debug_line"):
            if entry.symbol.section == f".text.{name}":
                start = entry.symbol.start + (entry.addend or _Reader(table, entry.offset).fixed("<Q"))
                for offset, lines in _sequence(table, entry.offset - _BEFORE_ADDRESS, start):
                    if lines or offset not in rows:  # One sequence may end where another starts.
                        rows[offset] = lines
    except (struct.error, LookupError, ValueError):
        rows.clear()
    starts = sorted(rows)
    places = (bisect.bisect_right(starts, offset) for offset in offsets)
    return [rows[starts[place - 1]] if place else () for place in places]


def _header(table: bytes, inside: int) -> _Header:
    """That of the unit which holds the byte `inside`. A linked cubin has a unit for each object."""
    reader = _Reader(table, 0)
    while (end := reader.fixed("<I") + reader.place) <= inside:
        reader.place = end
    if reader.fixed("<H") not in (2, 3):
        raise ValueError("This version of DWARF has another header.")
    _, step, _, line_base, line_range, first_special = map(reader.fixed, ("<I", "B", "B", "b", "B", "B"))
    operand_counts = bytes(reader.fixed("B") for _ in range(first_special - 1))
    folders, files = ["", *iter(reader.text, "")], [""]
    for file in iter(reader.text, ""):
        folder, _, _ = reader.number(), reader.number(), reader.number()
        files.append(posixpath.normpath(posixpath.join(folders[folder], file)))
    return _Header(files, step, line_base, line_range, operand_counts)


def _sequence(table: bytes, place: int, offset: int) -> Iterator[tuple[int, Lines]]:
    """Run the table's program from `place`. Of several rows for one offset, the last is the innermost."""
    header, reader = _header(table, place), _Reader(table, place)
    first_special = len(header.operand_counts) + 1
    file, line, caller, rows = 1, 1, 0, list[Lines]([()])
    while True:
        opcode = reader.fixed("B")
        if opcode >= first_special:
            steps, lines = divmod(opcode - first_special, header.line_range)
            offset, line = offset + steps * header.step, line + header.line_base + lines
        elif opcode == _EXTENDED:
            end, extended = reader.number() + reader.place, reader.fixed("B")
            if extended == _END_SEQUENCE or (extended == _SET_ADDRESS and len(rows) > 1):
                yield offset, ()
                return
            if extended == _INLINED_AT:
                caller = reader.number()
            reader.place = end
        elif opcode == _ADVANCE_PC:
            offset += reader.number() * header.step
        elif opcode == _ADVANCE_LINE:
            line += reader.number(is_signed=True)
        elif opcode == _SET_FILE:
            file = reader.number()
        elif opcode == _CONST_ADD_PC:
            offset += (255 - first_special) // header.line_range * header.step
        elif opcode == _FIXED_ADVANCE_PC:
            offset += reader.fixed("<H")
        else:
            for _ in range(header.operand_counts[opcode - 1]):
                reader.number()
        if opcode == _COPY or opcode >= first_special:
            own = ((header.files[file], line),) if line else ()
            rows.append(own + rows[caller])
            yield offset, rows[-1]
