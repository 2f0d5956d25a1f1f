"""A CMake project's executables, and where they land. To configure it would run its code, so it is read."""

import fnmatch
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import NamedTuple

from . import native
from .candidate import LINE_NUMBERS, OLDEST_CAPABILITY, Candidate
from .tree import Tree, joined

_TOKEN = re.compile(r'#\[\[(?s:.*?)\]\]|#.*|"(?:\\(?s:.)|[^"\\])*"|[()]|[^\s()#"]+')
_VARIABLE = re.compile(r"\$\{([\w.-]*)\}")
_TURNS_CUDA_ON = re.compile(r"(\w+_)?(CUDA|GPU)|CUDA_(ENABLED?|SUPPORT)", re.IGNORECASE)
_ADDS_PROGRAMS = re.compile(r"BENCH|EXAMPLE|SAMPLE|TEST", re.IGNORECASE)
_FALSE = "", "0", "OFF", "NO", "FALSE"
_UNSET = "WIN32", "MSVC", "APPLE", "CMAKE_RUNTIME_OUTPUT_DIRECTORY"
_BUILD = "build"
_MOST_STEPS, _DEEPEST = 100_000, 40


class _Command(NamedTuple):
    name: str
    words: list[str]
    body: list["_Command"]
    """Of a block, up to its end."""


@dataclass
class _Target:
    sources: list[str]
    folder: str
    file: str
    options: tuple[str, ...]
    """Those that must be turned on for it to exist."""


def candidates(tree: Tree, capability: int | None) -> Iterator[Candidate]:
    lists = tree.matching(r"(^|/)CMakeLists\.txt$") if tree.has_cuda else []
    for path in lists:
        folder = PurePosixPath(path).parent
        is_top = not any(str(above / "CMakeLists.txt") in tree.paths for above in folder.parents)
        if is_top and re.search(r"(?im)^\s*project\s*\(", tree.text(path)):
            yield from _of_project(tree, str(folder), capability)


def _of_project(tree: Tree, folder: str, capability: int | None) -> Iterator[Candidate]:
    project = _Project(tree, folder)
    architecture = str(capability or OLDEST_CAPABILITY)
    if re.search(rf"ARCHITECTURES.*\b{architecture}a\b", tree.text(joined(folder, "CMakeLists.txt"))):
        architecture += "a"

    def build(options: Sequence[str], *target: str) -> str:
        settings = [
            "CMAKE_BUILD_TYPE=Release",
            f"CMAKE_CUDA_ARCHITECTURES={architecture}",
            "CMAKE_CXX_FLAGS=-g",
        ]
        settings += [f"{name}=ON" for name in dict.fromkeys([*project.cuda_options, *options])]
        configure = ["cmake", "-S", folder, "-B", _BUILD, *(f"-D{setting}" for setting in settings)]
        # A project may overwrite CMAKE_CUDA_FLAGS, but not this variable.
        compile_ = shlex.join(["cmake", "--build", _BUILD, "-j", "8", *target])
        return f'{shlex.join(configure)} && NVCC_APPEND_FLAGS="{LINE_NUMBERS}" {compile_}'

    objects = f"{_BUILD}/**/*.cu.o"
    for name, target in project.targets.items():
        command = build(target.options, "--target", name)
        has_objects = project.has_library or any(path.endswith(".cu") for path in target.sources)
        if found := native.program(
            tree, target.sources, command, joined(target.folder, target.file), objects if has_objects else ""
        ):
            found.score += 0.5 - len(target.options) / 4  # A Makefile beside it is often a wrapper.
            yield found
    if project.has_library and not {"setup.py", "pyproject.toml"} & tree.paths.keys():
        yield native.unrun(build(()), objects)


