"""Find every project file that a source includes, so that an edit to any of them changes its key."""

import functools
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..errors import CompileError

# Conditions and comments are not evaluated: a file too many costs a compilation, one too few a wrong time.
_NAMED = re.compile(rb'include\s*\(?\s*["<]([^">\n]+)[">]')
_COMPUTED = re.compile(rb"^[ \t]*#[ \t]*include[ \t]+\w.*", re.MULTILINE)
_CCCL = "cub/version.cuh", "thrust/version.h", "cuda/std", "nv/target"


def digests(source: str, folders: Sequence[Path], nvidias: Sequence[Path] = ()) -> list[tuple[str, str]]:
    """Each included name with a digest of its content. Where the folders lie plays no part.

    The headers in `nvidias` are not followed, so every file that may stand in for one of them counts.
    """
    stand_ins = [(folder, path) for folder in folders for path in _stand_ins(folder, nvidias)]
    found = [
        (str(path.relative_to(folder)), hashlib.sha256(path.read_bytes()).hexdigest())
        for folder, path in stand_ins
    ]
    seen = {path.resolve() for folder, path in stand_ins if path.parent != folder}
    pending = [(source.encode(), tuple(folders))]
    while pending:
        text, search = pending.pop()
        if computed := _COMPUTED.search(text):
            raise CompileError(
                f"`{computed[0].decode(errors='replace').strip()}` names its file through a macro, so edits "
                "to that file would go unseen. Write the file's name there."
            )
        for name in map(os.fsdecode, _NAMED.findall(text)):
            for path in (folder / name for folder in search):
                if path.is_file() and path.resolve() not in seen:
                    seen.add(path.resolve())
                    content = path.read_bytes()
                    found.append((name, hashlib.sha256(content).hexdigest()))
                    pending.append((content, (path.parent, *folders)))
    return found


def _stand_ins(folder: Path, nvidias: Sequence[Path]) -> Iterator[Path]:
    """The folder's own copy of CCCL, and its other files that have the name of one of NVIDIA's."""

    def is_taken(path: Path) -> bool:
        return any((each / path.relative_to(folder)).exists() for each in nvidias)

    copies = {sign.partition("/")[0] for sign in _CCCL if (folder / sign).exists()}
    theirs = {name for each in nvidias for name in _names_in(each)}
    for top in sorted(each for each in folder.glob("*") if each.name in theirs):
        for path in sorted([top, *top.rglob("*")]):
            if path.is_file() and (top.name in copies or is_taken(path)):
                yield path


@functools.cache
def _names_in(installed: Path) -> list[str]:
    return [each.name for each in installed.glob("*")]
