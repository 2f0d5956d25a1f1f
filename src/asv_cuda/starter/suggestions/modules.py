"""A repository's Python modules, and what each imports."""

import ast
import functools
import re
import warnings
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ...workspace.python import packages_in
from .tree import Tree, joined

_NO_LIBRARY = re.compile(r"tests?|testing|examples?|bench\w*|scripts?|tools|demos?|docs?", re.IGNORECASE)


class Modules:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        folders = {
            name: Path(folder).relative_to(tree.root) for name, folder in packages_in(tree.root).items()
        }
        self._roots = sorted({".", *map(str, folders.values())})
        self.libraries = tuple(
            f"{folder / name}/" for name, folder in folders.items() if not _NO_LIBRARY.fullmatch(name)
        )
        """The folders of the packages that others import."""
        self.syntax = functools.cache(self._syntax)
        self.imports = functools.cache(self._imports)

    def _syntax(self, path: str) -> ast.Module:
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(self.tree.text(path))
        except (SyntaxError, ValueError, RecursionError):
            return ast.Module([], [])

    def _imports(self, path: str) -> dict[str, str | None]:
        """The modules that it always imports, each with its file if that is the repository's."""
        statements = self.syntax(path).body
        return {module: file for statement in statements for _, module, file in self.bound(path, statement)}

    def bound(self, path: str, statement: ast.AST) -> Iterator[tuple[str, str, str | None]]:
        """For each name that the statement imports: that name, its module, and the module's file."""
        if isinstance(statement, ast.Import):
            for alias in statement.names:
                yield alias.asname or alias.name.partition(".")[0], alias.name, self._find(path, alias.name)
        elif isinstance(statement, ast.ImportFrom):
            module = "." * statement.level + (statement.module or "")
            for alias in statement.names:
                inner = f"{module}{'.' if statement.module else ''}{alias.name}"
                file = self._find(path, inner)
                yield alias.asname or alias.name, inner if file else module, file or self._find(path, module)

    def closure(self, path: str, depth: int) -> set[str]:
        """It, and the repository's files that it reaches by that many imports."""
        found = {path}
        for _ in range(depth):
            found |= {file for own in found for file in self.imports(own).values() if file}
        return found

    def _find(self, importer: str, module: str) -> str | None:
        name, folder = module.lstrip("."), str(PurePosixPath(importer).parent)
        if level := len(module) - len(name):
            folders = [joined(folder, *[".."] * (level - 1))]
        else:
            folders = self._roots if importer.startswith(self.libraries) else [folder, *self._roots]
        stems = (joined(start, *name.split(".")) for start in folders)
        files = (stem + ending for stem in stems for ending in ("/__init__.py", ".py"))
        return next((file for file in files if file in self.tree.paths), None)
