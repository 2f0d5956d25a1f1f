// cooperative_groups::reduce. Every lane has the result.
#pragma once

#include "real_types.cuh"

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda/std/complex>

namespace types {

// It cannot shuffle a complex of 16-bit floats, but knows __half2, whose sum is the same.
using C32 = __half2;
using C64 = cuda::std::complex<F32>;
using C128 = cuda::std::complex<F64>;

}  // namespace types

namespace peer {

namespace cg = cooperative_groups;

// Its own operators, since only those reach the redux instruction.
struct sum { template <class T> using op = cg::plus<T>; };
struct min { template <class T> using op = cg::less<T>; };
struct max { template <class T> using op = cg::greater<T>; };

template <class Op, int Width, int Block, class T> __device__ __forceinline__ T reduce(T value) {
  return cg::reduce(cg::tiled_partition<Width>(cg::this_thread_block()), value, typename Op::template op<T>{});
}

}  // namespace peer
