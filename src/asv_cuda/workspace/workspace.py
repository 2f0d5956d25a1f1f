"""One subject's checkout, environment and caches. Only it starts the subject's processes."""

import contextlib
import enum
import os
import shutil
import socket
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from .. import processes
from ..errors import MachineFault, ProgramFailure
from ..processes import Child, excerpt
from ..subjects import snapshot
from ..toolchain import cache
from .audit import Audit
from .inputs import Inputs
from .record import READ, WRITE, Access, Record, is_in
from .view import View, tracked

COMPILE_CACHES = (
    "TRITON_CACHE_DIR",
    "TORCHINDUCTOR_CACHE_DIR",
    "TORCH_EXTENSIONS_DIR",
    "CUPY_CACHE_DIR",
    "WARP_CACHE_PATH",
    "NUMBA_CACHE_DIR",
    "FLASHINFER_WORKSPACE_BASE",
)
"""Each side gets its own of these. The audit refuses code from any other cache that both sides share."""
_SAVED_CHOICES = "*.best_config", "*.autotune.json"  # Inductor's and Triton's
_FULL_DISK = "No space left on device", "Disk quota exceeded"
_LEAST_ROOM = 1 << 20


class Run(enum.Enum):
    """What a process is for. That decides whether its files are recorded, which slows opening them."""

    BUILD = enum.auto()
    FIRST = enum.auto()
    """The first run of a program or a case. It is recorded, as a build is."""
    REPEAT = enum.auto()
    """A later run. It is recorded only if it could still reach code that is not its side's."""
    UNDISTURBED = enum.auto()
    """A later run that may be timing imports or files, or is being profiled. It is never recorded."""


class Job(NamedTuple):
    """A shell command that has been started."""

    command: str
    purpose: Run
    child: Child
    record: Record | None


