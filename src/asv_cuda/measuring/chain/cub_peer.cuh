// cub::WarpReduce, called as its documentation shows. Only a group's first lane has the result.
#pragma once

#include "real_types.cuh"

#include <cub/warp/warp_reduce.cuh>
#include <cuda/functional>
#include <cuda/std/complex>

namespace types {

// As CCCL's own benchmark has them.
using C32 = cuda::std::complex<F16>;
using CB32 = cuda::std::complex<BF16>;
using C64 = cuda::std::complex<F32>;
using C128 = cuda::std::complex<F64>;

}  // namespace types

namespace peer {

using sum = cuda::std::plus<>;
using min = cuda::minimum<>;
using max = cuda::maximum<>;

// Under nvcc those two become fmin and fmax for float and double. NVRTC lacks the builtin that CCCL looks
// for, and gets a branch for each NaN test, which would flatter our kernels. So CUB is given nvcc's code,
// except where it knows a redux for floats, which it uses only with its own operators.
#if defined(__CUDA_ARCH_FAMILY_SPECIFIC__) && __CUDA_ARCH_FAMILY_SPECIFIC__ / 100 == 10
constexpr bool has_float_redux = true;
#else
constexpr bool has_float_redux = false;
#endif

template <class Op> struct AsUnderNvcc {
  template <class T> __device__ T operator()(T a, T b) const {
    return cuda::std::is_same_v<Op, min> ? ::fmin(a, b) : ::fmax(a, b);
  }
};

template <class Op, class T>
using BestOperator = cuda::std::conditional_t<
    !cuda::std::is_same_v<Op, sum> &&
        (cuda::std::is_same_v<T, double> || (cuda::std::is_same_v<T, float> && !has_float_redux)),
    AsUnderNvcc<Op>, Op>;

template <class Op, int Width, int Block, class T> __device__ __forceinline__ T reduce(T value) {
  using WarpReduce = cub::WarpReduce<T, Width>;
  __shared__ typename WarpReduce::TempStorage scratch[Block / Width];
  return WarpReduce(scratch[threadIdx.x / Width]).Reduce(value, BestOperator<Op, T>{});
}

}  // namespace peer
