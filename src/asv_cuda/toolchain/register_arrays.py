"""Find arrays that are indexed at run time, and that ptxas keeps in registers in place of local memory.

Registers have no addresses. So each access compares its offset in bytes with that of every element.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Sequence

from .disassembly import Instruction

LONG = 32
"""Elements. An access to a longer array takes over 64 instructions."""
_COMPARISON = re.compile(r"U?P\w+, U?PT, (U?R\d+)(?:\.reuse)?, (0x[0-9a-f]+), ")
_ELEMENT_BYTES = 4, 8


def longest(code: Sequence[Instruction]) -> int:
    """The elements of the longest such array, or 0 if there is none."""
    return len(found) + 1 if (found := comparisons(code)) else 0


def comparisons(code: Sequence[Instruction]) -> list[Instruction]:
    """Those of one access to the longest such array: one for each element after the first."""
    compared = defaultdict[str, dict[int, Instruction]](dict)
    for step in code:
        if (
            step.modifiers == ".EQ.AND"
            and step.opcode.endswith("ISETP")
            and (found := _COMPARISON.match(step.operands))
        ):
            compared[found[1]][int(found[2], 16)] = step
    runs = (
        [offsets[offset] for offset in itertools.takewhile(offsets.__contains__, itertools.count(size, size))]
        for offsets in compared.values()
        for size in _ELEMENT_BYTES
        if size + 1 not in offsets  # That is a comparison with each number, as a switch makes.
    )
    return max(runs, key=len, default=[])
