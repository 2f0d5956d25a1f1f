"""Read a cubin's ELF tables: its functions, their instructions' bytes, and what each needs of the GPU."""

import functools
import math
import struct
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

MAGIC = b"\x7fELF"
_HEADER = struct.Struct("<7xB8xHH20xQI8xHH")  # OS ABI, type, machine, sections' place, flags, count, names
_SECTION = struct.Struct("<II16xQQ24x")  # name, type, place, size
_SYMBOL = struct.Struct("<IBBHQQ")  # name, type, other, section, value, size
_CUDA, _CUDA_13_ABI, _LINKED, _NO_BITS, _ENTRY = 190, 0x41, 2, 8, 0x10
_OF_SECTION, _FAR_SECTION = 3, 0xFFFF
# Attributes in the .nv.info sections. Only those of one form carry more than two bytes.
_SIZED, _MAX_THREADS, _EXACT_THREADS, _FRAME, _STACK, _REGISTERS = 4, 0x05, 0x10, 0x11, 0x12, 0x2F
_UNKNOWN = 2**32 - 1
_CALLS, _TAKES_ADDRESS = -1, -4  # Two of the lists in .nv.callgraph.
RESERVED_SHARED = 1024
"""Bytes that the driver adds to each block, from sm_80 on."""


class Symbol(NamedTuple):
    name: str
    section: str
    """Empty if another file defines it."""
    start: int
    size: int
    is_kernel: bool


class Relocation(NamedTuple):
    offset: int
    symbol: Symbol
    addend: int


class Function(NamedTuple):
    """A kernel, or a device function that has a section of its own, as with -rdc."""

    text: bytes
    is_kernel: bool
    calls: list[str]
    """With those whose address it takes, and those that another file defines."""
    registers: int
    local_bytes: int
    has_whole_stack: bool
    """Whether `local_bytes` includes that of its calls. Before linking it does not, nor if it recurses."""
    shared_bytes: int
    threads: int | None
    """The size of its blocks, if it declares one."""


def is_cubin(start: bytes) -> bool:
    return start.startswith(MAGIC) and len(start) >= _HEADER.size and _HEADER.unpack_from(start)[2] == _CUDA


