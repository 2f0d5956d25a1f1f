"""What a Python script or test would do with its default options, and the options that keep it short."""

import ast
import re
from collections.abc import Iterable
from typing import Any

from ...subjects.recipe import Recipe
from .candidate import NEEDS_ARGUMENTS, NEEDS_DATA, NEEDS_GPUS, Candidate
from .modules import Modules

SWEEPS, SET_TIME = "sweeps many sizes, and may take minutes", "repeats some work for a set time"
COMPILES, LONG = "spends time in torch.compile", "may run for long"
_CALLS = {
    NEEDS_DATA: r".*(from_pretrained|load_dataset|download\w*|urlopen|urlretrieve|memmap|loadtxt|loadmat"
    r"|read_csv|imread|load_file)|(np|numpy|torch|pickle|jnp|tfds|hub)\.load"
    r"|requests\.get|Image\.open|.*datasets\.\w+",
    NEEDS_GPUS: r".*(init_process_group|distributed\.initialize)|(mp|.*multiprocessing)\.spawn",
    NEEDS_ARGUMENTS: r"input|(click|typer)\.[aA]rgument|hydra\.main|.*mark_flags?_as_required",
    "runs a profiler of its own": r".*profiler\.(profile|trace|start_trace)",
    SWEEPS: r".*perf_report",
    SET_TIME: r".*do_bench\w*|.*autorange",
    COMPILES: r"torch\.compile",
}
_COSTS = {SWEEPS: 6, SET_TIME: 8, COMPILES: 2, LONG: 6}
"""Of the traits that are only doubts."""
_ALWAYS_ON_GPU = {"jax", "cupy", "warp", "pycuda", "tensorflow", "taichi"}
_STEPS = re.compile(r"((n|num|max|train)_?)*(epoch|step|iter|iteration)s", re.IGNORECASE)
_MOST_STEPS, _ENOUGH_STEPS = 1000, 50


