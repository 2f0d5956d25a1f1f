"""Why one launch of a kernel is slower: its counters, its launch and its machine code."""

import itertools
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ..errors import Problem
from ..programs.matching import Shape
from ..programs.traces.trace import Variant
from ..toolchain import names, occupancy
from ..toolchain.elf import Cubin
from . import listings, symptoms
from .code_changes import Comparison
from .listings import Kernel, Listing
from .observation import Observation, Observations
from .source_files import Line
from .symptoms import Counters, Symptom
from .wording import short_name

_MOSTLY = 0.3


class Evidence(NamedTuple):
    """What the further runs found."""

    observations: Observations
    counters: Mapping[Shape, tuple[Counters, Counters]]
    capability: int


def why(shape: Shape, evidence: Evidence, *, is_same_kernel: bool) -> tuple[str | None, list[str]]:
    """The main symptom, if the counters show one, and a sentence for each thing that is known."""
    sides = zip(evidence.observations or (), shape.variants, strict=False)
    kernels = [kernel for side, variant in sides if variant and (kernel := _code(side, variant))]
    code, lines = _listings(kernels)
    before, after = shape.means
    counters = evidence.counters.get(shape)
    found = symptoms.find(*counters, after - before) if counters else []
    for symptom in found:
        line = _line_of(symptom, code, counters or ())
        name = symptom.name[0].upper() + symptom.name[1:]
        lines.append(f"{name}: {symptom.numbers}{f', most of all at {line}' if line else ''}.")
    lines += _launch_changes(shape, evidence.capability)
    if code and is_same_kernel:
        whose = "The code that launches it has changed. " if shape.variant.parent else ""
        lines += [whose + sentence for sentence in Comparison(code[0], code[1]).sentences()]
    if shape.has_same_code and shape.variants[0] == shape.variants[1]:
        lines.append(
            "Its machine code and its launch are unchanged. Look at its inputs, and at what runs near it."
        )
    elif not lines and is_same_kernel:
        lines.append("No cause was found.")
    return found[0].name if found else None, lines


def title(label: str, shape: Shape, observations: Observations) -> str:
    """The kernels that a kernel launches have no record, so their names come from its machine code."""
    parent = _code(observations[1], shape.variant) if observations and shape.variant.parent else None
    if not (parent and (children := Cubin(parent.cubin).launched_by(parent.name))):
        return short_name(label)
    *launched, launcher = (short_name(names.forms(name)[0]) for name in (*children, parent.name))
    return f"{' or '.join(launched)}, which {launcher} launches,"


def _code(side: Observation, variant: Variant) -> Kernel | None:
    name = variant.parent or variant.name
    cubin = side.cubin_of(name, variant.registers)
    return Kernel(cubin, name, side.root) if cubin else None


def _listings(kernels: Sequence[Kernel]) -> tuple[list[Listing], list[str]]:
    """Both sides' or neither's, and why if they cannot be read."""
    try:
        found = list(filter(None, listings.read(kernels)))
    except Problem as problem:
        return [], [f"Its machine code was not read. {problem}"]
    return found if len(found) == 2 else [], []


def _line_of(symptom: Symptom, code: Sequence[Listing], counters: Sequence[Counters]) -> Line | None:
    """The head's line that has gained most of it. Lines are matched by their text, since edits move them."""
    rises, lines = defaultdict[object, float](float), {}
    for sign, listing, side in zip((-1, 1), code, counters, strict=False):
        amounts = symptom.where(side)
        # The kernel's own instructions come first. The offsets start again in each function that it calls.
        own = itertools.takewhile(
            lambda entry: not entry[0] or entry[1].instruction.offset, enumerate(listing.steps)
        )
        for _, (instruction, line, *_) in own:
            if line and re.match(symptom.opcode, instruction.opcode):
                lines[key := (line.file, line.text or line.number)] = line
                rises[key] += sign * amounts.get(instruction.offset, 0)
    gains = {key: rises[key] for key in lines if rises[key] > 0}
    top = max(gains, key=gains.__getitem__, default=None)
    return lines[top] if top and gains[top] >= _MOSTLY * sum(gains.values()) else None


def _launch_changes(shape: Shape, capability: int) -> list[str]:
    def facts(variant: Variant) -> dict[str, object]:
        warps = occupancy.warps(capability, variant.registers, variant.shared_bytes, variant.threads)
        return {
            **dict(zip(("grid", "block"), variant.sizes, strict=True)),
            "shared memory": variant.shared_bytes,
            "registers": variant.registers,
            "occupancy": warps,
        }

    old, new = (facts(variant) for variant in shape.variants if variant)
    units = {"shared memory": " bytes", "occupancy": " warps an SM"}
    moved = [
        f"{name} {old[name]} → {new[name]}{units.get(name, '')}" for name in old if old[name] != new[name]
    ]
    return [f"Launch: {', '.join(moved)}."] if moved else []
