"""Check the machine, each part after those that it needs, and say what it can measure."""

from collections.abc import Callable, Sequence

from ...toolchain import disassembly, headers
from . import gpu, tools
from .finding import Finding, Status

_COMPILING = {"cache", "NVRTC", "CuPy", "headers", "CCCL"}
# Each check, and those that must have passed for it to say anything new.
_CHECKS: dict[str, tuple[Callable[[], str], set[str]]] = {
    "GPU": (gpu.model, set()),
    "driver": (gpu.driver_version, {"GPU"}),
    "compute mode": (gpu.compute_mode, {"GPU"}),
    "cache": (tools.cache_folder, set()),
    "NVRTC": (tools.nvrtc_version, set()),
    "CuPy": (tools.cupy_version, set()),
    "headers": (tools.runtime_headers, {"NVRTC"}),
    "CCCL": (lambda: headers.cccl().version, {"headers"}),
    "CUPTI": (tools.cupti_library, set()),
    "nvdisasm": (disassembly.nvdisasm, set()),
    "C compiler": (tools.c_compiler, {"cache"}),
    "git": (tools.git, set()),
    "programs' Python": (tools.programs_python, set()),
    "target": (gpu.target, {"GPU", "NVRTC"}),
    "context": (gpu.context, _COMPILING | {"driver", "compute mode", "target"}),
    "clocks": (gpu.clocks, {"context"}),
    "trace": (gpu.trace, {"context", "CUPTI"}),
}
_NEEDS = {
    "a program, with --run": {"driver", "compute mode", "CUPTI", "C compiler"},
    "a program's machine code, with --binaries": {"cache", "nvdisasm"},
    "a benchmark's machine code": _COMPILING | {"nvdisasm"},
    "kernels, and calls from Python": {"context"},
    "calls from C": {"context", "C compiler"},
    "device functions": {"clocks", "nvdisasm"},
    "any call, with gpu_time": {"trace"},
    "across git history": {"cache", "git"},
}


def findings() -> list[Finding]:
    found: list[Finding] = []
    for name, (check, needs) in _CHECKS.items():
        if needs <= _passed(found):
            found.append(Finding.of(name, check))
    return found


def lacks(found: Sequence[Finding]) -> dict[str, str | None]:
    """For each kind of measurement, the first check that it needs and that has not passed."""
    failed = [name for name in _CHECKS if name not in _passed(found)]
    return {
        what: next((name for name in failed if name in _with_theirs(needs)), None)
        for what, needs in _NEEDS.items()
    }


def _passed(found: Sequence[Finding]) -> set[str]:
    return {each.name for each in found if each.status in (Status.OK, Status.NOTE)}


def _with_theirs(needs: set[str]) -> set[str]:
    return needs.union(*(_with_theirs(_CHECKS[name][1]) for name in needs))
