"""The machine code of a build's binaries and compile caches, as cases."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..errors import ProgramFailure
from ..model import Case, Detail, Origin, Outcome, Series, Terms, Value
from ..subjects.recipe import JIT, Recipe
from ..toolchain import disassembly, elf, fatbin, names, sass
from ..toolchain.sass import MachineCode

MOST_KERNELS = 100_000
_VERSIONS = re.compile(r"(?<=\.so)[.\d]+$|\.(cpython|abi3)[^.]*|\.sm_\w+")


class _Measure(NamedTuple):
    unit: str
    of: Callable[[MachineCode], Value]
    limit: float | None
    higher_is_better: bool = False


_MEASURES = {
    "occupancy": _Measure("warps", lambda code: Value(code.occupancy), None, higher_is_better=True),
    "local_memory": _Measure("bytes", lambda code: Value(code.local_bytes), 0),
    "uses_fp64": _Measure("flag", lambda code: Value(int(code.fp64 > 0)), 0),
    "registers": _Measure("registers", lambda code: Value(code.registers), None),
    "instructions": _Measure(
        "instructions", lambda code: Value(sum(code.opcodes.values()), {Detail.PARTS: code.opcodes}), None
    ),
}


def matches(root: Path, globs: Sequence[str]) -> dict[str, set[Path]]:
    return {glob: _matches(root, glob) for glob in globs if glob != JIT}


def outcomes(
    recipe: Recipe, matches: Mapping[str, set[Path]], compiled: Sequence[Path], timed_by: Mapping[str, str]
) -> dict[Case, Outcome]:
    """`compiled` has the folders of the compile caches, whose kernels are taken as one file named jit.

    `timed_by` has the owner of the series that time a kernel, by its mangled name.
    """
    labels = {path: recipe.alias or _label(path) for paths in matches.values() for path in paths}
    matched = set(labels)
    labels |= {path: JIT for folder in compiled for path in _files(folder.rglob("*"))}
    holders, too_old = list[Path](), Counter[str]()

    def cubins() -> Iterator[bytes]:
        total, cached = 0, set[bytes]()
        for path, content in ((file, cubin) for file in labels for cubin in fatbin.cubins(file)):
            if path not in matched:  # The caches may hold one cubin twice, as they do Inductor's.
                if (digest := hashlib.sha256(content).digest()) in cached:
                    continue
                cached.add(digest)
            try:
                total += len((cubin := elf.Cubin(content)).kernels())
            except ValueError:
                raise ProgramFailure(f"{path.name} holds a damaged cubin. Build it again.") from None
            if total > MOST_KERNELS:
                raise ProgramFailure(f"The binaries hold over {MOST_KERNELS:,} kernels. Narrow --binaries.")
            if cubin.capability < disassembly.OLDEST:
                too_old[f"sm_{cubin.capability}"] += 1
            else:
                holders.append(path)
                yield content

    read = [
        {name: sass.combined(sass.reached(name, own.get)) for name in own if own[name].is_kernel}
        for own in sass.summaries(cubins())
    ]
    for glob, paths in matches.items():
        if not any(kernels for path, kernels in zip(holders, read, strict=True) if path in paths):
            raise ProgramFailure(
                f"No file that {glob} matches has a kernel's machine code for sm_{disassembly.OLDEST} or newer. "
                "If there is only PTX, build with an option such as -arch=sm_90."
            )
    files = defaultdict[str, list[tuple[str, MachineCode]]](list)
    for path, kernels in zip(holders, read, strict=True):
        files[labels[path]] += kernels.items()
    counts = Counter(f"sm_{code.capability}" for kernels in read for code in kernels.values())
    found = _architectures(counts, too_old, recipe.alias or " ".join(sorted(recipe.binaries)))
    for label, listed in files.items():
        found |= _cases(label, listed, timed_by)
    return found


def _matches(root: Path, glob: str) -> set[Path]:
    try:
        start, pattern = (Path("/"), glob.lstrip("/")) if glob.startswith("/") else (root, glob)
        found = _files(start.glob(f"{pattern}/*" if glob.endswith("**") else pattern))
    except ValueError as error:
        raise ProgramFailure(f"{glob} is not a glob ({error}). Write one such as 'build/**/*.so'.") from None
    if not found:
        raise ProgramFailure(
            f"No file matches {glob}. Name what the build makes, from the repository's root, in quotes."
        )
    return found


def _files(paths: Iterable[Path]) -> set[Path]:
    """A library and the links to it are one file."""
    return {path.resolve() for path in paths if path.is_file()}


def _label(path: Path) -> str:
    """Without its folder or its version, which differ from build to build."""
    is_digest = re.search(r"[0-9a-f]{20}", path.name)
    return JIT if is_digest else re.sub(r"\W+", "_", _VERSIONS.sub("", path.name), flags=re.ASCII)


def _architectures(kernels: Mapping[str, int], too_old: Mapping[str, int], globs: str) -> dict[Case, Outcome]:
    """These may not come and go, so a branch that drops an architecture, or reads other files, is named."""
    axes = {"arch": [repr(arch) for arch in sorted(kernels)]}
    series = Series(
        "binaries.track_kernels", "kernels", globs, None, axes, True, needs_gpu=False, origin=Origin.PROGRAM
    )
    unread = [f"The code for {', '.join(too_old)} is too old for nvdisasm, and was not read."] * bool(too_old)
    return {
        case: Value(kernels[arch], warnings=unread)
        for case, arch in zip(series.cases, sorted(kernels), strict=True)
    }


def _cases(
    label: str, kernels: Sequence[tuple[str, MachineCode]], timed_by: Mapping[str, str]
) -> dict[Case, Outcome]:
    """Kernels that share a name, as Triton's variants do, are told apart by their rank in each measure.

    The highest comes first. So one more variant is blamed for spills or FP64.
    """
    known, variants = names.stable([name for name, _ in kernels]), defaultdict(list)
    for mangled, code in kernels:
        variants[known[mangled], f"sm_{code.capability}"].append(code)
    terms = {known[name]: Terms(timed_by=timed_by[name]) for name in known.keys() & timed_by.keys()}
    found: dict[Case, Outcome] = {}
    for name, measure in _MEASURES.items():
        values = {
            (repr(kernel + f" #{rank}" * (rank > 1)), repr(arch)): replace(
                value, terms=terms.get(kernel, Terms())
            )
            for (kernel, arch), codes in sorted(variants.items())
            for rank, value in enumerate(sorted(map(measure.of, codes), key=_size, reverse=True), 1)
        }
        axes = {axis: sorted({key[place] for key in values}) for place, axis in enumerate(("kernel", "arch"))}
        series = Series(
            f"binaries.{label}.track_{name}",
            measure.unit,
            "2",
            measure.limit,
            axes,
            exact=True,
            higher_is_better=measure.higher_is_better,
            needs_gpu=False,
            origin=Origin.PROGRAM,
            is_optional=True,
        )
        found |= {case: values[case.params] for case in series.cases if case.params in values}
    return found


def _size(value: Value) -> tuple[float, list[tuple[str, float]]]:
    return value.number, sorted(value.details.get(Detail.PARTS, {}).items())
