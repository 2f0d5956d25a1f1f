"""Find every project file that a source includes, so that an edit to any of them changes its key."""

import codecs
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ..errors import CompileError

# Conditions and comments are not evaluated: a file too many costs a compilation, one too few a wrong time.
_NAMED = re.compile(rb'include\s*\(?\s*["<]([^">\n]+)[">]')
_COMPUTED = re.compile(rb"^[ \t]*#[ \t]*include[ \t]+\w.*", re.MULTILINE)


def digests(source: str, folders: Sequence[Path]) -> list[tuple[str, str]]:
    """Each included name with a digest of its content. Where the folders lie plays no part."""
    found = []
    seen = set()
    pending = [(source.encode(), tuple(folders))]
    while pending:
        text, search = pending.pop()
        if computed := _COMPUTED.search(text):
            raise CompileError(
                f"`{computed[0].decode(errors='replace').strip()}` names its file through a macro, so edits "
                "to that file would go unseen. Write the file's name there."
            )
        for name in map(os.fsdecode, _NAMED.findall(text)):
            for folder in search:
                path = folder / name
                if path.is_file() and path.resolve() not in seen:
                    seen.add(path.resolve())
                    content = path.read_bytes()
                    if content.startswith(codecs.BOM_UTF8):
                        raise CompileError(
                            f"NVRTC cannot read the byte order mark of {name}. Save it without one."
                        )
                    found.append((name, hashlib.sha256(content).hexdigest()))
                    pending.append((content, (path.parent, *folders)))
    return found
