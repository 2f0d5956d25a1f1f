"""The programs that a Makefile builds with nvcc. Even `make -n` would run its `$(shell)`, so it is read."""

import fnmatch
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator

from . import native
from .candidate import LINE_NUMBERS, Candidate
from .tree import Tree, joined

_REFERENCE = re.compile(r"\$[({]([^$(){}]*)[)}]")
_ASSIGNMENT = re.compile(r"(?:export |override )?\s*([\w.-]+)\s*([:?+]*)=\s*(.*)")
_ARCHITECTURE = re.compile(r"\b(sm|compute)_(\d+)([af]?)\b")
_UNKNOWN = "\0"
"""Stands for what only make could compute."""
_DEEPEST, _LONGEST = 10, 100_000


def candidates(tree: Tree, capability: int | None) -> Iterator[Candidate]:
    for path in tree.matching(r"(^|/)(GNUmakefile|[Mm]akefile)$") if tree.has_cuda else ():
        makefile = _Makefile(tree, path)
        for target in makefile.targets():
            if found := _candidate(tree, makefile, target, capability):
                yield found


def _candidate(tree: Tree, makefile: "_Makefile", target: str, capability: int | None) -> Candidate | None:
    commands, sources = makefile.commands(target), makefile.sources(target)
    is_cuda = re.search(r"\bnvcc\b", commands, re.IGNORECASE) or any(path.endswith(".cu") for path in sources)
    named = re.findall(r"(?<!\S)-o\s*(\S+)", commands)
    is_library = target.endswith((".a", ".so"))
    output = named[-1] if named and not is_library else target
    if not (commands and is_cuda) or re.search(rf"[${_UNKNOWN}]|\.(o|ptx|cubin|sass)$", output):
        return None
    if not named and target in makefile.prerequisites[".PHONY"]:
        return None
    output, flags = joined(makefile.folder, output), LINE_NUMBERS
    if capability and not re.search(r"arch\b|gencode|generate-code", makefile.text):
        flags += f" -arch=sm_{capability}"
    words = ["make", *(["-C", makefile.folder] if makefile.folder != "." else []), target]
    build, folder = f'NVCC_APPEND_FLAGS="{flags}" {shlex.join(words)}', joined(output, "..")
    if folder != "." and not tree.matching(f"^{re.escape(folder)}/"):  # A new checkout lacks it.
        build = f"mkdir -p {shlex.quote(folder)} && {build}"
    if is_library:
        return native.unrun(build, output)
    found = native.program(tree, sources, build, output, output)
    if found and (built_for := _ARCHITECTURE.findall(commands)):
        names = ", ".join(sorted({f"sm_{number}{suffix}" for _, number, suffix in built_for}))
        if capability is None:
            found.doubt(f"is built for {names}", min(int(number) for _, number, _ in built_for) / 100)
        elif not any(_runs_on(capability, commands, *architecture) for architecture in built_for):
            found.obstacles.append(f"is built for {names}, which this GPU cannot run")
    return found


def _runs_on(capability: int, commands: str, kind: str, number: str, suffix: str) -> bool:
    if suffix == "a" or capability < int(number):
        return capability == int(number)
    has_ptx = re.search(rf"code=\S*compute_{number}\b|-arch[= ]{kind}_{number}\b", commands)
    return bool(has_ptx) or capability // 10 == int(number) // 10


