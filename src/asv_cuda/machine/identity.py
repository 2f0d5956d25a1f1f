"""The name under which a machine's results are filed: its GPU model, CPU model and driver branch."""

import os
import platform
import re
from pathlib import Path

from .gpus import Gpu

NO_GPU = "no-gpu"
_FILLER = re.compile(r"\((r|tm)\)|@.*|\b(nvidia|cpu|processor|\d+-core)\b")


def fields(gpu: Gpu | None, cpu: str) -> dict[str, str]:
    """asv's machine record. Each field splits the graphs, so it holds nothing else."""
    if gpu is None:
        return {"machine": NO_GPU}
    branch = gpu.driver.split(".")[0]
    return {
        "machine": f"{_slug(gpu.name)}_{_slug(cpu)}_r{branch}",
        "gpu": gpu.name,
        "cpu": cpu,
        "driver": branch,
    }


def node() -> str:
    """Which machine of that kind this is."""
    return os.environ.get("SLURMD_NODENAME") or os.environ.get("ASV_CUDA_NODE") or platform.node()


def cpu_model(cpuinfo: Path = Path("/proc/cpuinfo")) -> str:
    lines = (line.partition(":") for line in cpuinfo.read_text().splitlines())
    info = {key.strip(): value.strip() for key, _, value in lines}
    name = info.get("model name", platform.machine())
    if re.search(r"\d{3}", name):
        return name
    # Hypervisors and Arm kernels give many models one name. Their numbers tell them apart.
    numbers = [info[key] for key in ("cpu family", "model", "CPU implementer", "CPU part") if key in info]
    return f"{name} {'/'.join(numbers)}"


def _slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", _FILLER.sub(" ", text.lower())))
