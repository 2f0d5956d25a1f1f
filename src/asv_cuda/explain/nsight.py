"""Count what a few launches do, with Nsight Compute.

Nothing is counted if several processes use the GPU, or for the kernels that a kernel launches. Only Hopper's
counters have been read on hardware.
"""

import csv
import os
import re
import shlex
import shutil
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import processes
from ..errors import Problem
from ..programs.runs import Program
from ..programs.traces.trace import Variant
from ..workspace.workspace import Run
from .symptoms import METRICS, OPCODES, SPILLS, Counters

_ENTRIES = "launch__function_pcs"
_PART = re.compile(r"([\w.]+): ([\d,]+)")
_NUMBER = re.compile(r"[\d,]+(\.\d+)?")
_ERROR = re.compile(r"==ERROR== (.*)")
_NOT_ALLOWED = "ERR_NVGPUCTRPERM"


class Launch(NamedTuple):
    variant: Variant
    invocation: int
    """Counting from 1, among the launches of the kernel's name."""


def path() -> str | None:
    toolkit = Path(os.environ.get("CUDA_HOME") or "/usr/local/cuda", "bin")
    return shutil.which("ncu") or shutil.which("ncu", path=toolkit)


def command_line(program: Program, name: str, invocation: int) -> str:
    """For a reader who wants to know more."""
    text = program.command.text
    is_plain = not re.search(r"[;&|<>$`(\n]|^\s*\w+=", text)
    chosen = ["--kernel-name-base", "mangled", "-k", name, "-s", str(invocation - 1), "-c", "1"]
    ours = shlex.join(["ncu", "--clock-control", "none", "--set", "full", *chosen])
    return f"{ours} {text if is_plain else shlex.join(['bash', '-c', text])}"


def count(
    program: Program, launches: Sequence[Launch], totals: Mapping[str, int], deadline: float
) -> dict[Launch, Counters]:
    """`totals` has each kernel's launches in a run. The program is killed after the last that is counted."""
    names = sorted({launch.variant.name for launch in launches})
    invocations = sorted({launch.invocation for launch in launches})
    # ncu takes one filter, so it counts each of these launches of each of these kernels.
    most = sum(invocation <= totals[name] for name in names for invocation in invocations)
    chosen = f"::regex:^({'|'.join(map(re.escape, names))})$:^({'|'.join(map(str, invocations))})$"
    with tempfile.TemporaryDirectory(prefix="asv-cuda-") as folder:
        log = Path(folder, "ncu.csv")
        wrapper = [*_ncu(), "--kernel-id", chosen, "--launch-count", str(most), "--log-file", str(log)]
        with program.workspace.launched(program.command.text, Run.UNDISTURBED, wrapper=wrapper) as job:
            job.child.wait(deadline)
            printed = job.child.output() + (log.read_text(errors="replace") if log.exists() else "")
    if not (rows := read(printed)):
        if _NOT_ALLOWED in printed:
            raise Problem("The driver lets only root read the counters: see NVIDIA's ERR_NVGPUCTRPERM.")
        raise Problem(next(iter(_ERROR.findall(printed)), "It found no launch of the kernel."))
    found, seen = {}, Counter[str]()
    for name, shape, counters in rows:
        invocation = invocations[seen[name] % len(invocations)]
        seen[name] += 1
        for launch in launches:
            variant = launch.variant
            if (variant.name, launch.invocation, (*variant.grid, *variant.block)) == (
                name,
                invocation,
                shape,
            ):
                found[launch] = counters
    return found


def read(printed: str) -> list[tuple[str, tuple[int, ...], Counters]]:
    """Each launch in ncu's raw page: its kernel's name, its grid and block, and its counters."""
    csv.field_size_limit(1 << 30)
    rows = csv.DictReader(line for line in printed.splitlines() if re.match(r'"(ID|\d+)","', line))
    return [
        (
            row["Kernel Name"],
            tuple(map(int, re.findall(r"\d+", row["Grid Size"] + row["Block Size"]))),
            _counters(row),
        )
        for row in rows
    ]


def _counters(row: Mapping[str, str]) -> Counters:
    """A value is a total, and may be followed by each instruction's or opcode's: "9 (LDG: 4; STG: 5)"."""
    totals, parts = {}, {}
    for name in (*METRICS, SPILLS, _ENTRIES):
        if total := _NUMBER.match(row.get(name) or ""):
            totals[name] = _number(total[0])
            parts[name] = {key: _number(value) for key, value in _PART.findall(row[name])}
    entry = int(parts.get(_ENTRIES, {}).get("0", 0))
    by_offset = {
        name: {int(key, 16) - entry: value for key, value in own.items() if key.startswith("0x")}
        for name, own in parts.items()
    }
    return Counters(totals, by_offset, parts.get(OPCODES, {}))


def _number(text: str) -> float:
    return float(text.replace(",", ""))


def base_command() -> list[str]:
    """ncu, with the options that stop it from locking the card's clocks and its tensor cores' boost."""
    ncu = str(path())
    known = processes.run([ncu, "--help"], what="ncu", deadline=30).stdout
    newer = {"--pipeline-boost-state": "dynamic", "--config-file": "off", "--rename-kernels": "off"}
    return [
        *("env", "LC_NUMERIC=C", ncu, "--clock-control", "none"),
        *(word for option, value in newer.items() if option in known for word in (option, value)),
    ]


def _ncu() -> list[str]:
    return [
        *base_command(),
        *("--target-processes", "all", "--kill", "yes", "--kernel-name-base", "mangled"),
        *("--csv", "--page", "raw", "--print-units", "base", "--print-kernel-base", "mangled"),
        *("--print-metric-instances", "details", "--metrics", ",".join([*METRICS, _ENTRIES])),
    ]