class _Makefile:
    def __init__(self, tree: Tree, path: str) -> None:
        self._tree, self.folder, self.text = tree, joined(path, ".."), ""
        self._variables: dict[str, str] = {}
        self.prerequisites: dict[str, list[str]] = defaultdict(list)
        self._commands: dict[str, str] = defaultdict(str)
        self._read(path, set())

    def targets(self) -> list[str]:
        """With those that only a pattern rule makes."""
        names = [*self.prerequisites, *(name for listed in self.prerequisites.values() for name in listed)]
        return [
            name
            for name in dict.fromkeys(names)
            if re.fullmatch(r"(\./)?\w[\w./+-]*", name) and not self._is_file(name)
        ]

    def commands(self, target: str) -> str:
        prerequisites, commands = self._rule(target)
        automatic = {"$@": target, "$<": " ".join(prerequisites[:1]), "$^": " ".join(prerequisites)}
        # A variable that finds the compiler is named after it.
        commands = self._expanded(re.sub(r"\$[({]NVCC[)}]", "nvcc", commands))
        return re.sub(r"\$[@<^]", lambda found: automatic[found[0]], commands)

    def sources(self, target: str) -> list[str]:
        """Those that its own commands compile, and those of its objects."""
        words = [*self._rule(target)[0], *self.commands(target).split()]
        words += [source for word in words if word.endswith(".o") for source in self._object_sources(word)]
        own = (word for word in words if native.SOURCE.fullmatch(word) and self._is_file(word))
        return list(dict.fromkeys(joined(self.folder, word) for word in own))

    def _object_sources(self, name: str) -> list[str]:
        return self._rule(name)[0] + [name.removesuffix(".o") + suffix for suffix in (".cu", ".cpp", ".c")]

    def _is_file(self, name: str) -> bool:
        return joined(self.folder, name) in self._tree.paths

    def _rule(self, target: str) -> tuple[list[str], str]:
        own = self.prerequisites.get(target, [])
        for pattern in () if self._commands.get(target) else self._commands:
            if "%" in pattern and (stem := re.fullmatch(re.escape(pattern).replace("%", "(.+)", 1), target)):
                needed = [name.replace("%", stem[1]) for name in self.prerequisites[pattern]]
                if needed and self._is_file(needed[0]):
                    return [*needed, *own], self._commands[pattern]
        return own, self._commands.get(target, "")

    def _read(self, path: str, seen: set[str]) -> None:
        seen.add(path)
        self.text += (text := self._tree.text(path))
        targets: list[str] = []
        branches: list[list[bool]] = []  # For each open conditional, whether each branch so far holds.
        for line in re.sub(r"\\\n", " ", text).split("\n"):
            word, _, rest = (bare := line.partition("#")[0].strip()).partition(" ")
            if word in ("ifeq", "ifneq", "ifdef", "ifndef"):
                branches.append([self._holds(bare)])
            elif word == "else" and branches:
                branches[-1].append(not any(branches[-1]) and (not rest or self._holds(rest)))
            elif word == "endif":
                del branches[-1:]
            elif not all(branch[-1] for branch in branches):
                continue
            elif line.startswith("\t") and targets:
                for target in targets:
                    self._commands[target] += f"{bare}\n"
            elif assignment := _ASSIGNMENT.fullmatch(bare):
                self._assign(*assignment.groups())
                targets = []
            elif word in ("include", "-include"):
                for name in self._expanded(rest).split():
                    if (included := joined(self.folder, name)) not in seen:
                        self._read(included, seen)
            elif ":" in bare and "=" not in (rule := self._expanded(bare)):
                targets, needed = rule.partition(":")[0].split(), rule.rpartition(":")[2].split()
                for target in targets:
                    self.prerequisites[target] += needed

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+":
            value = f"{self._variables.get(name, '')} {value}"
        if operator != "?" or name not in self._variables:
            self._variables[name] = self._expanded(value) if ":" in operator else value

    def _holds(self, condition: str) -> bool:
        word, _, rest = condition.partition(" ")
        if word.endswith("def"):
            return bool(self._variables.get(rest.strip())) == (word == "ifdef")
        left, _, right = self._expanded(rest).strip("() ").partition(",")
        return (left.strip() == right.strip()) == (word == "ifeq")

    def _expanded(self, text: str) -> str:
        for _ in range(_DEEPEST):
            text = _REFERENCE.sub(lambda found: self._value(found[1]), text)[:_LONGEST]
        return text

    def _value(self, reference: str) -> str:
        function, _, arguments = reference.partition(" ")
        if function == "wildcard":
            patterns = [joined(self.folder, pattern) for pattern in arguments.split()]
            found = (path for pattern in patterns for path in fnmatch.filter(self._tree.paths, pattern))
            return " ".join(path.removeprefix(f"{self.folder}/") for path in found)
        if function == "patsubst" and arguments.count(",") == 2:
            return _substituted(*map(str.strip, arguments.split(",")))
        if short := re.fullmatch(r"(\w+):(.*)=(.*)", reference):
            old, new = (part if "%" in short[2] else f"%{part}" for part in short.groups()[1:])
            value = self._variables.get(short[1], "")
            return f"$(patsubst {old},{new},{value})"
        return _UNKNOWN if arguments else self._variables.get(reference, "")


def _substituted(old: str, new: str, words: str) -> str:
    pattern = re.compile(re.escape(old).replace("%", "(.*)", 1) if "%" in old else f"(){re.escape(old)}")
    return " ".join(
        new.replace("%", stem[1]) if (stem := pattern.fullmatch(word)) else word for word in words.split()
    )
