// The cross-lane steps, from the headers under test.
#pragma once

#include "block_reduce.cuh"
#include "selecting.cuh"
#include "warp_top_k.cuh"

namespace whole {

struct Tuned {
  template <int Lanes> static __device__ float max(float x) { return asv_cuda::warp_reduce<asv_cuda::Max, Lanes>(x); }
  template <int Lanes> static __device__ float sum(float x) { return asv_cuda::warp_reduce<asv_cuda::Sum, Lanes>(x); }

  template <int Lanes, class... Index> static __device__ Pick argmax(float x, Index... own) {
    const auto [value, index] = asv_cuda::warp_argmax<Lanes>(x, own...);
    return {value, index};
  }

  template <int K, int Lanes, class T, int N> static __device__ Picked<T> top_k(T (&x)[N]) {
    const auto [value, index] = asv_cuda::warp_top_k<K, Lanes>(x);
    return {value, index};
  }

  static __device__ float block_max(float x, int) { return block_max_in_first(x); }
  static __device__ float block_max_in_first(float x) { return asv_cuda::block_reduce<asv_cuda::Max, block>(x); }
};

}  // namespace whole