def _parsed(text: str) -> list[_Command]:
    blocks: list[list[_Command]] = [[]]
    name, words, depth = "", list[str](), 0
    for token in (token for token in _TOKEN.findall(text) if not token.startswith("#")):
        depth = max(0, depth + (token == "(") - (token == ")"))
        if token not in ("(", ")"):
            if depth:
                words.append(token.strip('"'))
            else:
                name, words = token.lower(), []
        elif not depth and name.startswith("end") and blocks[1:]:
            blocks.pop()
        elif not depth:
            blocks[-1].append(command := _Command(name, words, []))
            if name in ("if", "foreach", "while", "function", "macro", "block"):
                blocks.append(command.body)
    return blocks[0]


class _Project:
    """Follows as much of the language as names the executables."""

    def __init__(self, tree: Tree, folder: str) -> None:
        self._tree, self._steps, self._depth = tree, 0, 0
        self.targets: dict[str, _Target] = {}
        self.cuda_options: list[str] = []
        self.has_library = False
        self._functions: dict[str, _Command] = {}
        self._off: set[str] = set()
        """The options that would add programs."""
        top = {"CMAKE_SOURCE_DIR": f"/{folder}", "CMAKE_BINARY_DIR": f"/{_BUILD}", "UNIX": "1"}
        self._enter(f"/{folder}", f"/{_BUILD}", top | dict.fromkeys(_UNSET, ""), ())

    def _enter(self, source: str, binary: str, scope: dict[str, str], options: tuple[str, ...]) -> None:
        """Paths start with a slash at the repository's root."""
        here = dict.fromkeys(("CMAKE_CURRENT_SOURCE_DIR", "CMAKE_CURRENT_LIST_DIR"), source)
        commands = _parsed(self._tree.text(joined(source, "CMakeLists.txt")[1:]))
        self._run(commands, scope | here | {"CMAKE_CURRENT_BINARY_DIR": binary}, options)

    def _run(self, commands: Sequence[_Command], scope: dict[str, str], options: tuple[str, ...]) -> None:
        self._depth += 1
        for command in commands:
            self._steps += 1
            if self._steps > _MOST_STEPS or self._depth > _DEEPEST:
                break
            if command.name == "if":
                self._branch(command, scope, options)
            elif words := _expanded(command.words, scope):
                self._follow(command, words, scope, options)
                _assign(self._tree, command.name, words, scope)
                self._declare(command.name, words, scope, options)
        self._depth -= 1

    def _branch(self, block: _Command, scope: dict[str, str], options: tuple[str, ...]) -> None:
        """The first branch that may hold is taken."""
        branches = [(block.words, list[_Command]())]
        for command in block.body:
            if command.name in ("else", "elseif"):
                branches.append((command.words if command.name == "elseif" else [], []))
            else:
                branches[-1][1].append(command)
        for condition, body in branches:
            words = _expanded(condition, scope)
            if words and words[0] in self._off:
                return self._run(body, scope, (*options, words[0]))
            if _may_hold(words, scope):
                return self._run(body, scope, options)
        return None

    def _follow(
        self, command: _Command, words: list[str], scope: dict[str, str], options: tuple[str, ...]
    ) -> None:
        first, *rest = words
        source, binary = scope["CMAKE_CURRENT_SOURCE_DIR"], scope["CMAKE_CURRENT_BINARY_DIR"]
        if command.name == "add_subdirectory":
            self._enter(
                joined(source, first), joined(binary, first.removeprefix(f"{source}/")), scope, options
            )
        elif command.name == "include":
            for path in self._tree.names.get(f"{PurePosixPath(first).stem}.cmake", [])[:1]:
                self._run(_parsed(self._tree.text(path)), scope, options)
        elif command.name in ("function", "macro"):
            self._functions[first.lower()] = command
        elif command.name == "foreach":
            if rest[:2] == ["IN", "LISTS"]:
                rest = _expanded([f"${{{name}}}" for name in rest[2:]], scope)
            for value in rest[2:] if rest[:1] == ["IN"] else rest:
                scope[first] = value
                self._run(command.body, scope, options)
        elif function := self._functions.get(command.name):
            names = function.words[1:]
            arguments = dict(zip(names, words, strict=False)) | {"ARGN": ";".join(words[len(names) :])}
            self._run(function.body, scope | arguments, options)

    def _declare(self, name: str, words: list[str], scope: dict[str, str], options: tuple[str, ...]) -> None:
        first, *rest = words
        source, binary = scope["CMAKE_CURRENT_SOURCE_DIR"], scope["CMAKE_CURRENT_BINARY_DIR"]
        sources = [joined(source, word)[1:] for word in rest if native.SOURCE.fullmatch(word)]
        if name == "option" and first not in scope:
            scope[first] = rest[-1] if rest and rest[-1].upper() in ("ON", "TRUE", "YES", "1") else "OFF"
            if scope[first] == "OFF" and _TURNS_CUDA_ON.fullmatch(first):
                self.cuda_options.append(first)
                scope[first] = "ON"
            elif scope[first] == "OFF" and _ADDS_PROGRAMS.search(first):
                self._off.add(first)
        elif name in ("add_executable", "cuda_add_executable"):
            folder = scope.get("CMAKE_RUNTIME_OUTPUT_DIRECTORY") or scope.get("EXECUTABLE_OUTPUT_PATH", ".")
            self.targets[first] = _Target(sources, joined(binary, folder)[1:], first, options)
        elif name == "add_library" and "INTERFACE" not in rest:
            self.has_library = True
        elif name == "target_sources" and first in self.targets:
            self.targets[first].sources += sources
        elif name in ("set_target_properties", "set_property"):
            following = dict(zip(words, rest, strict=False))
            for target in (self.targets[word] for word in self.targets.keys() & words):
                target.file = following.get("OUTPUT_NAME", target.file)
                if "RUNTIME_OUTPUT_DIRECTORY" in following:
                    target.folder = joined(binary, following["RUNTIME_OUTPUT_DIRECTORY"])[1:]


