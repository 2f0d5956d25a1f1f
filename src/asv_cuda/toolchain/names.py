"""Kernels' names as people write them, and the same in every build."""

import functools
import re
from collections import defaultdict
from collections.abc import Collection

import pycxxfilt

# nvcc puts digests of the file's path and content into the names of what is private to a file.
_STATIC = re.compile(r"^__nv_static_(\d+)_(.*)")
_FILE = re.compile(r"(?:_GLOBAL__N_|_INTERNAL)_[0-9a-f]{8}_(\d+)_(\w+)")
_UNSTABLE = re.compile(
    r"\(anonymous namespace\)::|\b_INTERNAL_\w+::|\[abi:\w+\]"
    # CCCL's inner namespaces hold its version, and the list of architectures.
    r"|(?<=::)(?:CUB|THRUST|_V)_\d+_(?:SM_)?\w*::|(?<=cuda::std::)__\d+::|(?<=cuda::)__\d+::"
    # Warp's kernels hold a digest of their source.
    r"|_[0-9a-f]{8}(?=_cuda_kernel_(?:for|back)ward$)"
)


def demangled(name: str) -> str:
    """With its parameters. Unlike GCC's demangler, this one takes names of any length."""
    if static := _STATIC.match(name):
        name = static[2][int(static[1]) + 1 :]
    try:
        return (name.startswith("_Z") and pycxxfilt.demangle(name)) or name
    except ValueError:
        return name


def stable(mangled: Collection[str]) -> dict[str, str]:
    """Each name alone, so that a new parameter does not rename a kernel.

    Overloads also get their parameters, and private kernels that are alike in those get their file.
    """
    sharing = defaultdict(set)
    for own in map(forms, mangled):
        for form in own:
            sharing[form].add(own)
    return {
        name: next((form for form in forms(name) if len(sharing[form]) == 1), forms(name)[-1])
        for name in mangled
    }


@functools.cache
def family(mangled: str) -> str:
    """Without its template arguments too."""
    return _without_ending(forms(mangled)[0], "<>")


def arguments(mangled: str) -> str:
    """Its template arguments, with their brackets. Empty if it has none."""
    return forms(mangled)[0].removeprefix(family(mangled))


@functools.cache
def forms(mangled: str) -> tuple[str, str, str]:
    """The name alone, with its parameters, and with its file too."""
    whole = _UNSTABLE.sub("", demangled(mangled)).removeprefix("void ")
    file = _FILE.search(mangled)
    return _without_ending(whole, "()"), whole, f"{whole} in {file[2][: int(file[1])]}" if file else whole


def _without_ending(name: str, brackets: str) -> str:
    depth, (opening, closing) = 0, tuple(brackets)
    for place in reversed(range(len(name)) if name.endswith(closing) else ()):
        if not (depth := depth + (name[place] == closing) - (name[place] == opening)):
            return name[:place]
    return name
