#pragma once

#include "../timers.cuh"

// Latency differs from SM to SM, and CUDA does not let a launch choose one. So the grid covers them all,
// and the first block to land on the wanted SM does the work. `claim` starts at zero.
__device__ inline bool is_chosen_block(timing::u32 sm, timing::u32* claim) {
  return __syncthreads_or(threadIdx.x == 0 && timing::sm_id() == sm && atomicExch(claim, 1) == 0);
}
