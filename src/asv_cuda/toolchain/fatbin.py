"""Take the cubins out of an executable, a library, an object, an archive or a cache's file."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .. import processes
from ..errors import Problem
from . import elf, tools

_CONTAINERS = (elf.MAGIC, b"!<arch>", b"!<thin>", b"\x50\xed\x55\xba")  # The last is a fat binary's.
_CUPY_PREFIX = 40
"""CuPy's cache has a digest before each cubin."""
_NO_DEVICE_CODE, _NO_CUBIN = "does not contain device code", "No ELF file found"
PTX, LTO_IR = "PTX", "LTO-IR"


class NotCompiled(Problem):
    """A file has device code, but only in a form from which machine code is still to be made."""

    def __init__(self, path: Path, form: str) -> None:
        super().__init__(f"There is only {form} in {path.name}.")
        self.form = form


def cubins(path: Path) -> Iterator[bytes]:
    """None for a file with no device code. Raises `NotCompiled`."""
    with path.open("rb") as file:
        start = file.read(128)
    for skipped in (0, _CUPY_PREFIX):
        if elf.is_cubin(start[skipped:]):
            yield path.read_bytes()[skipped:]
            return
    if path.suffix in (".ptx", ".ltoir"):
        raise NotCompiled(path, PTX if path.suffix == ".ptx" else LTO_IR)
    if not start.startswith(_CONTAINERS):
        return
    with tempfile.TemporaryDirectory(prefix="asv-cuda-") as folder:
        done = _cuobjdump(path, "--extract-elf", "all", cwd=Path(folder))
        extracted = sorted(Path(folder).iterdir())
        yield from (cubin.read_bytes() for cubin in extracted)
    if not extracted and _NO_CUBIN in done.stderr:
        listed = _cuobjdump(path).stdout
        for form, heading in ((LTO_IR, "Fatbin nvvm code"), (PTX, "Fatbin ptx code")):
            if heading in listed:
                raise NotCompiled(path, form)


def _cuobjdump(path: Path, *options: str, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    command = [tools.required("cuobjdump"), *options, str(path.absolute())]
    done = processes.run(command, what="cuobjdump", deadline=600, cwd=cwd)
    if done.returncode and _NO_DEVICE_CODE not in done.stderr and _NO_CUBIN not in done.stderr:
        raise Problem(f"cuobjdump cannot read {path.name}: {done.stderr.strip()}")
    return done
