"""The instrument: how asv-cuda measures. docs/architecture.md lists what is public."""

from .benchmark import GpuBenchmark, series
from .errors import Skip

__all__ = ["GpuBenchmark", "Skip", "series"]
