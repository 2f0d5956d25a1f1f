"""Why a program takes longer to start."""

import re

from ..model import Reason, Topic
from .host_time import Rise, rises
from .observation import Observations, Tick

_ACTIVITIES = {
    "autotuning": r"autotuner\.py|triton_heuristics\.py.*(bench|autotune)",
    "compiling with torch.compile": r"/torch/_(dynamo|inductor)/(convert_frame|compile_fx)\.py",
    "compiling with Triton": r"/triton/(compiler/compiler|runtime/build)\.py",
    "compiling with XLA": r"/jax/_src/compiler\.py",
    "compiling an extension": r"/torch/utils/cpp_extension\.py:_run_ninja_build",
    "compiling with NVRTC": r"/libnvrtc",
    "loading a module, whose PTX the driver compiles": r"/libnvidia-ptxjitcompiler|/libnvJitLink",
    "importing modules": r"<frozen importlib",
    "the CUDA driver": r"/libcuda\.so",
}
"""By a file or function anywhere in the stack. The first match counts."""


def reasons(observations: Observations, change: float) -> list[Reason]:
    if not observations:
        return []
    old, new = (side.startup_ticks() for side in observations)
    return [Reason(Topic.STARTUP, _text(rise), rise.seconds) for rise in rises(old, new, change, _activity)]


def _activity(tick: Tick) -> str | tuple[str, str] | None:
    """What the host is doing, or else in which of the user's functions."""
    stack = tick.sample.stack
    frames = " ".join(
        [
            *{address.library for address in stack.native},
            *(f"{path}:{name}" for path, _, name in stack.python),
        ]
    )
    known = next((name for name, sign in _ACTIVITIES.items() if re.search(sign, frames)), None)
    return known or ((tick.sites[0].file, tick.sites[0].function) if tick.sites else None)


def _text(rise: Rise) -> str:
    what = rise.key if isinstance(rise.key, str) else "the host's own work"
    return f"{what}, from {rise.site}" if rise.site else what
