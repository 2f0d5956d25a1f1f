"""Find the user's own code in a call stack."""

import ast
import contextlib
import difflib
import functools
import itertools
import linecache
import re
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .. import processes
from ..programs.traces.call_stacks import Address, Frame, Stack
from ..toolchain import names
from ..workspace import python
from ..workspace.record import is_in
from ..workspace.workspace import Workspace
from .wording import listed, short_name

_INSTALLED = re.compile(r".*/(?:site|dist)-packages/")
_OTHERS_FILE = re.compile(
    r"^<|/lib/python3[\d.t]*/|^/usr/|/(cuda[-\d.]*|cu\d+)/(.*/)?include/|\.stub\.c$|/tmpxft_|/_asv_cuda_|sitecustomize"
)
_OTHERS_FUNCTION = re.compile(
    r"_*(cuda[A-Zr]|cublas|cudnn|libcudart|(wrapper__)?device_stub|start$|libc_)|std::|\?"
)
_CALLERS = 2
_LOCATION = re.compile(r"(.*):(\d+)")


@dataclass(frozen=True)
class Site:
    """A line of the base's is the same as the one that it has become on the head."""

    key: str | tuple[str, int]
    function: str = field(compare=False)
    file: str = field(default="", compare=False)
    line: int = field(default=0, compare=False)
    """Zero in a build with no line tables for the host."""

    def __str__(self) -> str:
        return f"{self.file}:{self.line} in {self.function}" if self.line else self.function


@dataclass(frozen=True)
class Origin:
    """Where something comes from. Each stack has a line, and then its callers."""

    stacks: tuple[tuple[Site, ...], ...] = ()
    is_whole: bool = True

    def __str__(self) -> str:
        """As in ", from model.py:106 in Block.forward". It is empty if nothing is known."""
        places = [str(stack[0]) for stack in self.stacks]
        return f", from {listed(places if self.is_whole else [*places, 'elsewhere'])}" if places else ""

    @property
    def callers(self) -> list[str]:
        """A sentence for each, since the innermost line may be only a helper that many call."""
        sentences = (
            f"{stack[0].function} is called from {', from '.join(map(str, stack[1 : 1 + _CALLERS]))}."
            for stack in self.stacks
            if len(stack) > 1 and stack[1].line
        )
        return list(dict.fromkeys(sentences))


