"""A Triton kernel. This folder has no __init__.py, or asv would import it where there is no Triton."""

import triton
import triton.language as tl


@triton.jit
def softmax(x, y, width: tl.constexpr):  # Triton reads annotations as its own types.
    row = tl.program_id(0) * width + tl.arange(0, width)
    values = tl.load(x + row)
    powers = tl.exp(values - tl.max(values, axis=0))
    tl.store(y + row, powers / tl.sum(powers, axis=0))


@triton.jit
def nothing(x, y, width: tl.constexpr):
    pass
