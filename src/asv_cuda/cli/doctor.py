"""`asv-cuda doctor`"""

import shutil
from collections.abc import Callable

import typer

from ..errors import Problem, Skip
from ..machine import driver, gpus, identity
from ..measuring.trace import cupti
from ..toolchain import headers, host_c, nvrtc, sass, versions
from . import output


def doctor() -> None:
    """Say what this machine can measure, what is missing and how to get it, and audit the GPU's clocks."""
    table, found, broken = output.table(["", "", ""], []), set(), False

    def check(name: str, look: Callable[[], str]) -> None:
        nonlocal broken
        try:
            table.add_row("ok", name, look())
            found.add(name)
        except Skip as absence:
            table.add_row("absent", name, str(absence))
        except Problem as problem:
            table.add_row("FAULT", name, str(problem))
            broken = True

    for name, look in _CHECKS.items():
        check(name, look)
    if found >= _NEEDS["clocks and memory latency"] - {"clocks"}:
        check("clocks", _clocks)
    output.out.print(table)
    output.out.print()
    for what, needs in _NEEDS.items():
        lacks = [name for name in (*_CHECKS, "clocks") if name in needs - found]
        output.out.print(f"Cannot measure {what} (needs {lacks[0]})." if lacks else f"Can measure {what}.")
    if broken:
        raise typer.Exit(1)


def _gpu() -> str:
    if not (visible := gpus.visible()):
        raise Skip(f"{driver.ABSENT}; to time anything, use a machine with a GPU of sm_75 or newer")
    gpu, machine = visible[0], identity.fields(visible[0], identity.cpu_model())["machine"]
    return (
        f"{gpu.name} (sm_{gpu.capability}, the first of {len(visible)})\n"
        f"driver {gpu.driver}, CUDA {gpu.cuda}\n"
        f"results are filed under {machine}"
    )


def _nvrtc() -> str:
    version = nvrtc.version()
    if (cuda := driver.cuda_version()) and int(version.split(".")[0]) > cuda // 1000:
        raise Problem(f"NVRTC {version} is too new for a driver of CUDA {cuda // 1000}. {nvrtc.INSTALL}")
    return version


def _git() -> str:
    if not (path := shutil.which("git")):
        raise Skip("asv needs git for history; install it with your package manager")
    return path


def _clocks() -> str:
    from ..measuring import session

    audit = session.start().audit
    if audit.faults:
        raise Problem(f"FAIL: {'; '.join(audit.faults)}. Stop other work on this GPU, and check its cooling.")
    seen = session.conditions()
    return "\n".join(
        [
            f"PASS, at {audit.timers.clock_hz / 1e9:.3f} GHz",
            f"the worst of 32 lanes is {audit.line.worst_deviation:.4%} from their line",
            *(
                f"{clock}: {error:.3%} from %globaltimer"
                for clock, error in audit.timers.disagreement.items()
            ),
            *(f"throttled by {reason}" for reason in seen["throttling"] or ()),
            *([f"{seen['other_processes']} other process(es) on the GPU"] if seen["other_processes"] else []),
        ]
    )


_CHECKS: dict[str, Callable[[], str]] = {
    "GPU": _gpu,
    "CuPy": versions.cupy,
    "NVRTC": _nvrtc,
    "CCCL": lambda: headers.cccl().version,
    "CUPTI": lambda: cupti.library()._name,
    "nvdisasm": sass.nvdisasm,
    "C compiler": lambda: host_c.compiler()[0],
    "git": _git,
}
_COMPILING = {"CuPy", "NVRTC", "CCCL"}
_NEEDS = {
    "codegen": _COMPILING | {"nvdisasm"},
    "warp reductions": _COMPILING | {"GPU", "nvdisasm", "clocks"},
    "any call, with gpu_time": _COMPILING | {"GPU", "CUPTI"},
    "launches from Python": _COMPILING | {"GPU"},
    "native launches": _COMPILING | {"GPU", "C compiler"},
    "clocks and memory latency": _COMPILING | {"GPU", "clocks"},
    "across git history": _COMPILING | {"git"},
}