def _assign(tree: Tree, name: str, words: list[str], scope: dict[str, str]) -> None:
    first, *rest = words
    source = scope["CMAKE_CURRENT_SOURCE_DIR"]

    def globbed(patterns: Sequence[str]) -> str:
        found = (fnmatch.filter(tree.paths, joined(source, pattern)[1:]) for pattern in patterns)
        return ";".join(f"/{path}" for paths in found for path in paths)

    if name == "set":
        scope[first] = ";".join(rest[: rest.index("CACHE")] if "CACHE" in rest else rest)
    elif name == "project":
        scope["PROJECT_NAME"] = first
        scope.setdefault("CMAKE_PROJECT_NAME", first)
        for prefix in ("PROJECT", first):
            scope[f"{prefix}_SOURCE_DIR"], scope[f"{prefix}_BINARY_DIR"] = (
                source,
                scope["CMAKE_CURRENT_BINARY_DIR"],
            )
    elif not rest:
        return
    elif name == "list" and first == "APPEND":
        scope[rest[0]] = ";".join([scope.get(rest[0], ""), *rest[1:]])
    elif name == "file" and first.startswith("GLOB"):
        scope[rest[0]] = globbed(rest[1:])
    elif name == "aux_source_directory":
        scope[rest[0]] = globbed([f"{first}/*"])
    elif name == "get_filename_component" and rest[1:2] in (["NAME_WE"], ["NAME_WLE"]):
        scope[first] = PurePosixPath(rest[0]).stem


def _expanded(words: Sequence[str], scope: dict[str, str]) -> list[str]:
    text = ";".join(words)
    for _ in range(2):  # The name of a variable may hold another.
        text = _VARIABLE.sub(lambda found: scope.get(found[1], ""), text)[:_MOST_STEPS]
    return list(filter(None, text.split(";")))


def _may_hold(condition: list[str], scope: dict[str, str]) -> bool:
    """What is not known, such as whether a package was found, is taken to be so."""
    match condition:
        case ["NOT", *rest] if len(rest) == 1 or "STREQUAL" in rest:
            return not _may_hold(rest, scope)
        case [name] | [name, "AND", *_]:
            return scope.get(name, name).upper() not in _FALSE
        case [left, "STREQUAL", right]:
            return scope.get(left, left) == scope.get(right, right)
    return True
