"""Take the repository's code from the measured commit, though a benchmark points at the working tree.

That tree is the same for every commit, so every change to its code would pass. A copy of this file runs as
any Python starts in one of asv's environments. So it suits old Pythons, and imports nothing that takes time.
"""

from __future__ import annotations

import os
import sys
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from types import ModuleType
    from typing import Any

PREFIX = "_asv_cuda_"
"""Of the copies of this module, and of the two that it imports when they are needed."""
NAME = f"{PREFIX}redirect"
"""Of the copy. It sorts after the host's .pth file, whose finders this one must be ahead of."""
_HELPERS = {"asv", "bench", "benchmark", "benchmarks", "conftest", "test", "testing", "tests"}


class Redirect:
    """An import finder. `checkout` is the commit's, and `tree` is the user's, with its `suite`.

    With `instrument`, the folder of asv-cuda itself, the processes that run benchmarks also get strays.py.
    """

    def __init__(self, tree: str, suite: str, checkout: str, commit: str, instrument: str | None) -> None:
        self._tree, self._suite, self._checkout = tree, suite, checkout
        self._instrument = instrument
        self._environments = os.path.dirname(os.path.dirname(checkout))
        self._real: dict[str, str] = {}
        self._tracked: set[str] | None = None
        self.after_import: dict[str, Callable[[Any], None]] = {
            "cupy.cuda.compiler": lambda each: __import__(f"{PREFIX}cupy_headers").adapt(each, self, commit)
        }

    def stray(self, path: str, *, is_script: bool = False) -> str | None:
        """Its name in the repository, if a file or folder should have come from the checkout and does not."""
        name = self.name_of(path)
        if name is None or (is_script and self.is_helper(name)):
            return None
        is_of_other_commit = _is_in(os.path.realpath(path), self._environments)
        is_code = is_of_other_commit or os.path.exists(self.own(name)) or self._is_tracked(name)
        return name if is_code else None

    def find_spec(
        self, module: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if module.partition(".")[0] == "asv_cuda":  # The instrument is the same for every commit on purpose.
            return None
        if module == "asv_runner" and self._instrument:
            instrument, self._instrument = self._instrument, None
            __import__(f"{PREFIX}strays").begin(self, instrument)
        later = (
            each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec")
        )
        usual = next(filter(None, (each.find_spec(module, path, target) for each in later)), None)
        if not usual:
            return self._missed(module, sys.path if path is None else path)
        if module in self.after_import:
            _follow(usual.loader, self.after_import[module])
        origin = usual.origin if usual.has_location else None
        name = origin and self.name_of(origin)
        if not (origin and name):
            return usual
        installed = PathFinder.find_spec(module, [os.path.dirname(__file__)]) if path is None else None
        if installed and installed.origin:
            return installed
        if self.is_helper(name):
            return usual
        if not self.stray(origin):
            return self._untracked(usual, origin)
        return self._of_commit(module, name, is_package=usual.submodule_search_locations is not None)

    def _of_commit(self, module: str, name: str, *, is_package: bool) -> ModuleSpec | None:
        from importlib.util import spec_from_file_location

        own = self.own(name)
        if os.path.exists(own):
            return spec_from_file_location(module, own)
        folder = os.path.dirname(os.path.dirname(own) if is_package else own)
        found = PathFinder.find_spec(module, [folder])  # It may have turned from a file into a package.
        if not found:
            cure = "If it only helps the benchmarks, move it into their folder."
            raise ModuleNotFoundError(f"This commit has no {name}. {cure}", name=module)
        return found

    def _missed(self, module: str, folders: Sequence[str]) -> ModuleSpec | None:
        """One that the commit has and the tree lacks, or one that was generated in the tree alone."""
        folders = [each for each in folders if isinstance(each, str)]
        names = (name for name in map(self.name_of, folders) if name and not self.is_helper(name))
        found = PathFinder.find_spec(module, list(map(self.own, names)))
        if found:
            return found
        own = (os.path.relpath(each, self._checkout) for each in folders if _is_in(each, self._checkout))
        found = PathFinder.find_spec(module, [os.path.join(self._tree, each) for each in own])
        if found and found.origin and not self.stray(found.origin):
            return self._untracked(found, found.origin)
        return None

    def _untracked(self, spec: ModuleSpec, origin: str) -> ModuleSpec:
        """A file that git does not track is the user's to choose, unless it was compiled from the tree."""
        if origin.endswith(tuple(EXTENSION_SUFFIXES)):
            folder = origin.rsplit("/", spec.name.count(".") + 1)[0]
            if not any(each.endswith(".dist-info") for each in os.listdir(folder)):
                raise ImportError(
                    f"{origin} was built in your working tree, so it is the same for every commit. "
                    'Have "build_command" or "install_command" in asv.conf.json make the commit\'s own.'
                )
        return spec

    def name_of(self, path: str) -> str | None:
        """From the root of the working tree, or of another commit's checkout. None for the suite's files."""
        folder, last = os.path.split(os.path.join(os.getcwd(), path) if path[:1] != "/" else path)
        if folder not in self._real:
            self._real[folder] = os.path.realpath(folder)
        path = os.path.normpath(os.path.join(self._real[folder], last))
        if "/site-packages" in path or _is_in(path, self._checkout) or _is_in(path, _STANDARD_LIBRARY):
            return None
        root = self._tree
        if _is_in(path, self._environments):
            slot = path[len(self._environments) + 1 :].partition("/")[0]
            root = os.path.join(self._environments, slot, os.path.basename(self._checkout))
        if not _is_in(path, root) or any(_is_in(path, each) for each in (self._suite, *_imported_suites())):
            return None
        return os.path.relpath(path, root)

    def own(self, name: str) -> str:
        return os.path.normpath(os.path.join(self._checkout, name))

    @staticmethod
    def is_helper(name: str) -> bool:
        """Such as tests/data.py or bench_utils.py. Like the suite, it must be the same for every commit."""
        parts = name.replace("-", "_").replace(".", "_").split("/")
        return any(each.split("_")[0] in _HELPERS for each in parts)

    def _is_tracked(self, name: str) -> bool:
        if self._tracked is None:
            with open(os.path.join(os.path.dirname(__file__), f"{NAME}.tracked"), "rb") as listed:
                self._tracked = set(os.fsdecode(listed.read()).split("\0"))
        return name in self._tracked or any(each.startswith(f"{name}/") for each in self._tracked)


_STANDARD_LIBRARY = os.path.realpath(os.path.dirname(os.__file__))


def _is_in(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _follow(loader: Any, adapt: Callable[[ModuleType], None]) -> None:
    load = loader.exec_module

    def load_and_adapt(module: ModuleType) -> None:
        load(module)
        adapt(module)

    loader.exec_module = load_and_adapt


def _imported_suites() -> list[str]:
    """The gate may use a commit's suite in place of the working tree's. asv_runner's finder knows which."""
    finders = (vars(each) for each in sys.meta_path if type(each).__name__ == "SpecificImporter")
    return [os.path.realpath(each) for each in {os.path.join(f["_root"], f["_name"]) for f in finders}]


def begin(*arguments: Any) -> None:
    if not any(isinstance(each, Redirect) for each in sys.meta_path):  # A venv reads its .pth files twice.
        sys.meta_path.insert(0, Redirect(*arguments))


def stray(path: os.PathLike[str]) -> str | None:
    """As `Redirect.stray`. None for the instrument's own files, and where no commit is being measured."""
    finder = next((each for each in sys.meta_path if type(each).__module__ == NAME), None)
    instrument = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))
    if not finder or _is_in(os.path.realpath(path), instrument):
        return None
    return finder.stray(os.fspath(path))  # type: ignore[attr-defined]