class Script:
    def __init__(self, modules: Modules, path: str, test: ast.FunctionDef | None = None) -> None:
        self._modules, self._path = modules, path
        self.options: dict[str, str] = {}
        """The arguments to give it, by the variable that each sets."""
        self.traits: set[str] = set()
        self.calls: set[str] = set()
        """The names of all that it calls."""
        self._settings: dict[str, Any] = {}
        self._switches: dict[str, str] = {}
        """The argument that turns each of the settings off."""
        self._seen: set[tuple[str, str]] = set()
        statements = modules.syntax(path).body
        imported = {
            name.partition(".")[0] for file in modules.closure(path, 2) for name in modules.imports(file)
        }
        self._is_always_on_gpu = bool(imported & _ALWAYS_ON_GPU) and "torch" not in modules.imports(path)
        self._words: set[str] = set()
        self._defaults_to_cpu = False
        self._read_constants(statements)
        self._visit(path, [*statements, *([test.args, *test.body] if test else [])], is_test=bool(test))

    @property
    def uses_gpu(self) -> bool:
        """Most code, such as PyTorch's, stays on the CPU unless a device is named."""
        naming = re.compile("cuda" if self._defaults_to_cpu else r"cuda|(\b|_)devices?\b")
        return self._is_always_on_gpu or any(naming.search(word) for word in self._words if " " not in word)

    def candidate(self, command: str) -> Candidate:
        found = Candidate(Recipe(run=(command,)))
        for trait in sorted(self.traits):
            if trait in _COSTS:
                found.doubt(trait, _COSTS[trait])
            else:
                found.obstacles.append(trait)
        return found

    def _read_constants(self, statements: list[ast.stmt]) -> None:
        """A script may let `--name=value` set its globals, often through a file that it executes."""
        text = self._modules.tree.text(self._path)
        text += "".join(map(self._modules.tree.text, re.findall(r"exec\(open\(['\"](.+?)['\"]", text)))
        is_settable = "sys.argv" in text and "globals()[" in text
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name(name)], ast.IfExp(orelse=ast.Constant(value))):
                    self._shorten(name, value, None)
                case ast.Assign([ast.Name(name)], ast.Constant(value)):
                    self._settings[name] = value
                    if is_settable:
                        self._switches[name] = f"--{name}=False"
                    self._shorten(name, value, f"--{name}=" if is_settable else None)

    def _shorten(self, name: str, default: Any, flag: str | None) -> None:
        if type(default) is int and _STEPS.fullmatch(name):
            most, enough = (1, 1) if "epoch" in name.lower() else (_MOST_STEPS, _ENOUGH_STEPS)
            if default > most and flag:
                self.options[name] = f"{flag}{enough}"
            elif default > max(most, 10):
                self.traits.add(LONG)

    def _read_option(self, call: ast.Call) -> None:
        flags = [str(word.value) for word in call.args if isinstance(word, ast.Constant)]
        given = {word.arg: getattr(word.value, "value", ...) for word in call.keywords}
        flag = max(flags, key=len, default="-")
        name = str(given.get("dest", flag)).lstrip("-").replace("-", "_")
        if given.get("required") is True or not (flag.startswith("-") or given.get("nargs") in ("?", "*")):
            self.traits.add(NEEDS_ARGUMENTS)
        self._settings[name] = default = given.get("default", given.get("action") == "store_false")
        if given.get("action") == "store_false":
            self._switches[name] = flag
        if name == "device" and default == "cpu":
            self.options[name] = f"{flag} cuda"
        if name in ("cuda", "gpu", "use_cuda", "use_gpu") and given.get("action") == "store_true":
            self.options[name], self._settings[name] = flag, True
        self._shorten(name, default, f"{flag} ")

    def _visit(self, path: str, nodes: Iterable[ast.AST], *, is_test: bool = False) -> None:
        for node in nodes:
            match node:
                case ast.Name(word) | ast.Attribute(attr=word) | ast.arg(word) | ast.Constant(str(word)):
                    self._words.add(word.lower())
                case ast.arguments(defaults=defaults):
                    self._defaults_to_cpu |= any("cpu" in ast.unparse(default) for default in defaults)
            match node:
                case ast.FunctionDef(col_offset=0) | ast.ClassDef():  # Its body counts once it is named.
                    self._visit(path, () if is_test else node.decorator_list)
                case ast.If(ast.Compare(ast.Name("__name__"))) if is_test:
                    pass
                case ast.If(ast.Name(name) | ast.Attribute(attr=name)) if (
                    self._settings.get(name, ...) is not ...
                ):
                    self._branch(path, name, node)
                case ast.Name(name, ast.Load()):
                    self._follow(path, name)
                case ast.Subscript(ast.Attribute(ast.Name("sys"), "argv"), ast.Constant(int(place))) if place:
                    if "len(sys.argv)" not in self._modules.tree.text(path):
                        self.traits.add(NEEDS_ARGUMENTS)
                case _:
                    if isinstance(node, ast.Call):
                        self._read_call(node)
                    self._visit(path, ast.iter_child_nodes(node))

    def _branch(self, path: str, name: str, node: ast.If) -> None:
        """A setting is turned off if that avoids a download, a profiler or the like."""
        before = set(self.traits)
        if self._settings[name]:
            self._visit(path, node.body)
            if self.traits == before or name not in self._switches:
                return
            self.traits, self.options[name], self._settings[name] = before, self._switches[name], False
        self._visit(path, node.orelse)

    def _read_call(self, call: ast.Call) -> None:
        self.calls.add(name := ast.unparse(call.func))
        if name.endswith(".add_argument"):
            self._read_option(call)
        self.traits |= {trait for trait, pattern in _CALLS.items() if re.fullmatch(pattern, name)}
        if any(word.arg == "download" for word in call.keywords):
            self.traits.add(NEEDS_DATA)

    def _follow(self, path: str, name: str) -> None:
        """Into a function or a constructor, of this file or of a helper. The library itself is trusted."""
        if (path, name) in self._seen or path.startswith(self._modules.libraries):
            return
        self._seen.add((path, name))
        for statement in self._modules.syntax(path).body:
            match statement:
                case ast.FunctionDef(own) if own == name:
                    self._visit(path, [statement.args, *statement.body])
                case ast.ClassDef(own) if own == name:
                    self._visit(
                        path, (part for part in statement.body if getattr(part, "name", "") == "__init__")
                    )
                case ast.ImportFrom(names=aliases) if any(alias.name == name for alias in aliases):
                    for own, _, file in self._modules.bound(path, statement):
                        if own == name and file:
                            self._follow(file, name)
