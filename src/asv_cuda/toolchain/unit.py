"""A translation unit, and its cubin in the cache.

The key has the content of every project file that it includes, the options, the architecture, the compiler's
version, and the sizes and times of NVIDIA's headers.
"""

from dataclasses import dataclass
from pathlib import Path

from ..errors import CompileError, Problem
from . import cache, headers, includes, nvcc, nvrtc

_LOG_LINES = 20
_INCLUDING = ("-I", "--include-path", "-include", "--pre-include")


@dataclass(frozen=True)
class Unit:
    source: str
    arch: str
    folders: tuple[Path, ...] = ()
    options: tuple[str, ...] = ()
    has_host_code: bool = False
    """Whether it needs nvcc. NVRTC is quicker, and needs no host compiler."""

    def __post_init__(self) -> None:
        if unseen := [each for each in self.options if each.startswith(_INCLUDING)]:
            raise CompileError(f"Edits to what {unseen[0]} brings in would go unseen. Use `include` instead.")

    @classmethod
    def of_file(cls, path: Path, arch: str) -> "Unit":
        return cls(f'#include "{path.name}"\n', arch, (path.parent,))

    def included(self) -> list[tuple[str, str]]:
        return includes.digests(self.source, self.folders, headers.folders())

    def path(self, included: list[tuple[str, str]] | None = None) -> Path:
        """Where the cubin belongs, given what its sources hold now, or what `included` found in them."""
        included = self.included() if included is None else included
        toolchain = nvcc.fingerprint() if self.has_host_code else nvrtc.version(), headers.fingerprint()
        return cache.entry(".cubin", self.source, included, self._options(), toolchain)

    def cubin(self) -> Path:
        """Compile, unless the cache has the cubin or the compiler's refusal."""
        path = self.path()
        refusal = path.with_suffix(".refused")
        if cache.holds(refusal):
            raise CompileError(refusal.read_text(encoding="utf-8"))
        if cache.holds(path):
            return path
        # nvcc adds the headers of its own toolkit.
        search = [
            f"-I{each.absolute()}"
            for each in self.folders + (() if self.has_host_code else headers.folders())
        ]
        compiler = nvcc if self.has_host_code else nvrtc
        try:
            with cache.writing(path) as scratch:
                try:
                    compiler.compile_cubin(self.source, [*self._options(), *search], scratch)
                finally:
                    if self.path() != path:
                        raise Problem("A source file changed while it was being compiled. Run again.")
        except CompileError as error:
            log = "\n".join(str(error).splitlines()[:_LOG_LINES])
            if "\ufeff" in log or "unrecognized token" in log:
                log += "\nNVRTC cannot read a byte order mark. If that file has one, save it without."
            message = f"It does not compile for {self.arch}:\n{log}"
            with cache.writing(refusal) as scratch:
                scratch.write_text(message, encoding="utf-8")
            raise CompileError(message) from None
        return path

    def _options(self) -> list[str]:
        if self.has_host_code:
            return [f"-arch={self.arch}", "-std=c++17", *nvcc.OPTIONS, *self.options]
        wide_types = ["--device-int128", *(["--device-float128"] if has_float128(self.arch) else [])]
        return [f"-arch={self.arch}", "-std=c++17", *wide_types, *self.options]


def capability(arch: str) -> int:
    """90 for sm_90 and sm_90a."""
    return int(arch.removeprefix("sm_").rstrip("af"))


def has_float128(arch: str) -> bool:
    return capability(arch) >= 100
