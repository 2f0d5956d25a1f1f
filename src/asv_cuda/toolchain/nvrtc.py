"""NVRTC. Each compilation is a process, so that many run at once and each has a deadline."""

import functools
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from .. import processes
from ..errors import CompileError, MachineFault

INSTALL = (
    'Install asv-cuda with an extra, beside what your benchmarks import: "asv-cuda[cu13]", or '
    '"asv-cuda[cu12]" for a driver before 580 or beside a PyTorch or JAX for CUDA 12.'
)
_DEADLINE = 300
_REJECTED = 3
_FIRST_WITH_CACHE = 12, 9


@functools.cache
def version() -> str:
    """The full version, such as 13.0.88. Only the PTX banner gives its last part."""
    program = _compile("", [])
    ptx = bytes(_api().nvrtcGetPTXSize(program)[1])
    _api().nvrtcGetPTX(program, ptx)
    return re.findall(rb", V([\d.]+)", ptx)[0].decode()


def architectures() -> list[int]:
    """The compute capabilities that this NVRTC compiles for, such as 90."""
    return sorted(_api().nvrtcGetSupportedArchs()[1])


def compile_cubin(source: str, options: Sequence[str], cubin: Path) -> None:
    command = processes.module_command(__name__, source, str(cubin), *options)
    done = processes.run(command, what="NVRTC", deadline=_DEADLINE)
    if done.returncode == _REJECTED:
        raise CompileError(done.stdout.strip())
    if done.returncode:
        cause = "".join(done.stderr.strip().splitlines()[-1:])
        raise MachineFault(f"NVRTC ended with status {done.returncode}: {cause}. Check the disk and memory.")


@functools.cache
def _api() -> Any:
    try:
        from cuda.bindings import nvrtc

        nvrtc.nvrtcVersion()
    except (ImportError, RuntimeError) as error:
        raise MachineFault(f"NVRTC cannot be loaded ({str(error).splitlines()[0]}). {INSTALL}") from None
    return nvrtc


def _compile(source: str, options: Sequence[str]) -> Any:
    api = _api()
    if api.nvrtcVersion()[1:] >= _FIRST_WITH_CACHE:
        options = [*options, "--no-cache"]  # It would start the driver, and we could not vouch for it.
    _, program = api.nvrtcCreateProgram(source.encode(), b"unit.cu", 0, [], [])
    (status,) = api.nvrtcCompileProgram(program, len(options), [option.encode() for option in options])
    if status:
        log = bytes(api.nvrtcGetProgramLogSize(program)[1])
        api.nvrtcGetProgramLog(program, log)
        raise CompileError(log.rstrip(b"\0").decode(errors="replace"))
    return program


def _main() -> None:
    source, path, *options = processes.child_arguments()
    try:
        program = _compile(source, options)
    except CompileError as error:
        print(error)
        sys.exit(_REJECTED)
    cubin = bytes(_api().nvrtcGetCUBINSize(program)[1])
    _api().nvrtcGetCUBIN(program, cubin)
    Path(path).write_bytes(cubin)


if __name__ == "__main__":
    _main()
