// The top k of TensorRT-LLM's routers, as the flashinfer-python wheel ships it. It always gives a row a whole warp.
#pragma once

#include <flashinfer/trtllm/fused_moe/RoutingKernelTopK.cuh>

#include "selecting.cuh"

namespace whole {

namespace topk = moe::dev::routing::topk;

// With `Prefilter`, it first tries the variant that keeps only the values above a bound.
template <bool Prefilter> struct FlashInferWith {
  template <int K, int Lanes, class T, int N> static __device__ Picked<T> top_k(T (&x)[N]) {
    static_assert(Lanes == 32);
    const auto warp = cooperative_groups::tiled_partition<32>(cooperative_groups::this_thread_block());
    const int lane = threadIdx.x % 32;
    const T least = -INFINITY;
    int columns[N];
#pragma unroll
    for (int i = 0; i < N; ++i) columns[i] = lane * N + i;
    Picked<T> pick;
    if constexpr (Prefilter) {
      __shared__ typename topk::TopKRedType<T>::TypeCmp scratch[block / 32][topk::PrefilterTopKMaxCandidates];
      if (topk::reduceTopKPrefilteredForLane(warp, pick.value, pick.index, x, columns, least, K, scratch[threadIdx.x / 32]))
        return pick;
    }
    topk::reduceTopKForLane<K>(warp, pick.value, pick.index, x, columns, least, lane);
    return pick;
  }
};

using FlashInfer = FlashInferWith<false>;
using FlashInferPrefilter = FlashInferWith<true>;

}  // namespace whole
