// An example of a device function: the inclusive prefix sum across a warp.
#pragma once

template <class T> __device__ __forceinline__ T warp_scan(T x) {
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const T earlier = __shfl_up_sync(0xffffffff, x, distance);
    if (lane >= distance) x += earlier;
  }
  return x;
}
