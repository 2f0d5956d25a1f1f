// The fixed entry point of kernels/, as a functor for the timing kernel.
#pragma once

#include "real_types.cuh"
#include "warp_reduce.cuh"

namespace types {

using C32 = __half2;
using CB32 = __nv_bfloat162;
using C64 = float2;
using C128 = double2;

}  // namespace types

namespace tuned {

using sum = asv_cuda::Sum;
using min = asv_cuda::Min;
using max = asv_cuda::Max;

template <class Op, class T, int Width, int Block> struct Reduce {
  using value_type = T;
  __device__ T operator()(T value) const { return asv_cuda::warp_reduce<Op, Width>(value); }
};

}  // namespace tuned
