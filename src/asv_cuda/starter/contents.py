"""The files that a repository is given, by their path in it."""

from pathlib import Path
from typing import Any

_FILES = Path(__file__).with_name("files")
_ALL_BUT_ITSELF = "*\n!.gitignore\n"


def texts(folder: str) -> dict[str, str]:
    paths = sorted(path for path in (_FILES / folder).iterdir() if path.is_file())
    return {path.name: path.read_text(encoding="utf-8") for path in paths}


def example(root: Path, benchmarks: Path, kernels: str) -> dict[Path, str]:
    """A module gets a longer name where the suite has a module or a package of its name."""
    files = {Path(kernels, name): text for name, text in texts("kernels").items()}
    for name, text in texts("benchmarks").items():
        while name != "__init__.py" and is_taken(root / benchmarks, name.removesuffix(".py")):
            name = f"example_{name}"
        files[benchmarks / name] = text.replace('"kernels/', f'"{kernels}/')
    return files


def has_benchmarks(folder: Path) -> bool:
    """A suite is a package, and one that is only a docstring has none."""
    texts = (path.read_bytes() for path in folder.glob("**/*.py") if (folder / "__init__.py").exists())
    return any(word in text for text in texts for word in (b"def ", b"class ", b"import "))


def is_taken(folder: Path, module: str) -> bool:
    return (folder / module).exists() or any(folder.glob(f"{module}.*"))


def ignores(settings: dict[str, Any], *, history: bool, benchmarks: bool) -> dict[Path, str]:
    """Each in its own folder, so that the repository's .gitignore need not be edited."""
    texts = {".asv": _ALL_BUT_ITSELF}
    if history or benchmarks:
        texts[settings.get("html_dir", "html")] = _ALL_BUT_ITSELF
        texts[settings.get("results_dir", "results")] = "/no-gpu/\n/*-no-gpu/\n*.partial\n"
    if benchmarks:
        texts[settings.get("benchmark_dir", "benchmarks")] = "__pycache__/\n"
    return {Path(folder, ".gitignore"): text for folder, text in texts.items()}
