"""The tests of a file, each judged as a command to time."""

import ast
import math
import re
import shlex
from collections.abc import Iterator, Sequence

from .candidate import Candidate
from .modules import Modules
from .script import Script

_UNFIT = re.compile(
    r"\b(skip|xfail|slow|named_parameters|expand|variants)\b|multi_?gpu|device_count|(mark\.|_)cpu\b"
)
_MOST_CASES, _BEST_CASES, _UNKNOWN_CASES = 64, 6, 6
_LARGE = 256


def candidates(modules: Modules, path: str) -> Iterator[Candidate]:
    for *classes, test in _tests(modules.syntax(path).body):
        assert isinstance(test, ast.FunctionDef)
        marks = [mark for level in (*classes, test) for mark in level.decorator_list]
        marked, script = " ".join(map(ast.unparse, marks)), Script(modules, path, test)
        expects_error = any("raises" in call.lower() for call in script.calls)
        if not script.uses_gpu or expects_error or _UNFIT.search(f"{marked} {test.name}"):
            continue
        words = ["python", "-m", "pytest", "::".join([path, *(level.name for level in (*classes, test))])]
        if re.search(r"parameterized\.(parameters|product)", marked):
            words[-1] += "0"  # Abseil makes a test of each case, and numbers them.
        if any(fixture.arg.endswith("benchmark") for fixture in test.args.args):
            words.append("--benchmark-disable")  # It would repeat the work for a set time.
        found = script.candidate(shlex.join(words))
        if (cases := math.prod(map(_cases, marks))) > _MOST_CASES:
            found.obstacles.append("has too many cases: choose some with -k")
        conditions = re.sub(r"skipif\(not [\w.]*(cuda|gpu)[\w.]*available", "", marked)
        if re.search(r"skip|\brequire", " ".join([conditions, *script.calls]), re.IGNORECASE):
            found.doubt("may skip itself", 3)
        if not any(_is_large(node) for part in (test, *marks) for node in ast.walk(part)):
            found.doubt("may have inputs too small to show much", 2)
        # One that compares no numbers may well compute none.
        found.score += 3 * any(re.search(r"close|equal", call, re.IGNORECASE) for call in script.calls)
        found.score += any("backward" in call or "grad" in call for call in script.calls)
        found.score -= test.name.count("_") / 4  # A long name is that of a corner case.
        found.score -= 2 + abs(math.log2(max(cases, 1) / _BEST_CASES)) / 2
        yield found


def _tests(statements: Sequence[ast.stmt]) -> Iterator[list[ast.ClassDef | ast.FunctionDef]]:
    """Each after the classes that hold it."""
    for statement in statements:
        if isinstance(statement, ast.FunctionDef) and statement.name.startswith("test"):
            yield [statement]
        elif isinstance(statement, ast.ClassDef) and "Test" in statement.name:
            yield from ([statement, *inner] for inner in _tests(statement.body))


def _is_large(node: ast.AST) -> bool:
    match node:
        case ast.Constant(int(number)):
            return number >= _LARGE
        case ast.BinOp(_, ast.Pow() | ast.LShift(), ast.Constant(int(power))):
            return power >= math.log2(_LARGE)
    return False


def _cases(mark: ast.expr) -> int:
    match mark:
        case ast.Call(ast.Attribute(attr="parametrize"), [_, values, *_]):
            return _length(values)
    return 1


def _length(values: ast.expr) -> int:
    match values:
        case ast.List(items) | ast.Tuple(items):
            return len(items)
        case ast.ListComp(generators=loops) | ast.GeneratorExp(generators=loops):
            return math.prod(_length(loop.iter) for loop in loops)
        case ast.Call(ast.Name("product") | ast.Attribute(attr="product"), factors):
            return math.prod(map(_length, factors))
        case ast.Call(args=[inner]):
            return _length(inner)
    return _UNKNOWN_CASES
