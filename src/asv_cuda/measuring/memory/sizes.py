"""The working set that stands for each level of memory, from a GPU's published properties.

The sizes are tested for cards from Turing to Blackwell, and have run only on Hopper. Only the small Turing
cards' properties were checked against published specifications.
"""

LINE = 128
SMS = 8
COLD_STEPS = {"DRAM": (512, 2048), "host": (256, 2048)}
"""The lead and the timed steps of each SM's walk through a level that is measured after a flush."""


def cold_lines(level: str) -> int:
    """How many lines the SMs visit in all, each of them once."""
    return SMS * sum(COLD_STEPS[level])


def working_set(level: str, shared: int, l2: int) -> int:
    """Bytes well inside the level and well beyond the one before, given an SM's shared memory and L2."""
    if level in COLD_STEPS:
        return max({"DRAM": 5 * l2, "host": l2}[level], LINE * cold_lines(level))
    near = shared // 8 // 4096 * 4096  # L1 and shared memory are one array.
    return {"shared": near, "L1": near, "L2": max(l2 // 8, 4 * shared)}[level]
