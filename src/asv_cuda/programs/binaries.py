"""Read the kernels in a build's binaries and compile caches."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..errors import ProgramFailure
from ..subjects.recipe import JIT, Recipe
from ..toolchain import disassembly, elf, fatbin, names, occupancy, sass
from ..units import some

MOST_KERNELS = 100_000
_VERSIONS = re.compile(r"(?<=\.so)[.\d]+$|\.(cpython|abi3)[^.]*|\.sm_\w+")
_RUNTIME = re.compile(r"__|(vprintf|malloc|free)$|cuda|cnp")
"""Functions that the driver or the device runtime defines."""
_CURES = {
    fatbin.PTX: "Build with an option such as -arch=sm_90.",
    fatbin.LTO_IR: "With -dlto, machine code is made by the link, so name the executable or the library.",
}
_WARP_CURE = 'Warp writes machine code only with `warp.config.cuda_output = "cubin"`.'


class Location(NamedTuple):
    """A cubin."""

    path: Path
    number: int
    """Its place among `fatbin.cubins(path)`."""


@dataclass(frozen=True, eq=False)
class Compiled:
    """One kernel, for one architecture."""

    label: str
    """Its file's part in the names of its series."""
    file: str
    """From the checkout's root. All the compile caches are one file."""
    mangled: str
    code: sass.MachineCode
    cubins: Sequence[Location]
    """Its own, and then those that define the functions which it calls."""

    @property
    def arch(self) -> str:
        return f"sm_{self.code.capability}"


@dataclass(frozen=True)
class Binaries:
    recipe: Recipe
    root: Path
    kernels: Sequence[Compiled]
    warnings: Sequence[str]
    """What could not be read."""


def matches(root: Path, globs: Sequence[str]) -> dict[str, set[Path]]:
    return {glob: _matches(root, glob) for glob in globs if glob != JIT}


def read(recipe: Recipe, root: Path, matches: Mapping[str, set[Path]], caches: Sequence[Path]) -> Binaries:
    """`caches` has the folders of the compile caches."""
    named = sorted({path for paths in matches.values() for path in paths})
    cached = sorted({path for folder in caches for path in _files(folder.rglob("*"))}.difference(named))
    reader, real_root = _Reader(named, cached), root.resolve()
    labels = {path: recipe.alias or _label(path) for path in named} | dict.fromkeys(cached, JIT)
    files = {path: JIT if labels[path] == JIT else os.path.relpath(path, real_root) for path in labels}
    kernels = [
        Compiled(labels[cubin.path], files[cubin.path], name, *reader.linked(cubin, name))
        for cubin, functions in reader.functions.items()
        for name, function in functions.items()
        if function.is_kernel
    ]
    used = {cubin.path for cubin, functions in reader.functions.items() if functions and kernels}
    for glob, paths in matches.items():
        if used.isdisjoint(paths):
            causes = "".join(f" {cause}" for cause in reader.not_compiled(paths))
            raise ProgramFailure(
                f"No file that {glob} matches has a kernel's machine code for sm_{disassembly.OLDEST} or "
                f"newer.{causes or ' Name the files that nvcc makes, or those that are linked from them.'}"
            )
    return Binaries(recipe, root, kernels, [*reader.warnings(), *_without_limits(kernels)])


def require_jit(binaries: Binaries) -> None:
    if not any(kernel.label == JIT for kernel in binaries.kernels):
        raise ProgramFailure(
            f"--binaries {JIT} found no machine code in the caches of Triton, PyTorch, CuPy or Warp. "
            "Give a --run or a --build that compiles some, and leaves the caches' folders as they are. "
            f"{_WARP_CURE} JAX's kernels cannot be read: time them with --run alone."
        )


class _Reader:
    def __init__(self, named: Sequence[Path], cached: Sequence[Path]) -> None:
        self._named, self._cached = named, cached
        self._forms: dict[Path, str] = {}
        self._too_old, self._undefined = set[str](), set[str]()
        locations: list[Location] = []
        summaries = sass.summaries(self._cubins(locations))
        self.functions = dict(zip(locations, summaries, strict=True))
        self._definers = defaultdict[tuple[str, int], list[Location]](list)
        for cubin, functions in self.functions.items():
            for name, function in functions.items():
                self._definers[name, function.capability].append(cubin)

    def linked(self, cubin: Location, kernel: str) -> tuple[sass.MachineCode, list[Location]]:
        """With the functions that it calls, each from the nearest file that defines it."""
        own, used = self.functions[cubin], {cubin: None}

        def nearness(other: Location) -> int:
            return len(os.path.commonpath([cubin.path, other.path]))

        def find(name: str) -> sass.Summary | None:
            if name in own:
                return own[name]
            if definer := max(self._definers[name, own[kernel].capability], key=nearness, default=None):
                used[definer] = None
                return self.functions[definer][name]
            if name and not _RUNTIME.match(name):
                self._undefined.add(names.forms(name)[0])
            return None

        return sass.combined(sass.reached(kernel, find)), list(used)

    def not_compiled(self, paths: Iterable[Path]) -> Iterator[str]:
        for form, cure in _CURES.items():
            if files := sorted(path.name for path in paths if self._forms.get(path) == form):
                yield f"There is only {form} in {some(files)}. {cure}"

    def warnings(self) -> Iterator[str]:
        if self._too_old:
            yield f"The code for {some(sorted(self._too_old))} is too old for nvdisasm, and was not read."
        yield from (f"Not every file was read. {cause}" for cause in self.not_compiled(self._named))
        compiled = {path.parent for path in self._cached if path.suffix == ".cubin"}
        if ptx := [
            path.name for path in self._cached if path.suffix == ".ptx" and path.parent not in compiled
        ]:
            yield f"The compile caches have only PTX for {some(ptx)}, which was not read. {_WARP_CURE}"
        if self._undefined:
            yield (
                f"Kernels call {some(sorted(self._undefined))}, whose code was not read. "
                "Add the objects that define those functions to --binaries."
            )

    def _cubins(self, locations: list[Location]) -> Iterator[bytes]:
        """Appends the location of each one that it yields."""
        total = 0
        for location, content in self._distinct():
            try:
                total += len((cubin := elf.Cubin(content)).kernels())
            except ValueError:
                raise ProgramFailure(f"{location.path.name} holds a damaged cubin. Build it again.") from None
            if total > MOST_KERNELS:
                raise ProgramFailure(f"The binaries hold over {MOST_KERNELS:,} kernels. Narrow --binaries.")
            if cubin.capability < disassembly.OLDEST:
                self._too_old.add(f"sm_{cubin.capability}")
            else:
                locations.append(location)
                yield content

    def _distinct(self) -> Iterator[tuple[Location, bytes]]:
        """The caches may hold one cubin twice, as they do Inductor's."""
        yield from self._extracted(self._named)
        seen = set[bytes]()
        for location, content in self._extracted(self._cached):
            if (digest := hashlib.sha256(content).digest()) not in seen:
                seen.add(digest)
                yield location, content

    def _extracted(self, paths: Iterable[Path]) -> Iterator[tuple[Location, bytes]]:
        for path in paths:
            try:
                for number, content in enumerate(fatbin.cubins(path)):
                    yield Location(path, number), content
            except fatbin.NotCompiled as error:
                self._forms[path] = error.form


def _without_limits(kernels: Sequence[Compiled]) -> Iterator[str]:
    if unknown := sorted({kernel.arch for kernel in kernels if kernel.code.capability not in occupancy.SMS}):
        yield f"The limits of {', '.join(unknown)} are not known, so no occupancy is shown. Upgrade asv-cuda."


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