@dataclass
class Workspace:
    root: Path
    state: Path
    """For what is kept beside the sources, such as a Python environment, compile caches and logs."""
    environ: Callable[[Mapping[str, str]], Mapping[str, str]] = dict
    """Gives its processes' variables, from those that they would otherwise have."""
    view: View | None = None
    audit: Audit | None = None
    """None where the subject is the working directory itself."""
    _jobs: int = 0

    def start(
        self,
        command: Sequence[str],
        environ: Mapping[str, str],
        purpose: Run,
        *,
        cwd: Path | None = None,
        pass_fds: Sequence[int] = (),
        log: Path | None = None,
        claims: Path | None = None,
    ) -> tuple[Child, Record | None]:
        """Give the record to `check` before anything from the process is believed."""
        supervised, environ, record = self.supervise(command, environ, purpose, claims)
        return Child(supervised, environ, cwd=cwd, pass_fds=pass_fds, log=log), record

    def supervise(
        self, command: Sequence[str], environ: Mapping[str, str], purpose: Run, claims: Path | None = None
    ) -> tuple[list[str], dict[str, str], Record | None]:
        """As `start`, for a process that asv starts: its command, its variables and its record."""
        mounts, record = self.view.mounts if self.view else None, None
        environ = dict(self.environ(self.view.lead(environ) if self.view else environ))
        is_safe = purpose is Run.REPEAT and mounts and self.audit and not self.audit.outputs.has_code
        if claims or (self.audit and purpose is not Run.UNDISTURBED and not is_safe):
            processes.require_tracing()
            record = Record(with_lookups=purpose is Run.BUILD or (purpose is Run.FIRST and not mounts))
            environ |= _for_compiler_caches(self._directory, environ)
        path, with_lookups = (record.path, record.with_lookups) if record else (None, False)
        return processes.supervised(command, mounts, path, with_lookups, claims), environ, record

    def check(self, who: str, record: Record | None, *, is_build: bool = False) -> list[Access]:
        """Raises `ForeignCode` if the process used another copy of the code. Returns what it used."""
        accesses = record.take() if record else []
        if view := self.view:
            accesses = [
                Access(kind, view.unmounted(path), view.unmounted(real), stamp)
                for kind, path, real, stamp in accesses
            ]
        accesses += [file for access in accesses for file in _moved_with(access, self.state)]
        if self.audit and accesses:
            self.audit.check(who, accesses, is_build=is_build)
        return accesses

    def inputs(self, command: str, accesses: Sequence[Access]) -> Inputs:
        return Inputs.of(command, accesses, self.state, self.view.tree if self.view else None)

    def compiled_by(self, command: str) -> Path:
        """The folder of what that command compiles while it runs."""
        return self.state / "compiled" / cache.key(command)

    def forget_choices(self) -> None:
        """Have autotuners choose again. A noisy choice that a side kept would be the same in every sample."""
        if self.state != self.root:  # Otherwise it has no caches of its own.
            for path in [path for name in _SAVED_CHOICES for path in self.state.glob(f"compiled/**/{name}")]:
                path.unlink()

    def run(
        self,
        command: str,
        deadline: float,
        purpose: Run = Run.FIRST,
        *,
        log: Path | None = None,
    ) -> list[Access]:
        """Raises `ProgramFailure` with what it printed."""
        with self.launched(command, purpose, log=log) as job:
            job.child.wait(deadline)
            return self.conclude(job, deadline)

    @contextlib.contextmanager
    def launched(
        self,
        command: str,
        purpose: Run,
        *,
        variables: Mapping[str, str] | None = None,
        log: Path | None = None,
        claims: Path | None = None,
        wrapper: Sequence[str] = (),
    ) -> Iterator[Job]:
        """In bash, which stops at the first failure. `wrapper` starts that, as a profiler does.

        Of the jobs that share a file of `claims`, only one at a time writes a file or listens at an address.
        """
        if self.view and not self._jobs:
            self.view.refresh()
        environ = {**os.environ, **(variables or {}), "PWD": str(self._directory)}
        environ |= {name: str(self.compiled_by(command) / name) for name in COMPILE_CACHES}
        shell = [*wrapper, "bash", "-e", "-o", "pipefail", "-c", command]
        child, record = self.start(shell, environ, purpose, cwd=self._directory, log=log, claims=claims)
        self._jobs += 1
        try:
            with child:
                yield Job(command, purpose, child, record)
        finally:
            self._jobs -= 1
            if self.view and not self._jobs:
                self.view.collect()

    def conclude(self, job: Job, deadline: float) -> list[Access]:
        """What a job used, once it has ended or has had `deadline` seconds. Raises as `run` does."""
        command, child = job.command, job.child
        status = child.wait(0)
        late = f"`{command}` did not finish in {deadline:g} s. Look for a hang, or raise --timeout."
        failure = "\n".join([late, *excerpt(child.output())]) if status is None else None
        if status:
            self._require_room(child.output())
            if isinstance(ending := child.ending(), MachineFault):
                raise ending
            failure = f"`{command}` failed. {ending}".replace(f"{self._directory}/", "")
        child.close()
        accesses = self.check(f"`{command}`", job.record, is_build=job.purpose is Run.BUILD)
        if failure:
            raise ProgramFailure("\n".join([failure, *self._hints(accesses)]))
        return accesses

    @property
    def _directory(self) -> Path:
        """Where its commands find the checkout."""
        return self.view.alias if self.view and self.view.is_mounted and self.view.alias else self.root

    def _require_room(self, output: str) -> None:
        folders = self.state, Path(tempfile.gettempdir())
        if any(sign in output for sign in _FULL_DISK) or any(
            shutil.disk_usage(folder).free < _LEAST_ROOM for folder in folders
        ):
            raise MachineFault(
                f"A disk is full. Make room in {folders[0].parent} and {folders[1]}, "
                "or set ASV_CUDA_CACHE and TMPDIR to other folders."
            )

    def _hints(self, accesses: Sequence[Access]) -> list[str]:
        """About a file that it looked for in the checkout, and that only the working tree has."""
        if not (view := self.view):
            return []
        missed = (access.path for access in reversed(accesses) if access.kind == READ and not access.stamp)
        for name in filter(None, map(view.name_of, missed)):
            if name in snapshot.own_files.get(view.tree, ()):
                return [f"{name} is new, so the base lacks it. If it is input data, have git ignore it."]
            is_data = "__pycache__" not in name and name not in tracked(view.tree)
            if is_data and (path := view.tree / name).is_file():
                return [f"git does not track {name}. If it is input data, name it as {path}."]
        return []


def _moved_with(access: Access, state: Path) -> list[Access]:
    """The files of a folder that was renamed to a place outside the workspace."""
    if access.kind != WRITE or is_in(access.real, state):
        return []
    paths = (f"{folder}/{name}" for folder, _, names in os.walk(access.real) for name in names)
    return [Access(WRITE, path, path, ()) for path in paths]


def _for_compiler_caches(root: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """Let ccache and sccache take two checkouts for one. sccache gets its own server, which is recorded."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    variables = {"CCACHE_BASEDIR": str(root), "CCACHE_NOHASHDIR": "1", "SCCACHE_BASEDIRS": str(root)}
    if "SCCACHE_SERVER_UDS" in environ:
        variables["SCCACHE_SERVER_UDS"] = f"\\x00asv-cuda-{port}"
    return variables | {"SCCACHE_SERVER_PORT": port}