class Sites:
    def __init__(
        self,
        workspace: Workspace,
        head: Workspace,
        stacks: Iterable[Stack],
        kernels: Collection[str],
        deadline: float,
    ) -> None:
        """`kernels` has the mangled names of those that ran. Each is also a function of the host."""
        self._workspace, self._head, self._kernels = workspace, head, set(map(names.family, kernels))
        self._head_lines = functools.cache(self._find_head_lines)
        self._packages = python.packages_in(workspace.root)
        self._python_site = functools.cache(self._find_python_site)
        self._native: dict[Address, list[Site]] = {}
        addresses, programs = set[Address](), set[str]()
        for stack in stacks:
            addresses.update(stack.native)
            programs.add(stack.program)
        offsets = defaultdict(list)
        for library, offset in addresses:
            offsets[library].append(offset)
        for library, own in offsets.items():
            is_program = library in programs and not Path(library).name.startswith("python")
            if is_program or (self._is_in_workspace(library) and self._is_own(library)):
                self._native |= self._look_up(library, own, deadline)

    @property
    def lacks_lines(self) -> bool:
        """Whether the user has native code, and none of it has line tables."""
        sites = [site for own in self._native.values() for site in own]
        return bool(sites) and not any(site.line for site in sites)

    def of(self, stack: Stack) -> tuple[Site, ...]:
        """The innermost comes first. A function with no line is worth less than the Python that called it."""
        native = [site for address in stack.native for site in self._native.get(address, ())]
        callers = list(filter(None, map(self._python_site, stack.python)))
        return (*(site for site in native if site.line or not callers), *callers)

    def _look_up(self, library: str, offsets: list[int], deadline: float) -> dict[Address, list[Site]]:
        if not shutil.which("addr2line"):  # It comes with the linker.
            return {}
        command = ["addr2line", "--addresses", "--functions", "--inlines", "--exe", self._path(library)]
        printed = processes.run([*command, *map(hex, offsets)], what="addr2line", deadline=deadline).stdout
        found = {}
        for offset, *lines in map(str.splitlines, re.split("(?m)^0x", printed)[1:]):
            sites = map(self._native_site, lines[::2], lines[1::2])
            found[Address(library, int(offset, 16))] = list(filter(None, sites))
        return found

    def _native_site(self, symbol: str, location: str) -> Site | None:
        symbol = re.sub(r"\.(isra|constprop|part|cold)\b.*", "", symbol)
        function = names.forms(symbol)[0]
        if _OTHERS_FUNCTION.match(function) or names.family(symbol) in self._kernels:
            return None
        if not ((place := _LOCATION.match(location)) and int(place[2])):
            return Site(function, short_name(function))
        return self._site(place[1], int(place[2]), short_name(function)) if self._is_own(place[1]) else None

    def _find_python_site(self, frame: Frame) -> Site | None:
        if not self._is_own(frame.path):
            return None
        definitions = _definitions(self._path(frame.path))
        around = [name for name, first, last in definitions if first <= frame.line <= last]
        function = ".".join(around) or ("the top level" if frame.function == "<module>" else frame.function)
        return self._site(frame.path, frame.line, function)

    def _site(self, seen_path: str, line: int, function: str) -> Site:
        path, root = Path(self._path(seen_path)).resolve(), self._workspace.root
        shown = str(path.relative_to(root) if path.is_relative_to(root) else path)
        shown = Path(shown).name if (shown := _INSTALLED.sub("", shown)).startswith("/") else shown
        return Site((shown, self._head_lines(path).get(line, line)), function, shown, line)

    def _find_head_lines(self, path: Path) -> dict[int, int]:
        """The number that each line has on the head. It is negative for one that is gone."""
        folders = (self._workspace.root, self._head.root), (self._workspace.state, self._head.state)
        other = next((new / path.relative_to(old) for old, new in folders if path.is_relative_to(old)), path)
        before, after = ([line.strip() for line in linecache.getlines(str(file))] for file in (path, other))
        numbers = {}
        for _, start, end, new_start, new_end in difflib.SequenceMatcher(None, before, after).get_opcodes():
            for old, new in zip(range(start, end), itertools.count(new_start)):
                numbers[old + 1] = new + 1 if end - start == new_end - new_start else -old - 1
        return numbers

    def _is_own(self, seen_path: str) -> bool:
        """A package is, if the build has installed it from the checkout. What a run has compiled is not."""
        path, state = self._path(seen_path), self._workspace.state
        if installed := _INSTALLED.match(path):
            return is_in(path, state) and path[installed.end() :].partition("/")[0] in self._packages
        if is_in(path, state / "compiled"):
            return False
        return is_in(path, self._workspace.root, state) or not _OTHERS_FILE.search(seen_path)

    def _is_in_workspace(self, seen_path: str) -> bool:
        return is_in(self._path(seen_path), self._workspace.root, self._workspace.state)

    def _path(self, seen_path: str) -> str:
        """Where we find the file that the program found there."""
        view = self._workspace.view
        return view.unmounted(seen_path) if view else seen_path


@functools.cache
def _definitions(path: str) -> list[tuple[str, int, int]]:
    """Each class and function, with its first and last line. An outer one comes before those in it."""
    with contextlib.suppress(OSError, SyntaxError, ValueError):
        return [
            (node.name, node.lineno, node.end_lineno or node.lineno)
            for node in ast.walk(ast.parse(Path(path).read_bytes()))
            if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
        ]
    return []
