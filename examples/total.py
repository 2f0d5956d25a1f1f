"""The kernel in total.cu from CuPy, launched through BoundKernel."""

from pathlib import Path

import cupy
import numpy as np

from asv_cuda_kernels import INCLUDE_DIR
from asv_cuda_kernels.launcher import BoundKernel

# The header goes in as text, since CuPy's cache would not notice an edit to an included file.
header = (INCLUDE_DIR / "warp_reduce.cuh").read_text()
source = Path(__file__).with_suffix(".cu").read_text().replace('#include "warp_reduce.cuh"', header)
kernel = cupy.RawKernel(source, "total", options=("-std=c++17",))

values, out = cupy.arange(1, 1001, dtype=np.float32), cupy.zeros(1, np.float32)
launch = BoundKernel(kernel, (4,), (256,), (values, np.int32(1000), out))
launch()
print(f"{out.item():g}")

launch.set_arg(1, np.int32(10))  # Add the first ten again.
launch()
print(f"{out.item():g}")
