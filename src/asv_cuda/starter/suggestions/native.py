"""What the sources of a C++ or CUDA program say about running it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

from ...subjects.recipe import Recipe
from .candidate import (
    LINE_NUMBERS,
    NEEDS_ARGUMENTS,
    NEEDS_DATA,
    NEEDS_GPUS,
    OLDEST_CAPABILITY,
    Candidate,
    prominence,
)
from .tree import Tree, joined

SOURCE = re.compile(r".*\.(cu|c|cc|cpp|cxx)")
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//.*|/\*(?s:.*?)\*/')
_MAIN = re.compile(r"\bint\s+main\s*\(|\b(NV)?BENCH(MARK)?_MAIN\b")
_HARNESS = re.compile(r"\bNVBENCH_BENCH|\bBENCHMARK\w*\(")
_TESTS = re.compile(r"^\s*(TEST|TEST_[FP]|TYPED_TEST|TEST_CASE)\(", re.MULTILINE)
_LAUNCH = re.compile(r"<<<|\b__global__\b|\bthrust::|\bcub::")
_TIMER = re.compile(r"cudaEventRecord|chrono::|clock_gettime|gettimeofday|benchmark", re.IGNORECASE)
_DATA = re.compile(
    r'"[^"\s]*\.(bin|gguf|pt|npy|safetensors|onnx|mtx|jpe?g)"|\bifstream\b|\bfopen\w*\(.*"rb?"'
)
_ARGUMENT_CHECK = re.compile(r"if\s*\(\s*argc\s*(!=|<=?|==(?=\s*1\b))\s*(\d+)[^{;]*(\{[^}]*|;)")
_LIBRARIES = {
    "cublas_v2": "cublas",
    "cublasLt": "cublasLt",
    "curand": "curand",
    "cufft": "cufft",
    "cuda": "cuda",
}
_WHOLE_SUITE = 2000  # lines


def code(tree: Tree, path: str) -> str:
    return _COMMENT.sub(lambda found: found[1] or "", tree.text(path))


def program(
    tree: Tree, sources: Sequence[str], build: str, executable: str, binaries: str
) -> Candidate | None:
    """None unless those sources make a program that uses the GPU. `binaries` may be empty."""
    texts = {path: code(tree, path) for path in sources}
    main = next((path for path, text in texts.items() if _MAIN.search(text)), None)
    main = main or next((path for path, text in texts.items() if _HARNESS.search(text)), None)
    if not main:
        return None
    headers = [header for path in sources for header in _included(tree, path)]
    text, everything = texts[main], "\n".join([*texts.values(), *map(tree.text, set(headers))])
    launches = _LAUNCH.search(everything)
    if not (launches or re.search(r"cuda|\bgpu", "".join(texts.values()), re.IGNORECASE)):
        return None
    if binaries == executable and not launches:  # Its kernels are a library's.
        binaries = ""
    lines = text.count("\n")
    found = Candidate(score=prominence(tree, main) + 2 * bool(launches) + 2 * bool(_TIMER.search(text)))
    found.score += min(len(sources) + len(set(headers)), 10) / 5 - max(lines - 500, 0) / 1000
    if _DATA.search(text):
        found.obstacles.append(NEEDS_DATA)
    if re.search(r"\b(MPI_Init|ncclCommInit)", re.sub(r"(?s)#\s*if.*?#\s*endif", "", text)):
        found.obstacles.append(NEEDS_GPUS)
    if "test" in main.lower() and (
        lines > _WHOLE_SUITE or len(sources) > 10 or len(_TESTS.findall(everything)) > 20
    ):
        found.obstacles.append("is a whole test suite")
    if _HARNESS.search(everything):
        found.doubt("repeats its work for a set time: gate its JSON with --values instead", 3)
    elif not any(map(_TIMER.search, texts.values())):
        found.doubt("may launch too little to time", 1)
    command = shlex.quote(executable if "/" in executable else f"./{executable}")
    run = f"{command} {_arguments(tree, main, executable, found)}".strip()
    found.recipe = Recipe(build, (run,), binaries=(binaries,) if binaries else ())
    return found


def unrun(build: str, binaries: str) -> Candidate:
    """For a library. Anything that runs is better."""
    found = Candidate(Recipe(build, binaries=(binaries,)))
    found.doubt("times nothing, and only reads machine code: add a program with --run", 50)
    return found


def single_files(tree: Tree, capability: int | None) -> Iterator[Candidate]:
    """For CUDA files that no build knows."""
    for path in tree.matching(r"\.cu$"):
        text, output = code(tree, path), str(PurePosixPath(path).with_suffix(".out"))
        flags = [f"-l{library}" for header, library in _LIBRARIES.items() if f"<{header}.h>" in text]
        flags += ["-Iinclude"] if (tree.root / "include").is_dir() else []
        words = "nvcc", "-O3", *LINE_NUMBERS.split(), f"-arch=sm_{capability or OLDEST_CAPABILITY}"
        if found := program(tree, [path], shlex.join([*words, path, *flags, "-o", output]), output, output):
            found.doubt("is built from one file, and may need more flags", 1)
            yield found


def _included(tree: Tree, path: str) -> Iterator[str]:
    for name in re.findall(r'#\s*include\s*["<](.+?)[">]', tree.text(path)):
        if (beside := joined(path, "..", name)) in tree.paths:
            yield beside
        else:
            yield from [own for own in tree.names.get(PurePosixPath(name).name, ()) if own.endswith(name)][:1]


def _arguments(tree: Tree, main: str, executable: str, found: Candidate) -> str:
    """Only for a program that stops without any: those of a README or its comments, or else a guess."""
    text = code(tree, main)
    checks = (check for check in _ARGUMENT_CHECK.finditer(text) if re.search(r"exit|return|usage", check[0]))
    if not (check := next(checks, None)) or (check[1] == "!=" and check[2] == "1"):
        return ""
    usage = (
        rf"/{re.escape(PurePosixPath(executable).name)}((?: +(?:--?[a-zA-Z][\w=-]*|\d[\d.]*))+) *(?:$|`|#)"
    )
    if shown := re.search(usage, f"{tree.readmes(main)}\n{tree.text(main)}", re.MULTILINE):
        return shown[1].strip()
    if check[2] == "2" and re.search(r"(sto|ato)[il]+\(argv\[1\]", text):
        found.doubt("needs a number, and 1 is a guess", 1)
        return "1"
    found.obstacles.append(NEEDS_ARGUMENTS)
    return ""
