"""Refuse a command that uses the repository's code from outside the commit's checkout.

Such code is the same for every commit, so every change to it would pass.
"""

import filecmp
import functools
import mmap
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from .. import git
from ..errors import Problem
from ..toolchain import cache
from .copies import Copies, find_copies

_THIS_PACKAGE = Path(__file__).resolve().parents[1]
# A program, or a library of any version. Python's modules, which share names like `_C`, do not match.
_NATIVE_NAME = re.compile(r"(?!libcupti)(lib.+?(?=\.so(\.|$))|(?!.*\.so$).+)")


@dataclass(frozen=True)
class Foreign:
    checkout: Path
    working_tree: Path

    @functools.cached_property
    def copies(self) -> Copies:
        return find_copies(self.checkout, self.working_tree)

    @property
    def prefixes(self) -> list[str]:
        """The path of any Python module that `refuse_loaded` would refuse starts with one of these."""
        return [*(f"{each}/" for each in self._trees), *self.copies.prefixes]

    @property
    def _trees(self) -> list[Path]:
        return [self.working_tree, *self.copies.editable]

    def refuse_named(self, command: str) -> None:
        """A path to data that git does not track is fine."""
        pattern = rf"""{re.escape(str(self.working_tree))}(/[^\s'";&|:)]*|(?![\w.-]))"""
        for match in re.finditer(pattern, command):
            is_program = (path := Path(match[0])).is_file() and os.access(path, os.X_OK)
            is_code = is_program or git.ask(self.working_tree, "ls-files", "--", match[0])
            if is_code and not _is_in_environment(path):
                raise Problem(
                    f"`{command}` names {path}, which is the same for every commit. "
                    "Name it from the repository's root: the command runs in each commit's own checkout."
                )

    def refuse_loaded(self, command: str, loaded: Iterable[Path]) -> None:
        """If one is from the working tree, or from an installed copy of the repository."""
        for path in loaded:
            if any(map(path.is_relative_to, self._trees)) and not _is_in_environment(path):
                raise Problem(
                    f"`{command}` used {path}, from your working tree, which is the same for every commit. "
                    "Have --build make or install it, and keep the working tree out of PATH, LD_LIBRARY_PATH "
                    "and PYTHONPATH."
                )
            if (name := self.copies.owner_of(path)) and not path.is_relative_to(_THIS_PACKAGE):
                raise Problem(
                    f"`{command}` used {path}, from the {name} that you have installed, which is the same "
                    "for every commit. Have --build install each commit's own, as with "
                    "`pip install --no-build-isolation --no-deps -e .`."
                )

    def refuse_namesakes(self, command: str, loaded: Iterable[Path]) -> None:
        """If a library or program was loaded in place of one with GPU code that the checkout has."""
        paths = set(loaded)
        used = {_native_name(each.name) for each in paths if each.is_relative_to(self.checkout)}
        outside = {name: each for each in paths if (name := _native_name(each.name)) and name not in used}
        unused: dict[Path, list[Path]] = {}
        for folder, _, names in os.walk(self.checkout):
            for name in names:
                if (path := outside.get(_native_name(name))) and _has_gpu_code(own := Path(folder, name)):
                    unused.setdefault(path, []).append(own)
        for path, owns in unused.items():
            if path.exists() and not any(filecmp.cmp(path, own, shallow=False) for own in owns):
                raise Problem(
                    f"`{command}` used {path}, which is the same for every commit, and not the commit's own "
                    f"{owns[0].relative_to(self.checkout)}. Have the command put that one's folder first in "
                    "PATH or LD_LIBRARY_PATH, or have --build delete it if it is not yours."
                )


def _native_name(file: str) -> str:
    return match[1] if (match := _NATIVE_NAME.match(file)) else ""


def _has_gpu_code(path: Path) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return False
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content[:4] == b"\x7fELF" and content.rfind(b".nv_fatbin\0") >= 0


def _is_in_environment(path: Path) -> bool:
    """Whether it belongs to an environment or a cache, which only happens to lie in the working tree."""
    signs = "pyvenv.cfg", "conda-meta"
    has_sign = any((each / sign).exists() for each in path.parents for sign in signs)
    ours = cache.folder().resolve(), _THIS_PACKAGE
    return has_sign or "site-packages" in path.parts or any(map(path.is_relative_to, ours))
