"""What a build read outside its own workspace, kept to tell whether it may be reused."""

import contextlib
import functools
import hashlib
import os
import re
import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..files import CachedRecord
from ..toolchain import cache
from ..toolchain.file_kinds import first_bytes
from .record import APPEND, LIST, READ, WRITE, Access, is_in

_OF_SESSION = re.compile(
    r"(?:GITHUB|GITLAB|RUNNER|ACTIONS|CI|SLURM|SSH|XDG_SESSION|TERM|VSCODE|ASV_CUDA|PYTEST)_\w+|TMUX\w*|TERM"
    r"|TMPDIR|COLUMNS|LINES|WINDOWID|DISPLAY|HOSTNAME|INVOCATION_ID|JOURNAL_STREAM|SHLVL|OLDPWD"
)
"""The variables that name a terminal, a login or a CI job. They count only if the build's files name them."""
_COMPILER_CACHE = re.compile(r"/\.(cache/)?s?ccache/|/\.cache/uv/")
"""These, and uv's of packages, are keyed by their sources. So what they hold changes no build."""
_LARGEST_HASHED, _LARGEST_SCRIPT = 4e6, 1 << 18
Stamp = list[Any] | str | None


def settings() -> list[tuple[str, str]]:
    """The environment variables that shape every build. No record can tell which of them it reads."""
    names = sorted(name for name in os.environ.keys() - {"_", "PWD"} if not _OF_SESSION.fullmatch(name))
    return [(name, os.environ[name]) for name in names]


def is_compiler_cache(path: str) -> bool:
    return bool(_COMPILER_CACHE.search(path)) or is_in(path, *_compiler_caches())


@functools.cache
def _compiler_caches() -> list[str]:
    names = "CCACHE_DIR", "SCCACHE_DIR", "UV_CACHE_DIR"
    return [os.path.realpath(os.environ[name]) for name in names if os.getenv(name)]


@dataclass
class Inputs(CachedRecord):
    variables: str = ""
    """A digest of `settings`, and of the variables in `named`."""
    named: list[str] = field(default_factory=list)
    files: dict[str, Stamp] = field(default_factory=dict)
    """Those that it looked for in vain too."""
    listings: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, Stamp] = field(default_factory=dict)
    """What it wrote outside its workspace."""

    @classmethod
    def of(cls, command: str, accesses: Sequence[Access], state: Path, tree: Path | None) -> "Inputs":
        """Call it when the command has ended. The commit accounts for what is in `state` and in git."""
        own, cached = [state, tree / ".git"] if tree else [state], cache.our_paths()
        read = {access.real for access in accesses if access.kind == READ and access.stamp}
        named = sorted(_session_variables(command, read))
        inputs = cls(_variables(named), named)
        written = {access.real for access in accesses if access.kind in (WRITE, APPEND)}
        for kind, path, real, stamp in accesses:
            if is_in(real, *own) or cached.match(real) or is_compiler_cache(real):
                continue
            if kind == LIST:
                inputs.listings[real] = _listing(real)
            elif kind == WRITE and os.path.isfile(real):
                inputs.outputs[real] = stamp_of(real)
            elif real not in written and (kind == READ or path not in inputs.files):
                inputs.files[path] = now = stamp_of(path, with_digest=kind == READ)
                if kind == READ and stamp and isinstance(now, list) and now[:2] != list(stamp[:2]):
                    inputs.files[path] = "changed during the build"
        return inputs

    @classmethod
    def if_current(cls, path: Path) -> "Inputs | None":
        """What was saved there, unless any of it has changed since."""
        is_current = (
            (saved := cls.load(path))
            and saved.variables == _variables(saved.named)
            and all(is_unchanged(*entry) for entry in (saved.files | saved.outputs).items())
            and all(_listing(folder) == listing for folder, listing in saved.listings.items())
        )
        return saved if is_current else None


def is_unchanged(path: str, stamp: Stamp) -> bool:
    now = stamp_of(path, with_digest=False)
    if not (isinstance(stamp, list) and isinstance(now, list)):
        return now == stamp
    if stamp[3] and now[:3] != stamp[:3]:
        return digest_of(path) == stamp[3]
    return now[:2] == stamp[:2]


def stamp_of(path: str, *, with_digest: bool = True) -> Stamp:
    """A file's size, its two times, and a digest if it is small. None if there is nothing."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return "no plain file"
    digest = digest_of(path) if with_digest and status.st_size <= _LARGEST_HASHED else None
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns, digest]


def digest_of(path: str) -> str | None:
    with contextlib.suppress(OSError), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()
    return None


def _listing(folder: str) -> str:
    with contextlib.suppress(OSError):
        return cache.key(sorted(set(os.listdir(folder)) - {"__pycache__"}))
    return ""


def _variables(named: Iterable[str]) -> str:
    return cache.key(settings(), [os.environ.get(name) for name in named])


def _session_variables(command: str, read: Iterable[str]) -> set[str]:
    """Those that the command or one of its scripts names. Installed tools use them only for their output."""
    scripts = (
        path for path in read if not re.search(r"^/(usr|lib\w*)/|/lib/python|\.(h|hpp|cuh|inl)$", path)
    )
    texts = (first_bytes(Path(path), _LARGEST_SCRIPT) for path in scripts)
    words = {
        word
        for text in (os.fsencode(command), *texts)
        if b"\0" not in text
        for word in re.findall(rb"[A-Z][A-Z\d_]+", text)
    }
    return {name for name in map(bytes.decode, words) if _OF_SESSION.fullmatch(name)}
