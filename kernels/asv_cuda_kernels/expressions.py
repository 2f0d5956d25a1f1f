"""Array expressions as a simulation writes them. Each leaves its result in `a`."""

import cupy


def two_leaves(a: cupy.ndarray, b: cupy.ndarray) -> None:
    cupy.add(a, b, out=a)


def four_leaves(a: cupy.ndarray, b: cupy.ndarray) -> None:
    cupy.add(a + b + a, b, out=a)


def eight_leaves(a: cupy.ndarray, b: cupy.ndarray) -> None:
    cupy.add((a + b) + (a + b), (a + b) + (a + b), out=a)


_EAGER = {2: two_leaves, 4: four_leaves, 8: eight_leaves}

EXPRESSIONS = {
    **{(leaves, "eager"): function for leaves, function in _EAGER.items()},
    **{(leaves, "fused"): cupy.fuse(function) for leaves, function in _EAGER.items()},
}
"""Each function, by its number of leaves and its mode."""
