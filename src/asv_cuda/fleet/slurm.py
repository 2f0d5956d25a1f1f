"""Jobs as one Slurm array.

Their state comes from squeue. submitit asks sacct, and so misses a kill on a cluster without accounting.
"""

import contextlib
import dataclasses
import hashlib
import io
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import submitit

from .. import processes
from ..errors import Problem
from ..machine import driver
from .job import Job

_STOPPED = {"CANCELLED", "DEADLINE", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT"}
_ENDED = {"COMPLETED", "FAILED", "BOOT_FAIL", "NODE_FAIL", *_STOPPED}


def _ask(*command: str) -> str:
    done = processes.run(command, what=command[0], deadline=120)
    if done.returncode:
        raise Problem(f"{command[0]} failed: {done.stderr.strip()}\nTo use this machine's GPUs, add --local.")
    return done.stdout


class Slurm:
    slowest_poll = 20.0

    def __init__(self, scratch: Path, options: Mapping[str, str | bool], minutes: int) -> None:
        # By this name a later submit finds the jobs that an earlier one of the same checkout left.
        self._name = f"asv-cuda-{hashlib.sha256(os.fsencode(scratch)).hexdigest()[:8]}"
        self._minutes, self._options = minutes, dict(options)
        self._has_gpus = "gpu" in _ask("sinfo", "--noheader", "--format=%G")
        self._seen: dict[str, tuple[str, str]] = {}
        self.pool = " ".join(["slurm", *(f"{key}={value}" for key, value in sorted(options.items()))])
        self.description = "Slurm, a GPU each" if self._has_gpus else "Slurm, which lists no GPU: a node each"

    def capacity(self, wanted: int | None) -> int:
        return wanted or 8

    def known_machine(self) -> str | None:
        return None

    def start(self, jobs: Sequence[Job], logs: Path) -> list[submitit.Job[Any]]:
        options: dict[str, Any] = {"no-requeue": True, "cpus-per-task": 2 if self._has_gpus else 1}
        if not any(key.startswith(("gres", "gpus")) for key in self._options):
            options |= {"gres": "gpu:1"} if self._has_gpus else {"exclusive": True}
        if self._has_gpus:
            jobs = [dataclasses.replace(job, environ={driver.REQUIRE: "1"}) for job in jobs]
        executor = submitit.SlurmExecutor(logs)
        executor.update_parameters(
            job_name=self._name,
            time=self._minutes,
            stderr_to_stdout=True,
            use_srun=False,
            wckey=None,
            additional_parameters=options | self._options,
        )
        try:
            with contextlib.redirect_stderr(io.StringIO()):  # It would print a refusal, and raise it too.
                return executor.submit_array(jobs)
        except submitit.core.utils.FailedJobError as error:
            cause = "\n".join(re.findall(r"^sbatch: .*", str(error), re.MULTILINE)) or str(error)
            raise Problem(f"Slurm refused the jobs.\n{cause}\nCheck --sbatch and --minutes.") from None

    def active(self) -> set[str]:
        """The ids of this checkout's jobs that have not ended, whoever submitted them."""
        listing = _ask(
            "squeue", "--me", "--noheader", "--array", "--states=all", "--name", self._name, "-o%i|%T|%N"
        )
        now = {number: (state, node) for number, state, node in (line.split("|") for line in listing.split())}
        self._seen |= now
        return {number for number, (state, _) in now.items() if state not in _ENDED}

    def ending(self, job_id: str) -> str:
        state, node = self._seen.get(job_id, ("", ""))
        return (state if state in _ENDED else "killed") + (f" on {node}" if node else "")

    def cancel(self) -> None:
        _ask("scancel", "--user", str(os.getuid()), "--name", self._name)
