"""A folder in which the user's commands run: a commit's build, or the working tree."""

import functools
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from ..errors import MachineFault, ProgramFailure
from ..processes import Child, excerpt
from ..toolchain import cache
from . import python
from .foreign import Foreign

# Each commit and command gets its own of these. CuPy's would not notice an edit to a header.
_COMPILE_CACHES = (
    "TRITON_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "CUPY_CACHE_DIR",
    "WARP_CACHE_PATH",
    "NUMBA_CACHE_DIR",
)


@dataclass(frozen=True)
class Workplace:
    root: Path
    state: Path
    """A folder for what is kept beside the sources: their Python environment, compile caches and logs."""
    original: Path | None = None
    """The user's working tree, which nothing may use, unless `root` is that."""

    @property
    def environment(self) -> Path:
        return self.state / "python"

    def compiled_by(self, command: str) -> Path:
        """The folder of what that command compiles while it runs."""
        return self.state / "compiled" / cache.key(command)

    def run(
        self,
        command: str,
        deadline: float,
        extra: Mapping[str, str] | None = None,
        *,
        log: Path | None = None,
        meanwhile: Callable[[], object] = object,
    ) -> None:
        """In bash, which stops at the first failure. Raises `ProgramFailure` with what it printed."""
        if self._foreign:
            self._foreign.refuse_named(command)
        environ = {**os.environ, **(extra or {}), "PWD": str(self.root)}
        environ |= {name: str(self.compiled_by(command) / name) for name in _COMPILE_CACHES}
        with tempfile.NamedTemporaryFile("r", prefix="asv-cuda-", encoding="utf-8") as notes:
            if self._foreign and self.environment.exists():
                environ = python.importing_from(
                    self.root,
                    python.activated(self.environment, environ),
                    environment=self.environment,
                    modules=self._foreign.copies.modules,
                    foreign=self._foreign.prefixes,
                    notes=Path(notes.name),
                )
            shell = ["bash", "-e", "-o", "pipefail", "-c", command]
            with Child(shell, environ, cwd=self.root, log=log) as child:
                status = child.wait(deadline, meanwhile)
                if status is None:
                    late = (
                        f"`{command}` did not finish in {deadline:g} s. Look for a hang, or raise --timeout."
                    )
                    raise ProgramFailure("\n".join([late, *excerpt(child.output())]))
                if status:
                    ending = child.ending()
                    kind = MachineFault if isinstance(ending, MachineFault) else ProgramFailure
                    raise kind(f"`{command}` failed. {ending}".replace(f"{self.root}/", ""))
            if self._foreign:
                self._foreign.refuse_loaded(command, map(Path, dict.fromkeys(notes.read().splitlines())))

    def refuse_foreign(self, command: str, code: Iterable[str]) -> None:
        """`code` is the programs and libraries that the command loaded."""
        if self._foreign:
            paths = list(map(Path, dict.fromkeys(code)))
            self._foreign.refuse_loaded(command, paths)
            self._foreign.refuse_namesakes(command, paths)

    @functools.cached_property
    def _foreign(self) -> Foreign | None:
        return Foreign(self.root, self.original) if self.original else None