class Cubin:
    """Raises ValueError if the content is cut short or damaged."""

    def __init__(self, content: bytes) -> None:
        self._content = content
        try:
            abi, self._type, _, first, flags, count, names = _HEADER.unpack_from(content)
            count = count or _SECTION.unpack_from(content, first)[3]
            table = [_SECTION.unpack_from(content, first + n * _SECTION.size) for n in range(count)]
            titles = [text_at(content, table[names][2] + name) for name, *_ in table]
            self._sections = {title: row[1:] for title, row in zip(titles, table, strict=True)}
            self._symbols = list(self._read_symbols(titles))
        except (struct.error, LookupError) as error:
            raise ValueError(str(error)) from None
        self.capability: int = (flags >> 8 if abi == _CUDA_13_ABI else flags) & 0xFF

    def section(self, title: str) -> bytes:
        """Empty if there is none, or it has no content."""
        kind, place, size = self._sections.get(title, (_NO_BITS, 0, 0))
        return b"" if kind == _NO_BITS else self._content[place : place + size]

    def symbols_in(self, title: str) -> list[Symbol]:
        return self._by_section.get(title, [])

    def relocations(self, title: str) -> list[Relocation]:
        """The places in a section that hold a symbol's address."""
        rows = [(*row, 0) for row in struct.iter_unpack("<Q4xI", self.section(f".rel{title}"))]
        rows += struct.iter_unpack("<Q4xIq", self.section(f".rela{title}"))
        return [Relocation(offset, self._symbols[symbol], addend) for offset, symbol, addend in sorted(rows)]

    def function(self, name: str) -> Function | None:
        """By mangled name. None if this cubin does not define it."""
        if (index := self._defined.get(name)) is None:
            return None
        own = dict(_attributes(self.section(f".nv.info.{name}")))
        shape = own.get(_EXACT_THREADS) or own.get(_MAX_THREADS)
        stack = self._facts.get((_STACK, index), _UNKNOWN)
        frame = self._facts.get((_FRAME, index), 0) if stack == _UNKNOWN else stack
        return Function(
            self.section(f".text.{name}"),
            self._symbols[index].is_kernel,
            [symbol.name for symbol in self._references.get(name, ()) if not symbol.is_kernel],
            self._facts.get((_REGISTERS, index), 0),
            frame + self._size(f".nv.local.{name}"),
            stack != _UNKNOWN,
            self._shared_bytes(name),
            math.prod(shape) if shape else None,
        )

    def functions(self) -> dict[str, Function]:
        return {name: function for name in self._defined if (function := self.function(name))}

    def kernels(self) -> dict[str, Function]:
        return {name: function for name, function in self.functions().items() if function.is_kernel}

    def launched_by(self, name: str) -> list[str]:
        """The kernels whose address this kernel takes, or a function that it calls, as a launch does."""
        reached, launched = [name], list[str]()
        for caller in reached:
            for symbol in self._references.get(caller, ()):
                listed = launched if symbol.is_kernel else reached
                # The device runtime refers to its own kernels for copies and memsets.
                if symbol.name not in listed and not symbol.name.startswith("__cuda"):
                    listed.append(symbol.name)
        return launched

    def target_of(self, pointer: str) -> str | None:
        """The symbol whose address the `__device__` variable of that name begins with."""
        place = next((symbol.start for symbol in self._symbols if symbol.name == pointer), None)
        targets = (
            entry.symbol.name for entry in self.relocations(".nv.global.init") if entry.offset == place
        )
        return next(targets, None)

    def _read_symbols(self, titles: list[str]) -> Iterator[Symbol]:
        strings, far = self.section(".strtab"), self.section(".symtab_shndx")
        if not strings:
            raise ValueError("it has no symbols")
        for index, row in enumerate(_SYMBOL.iter_unpack(self.section(".symtab"))):
            name, kind, other, section, start, size = row
            if section == _FAR_SECTION:
                (section,) = struct.unpack_from("<I", far, 4 * index)
            title = titles[section] if section < len(titles) else ""
            own = "" if kind & 0xF == _OF_SECTION else text_at(strings, name)
            yield Symbol(own, title, start, size, bool(other & _ENTRY))

    @functools.cached_property
    def _by_section(self) -> dict[str, list[Symbol]]:
        found = defaultdict(list)
        for symbol in self._symbols:
            if symbol.name:
                found[symbol.section].append(symbol)
        return found

    @functools.cached_property
    def _defined(self) -> dict[str, int]:
        return {
            symbol.name: index
            for index, symbol in enumerate(self._symbols)
            if f".text.{symbol.name}" in self._sections
        }

    @functools.cached_property
    def _facts(self) -> dict[tuple[int, int], int]:
        return {
            (attribute, words[0]): words[1]
            for attribute, words in _attributes(self.section(".nv.info"))
            if attribute in (_FRAME, _STACK, _REGISTERS)
        }

    @functools.cached_property
    def _references(self) -> dict[str, list[Symbol]]:
        found, heading = defaultdict(list), _CALLS
        for source, target in dict.fromkeys(struct.iter_unpack("<ii", self.section(".nv.callgraph"))):
            if not source:
                heading = target
            elif heading in (_CALLS, _TAKES_ADDRESS) and source > 0 and target > 0:
                found[self._symbols[source].name].append(self._symbols[target])
        return found

    def _size(self, title: str) -> int:
        return self._sections.get(title, (0, 0, 0))[2]

    def _shared_bytes(self, name: str) -> int:
        size = self._size(f".nv.shared.{name}")
        return size - RESERVED_SHARED if self._holds_reserved and size >= RESERVED_SHARED else size

    @functools.cached_property
    def _holds_reserved(self) -> bool:
        """From sm_90 on, ptxas or the linker adds the reserved bytes to each kernel's shared memory."""
        return self._type == _LINKED and any(".nv.reservedSmem" in symbol.name for symbol in self._symbols)


def text_at(table: bytes, start: int) -> str:
    return table[start : table.index(b"\0", start)].decode(errors="replace")


def _attributes(section: bytes) -> Iterator[tuple[int, tuple[int, ...]]]:
    place = 0
    while place < len(section):
        form, attribute, size = struct.unpack_from("<BBH", section, place)
        place += 4
        if form == _SIZED:
            yield attribute, struct.unpack_from(f"<{size // 4}I", section, place)
            place += size
