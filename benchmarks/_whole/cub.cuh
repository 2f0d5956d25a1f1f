// The ways to write the cross-lane steps with CUB. The suite times the fastest for each kernel, and
// checks/whole_kernels.py times them all. Unlike ours, none has to order NaN or the two zeros.
#pragma once

#include <cub/block/block_reduce.cuh>
#include <cub/thread/thread_sort.cuh>
#include <cub/warp/warp_merge_sort.cuh>

#include "cub_peer.cuh"
#include "selecting.cuh"

namespace whole {

using Maximum = peer::BestOperator<peer::max, float>;

// CUB leaves a result in the first lane.
template <int Lanes, class T> __device__ __forceinline__ T from_lane(T x, int lane = 0) {
  return __shfl_sync(~0u, x, lane, Lanes);
}

struct CubWarp {
  template <int Lanes> static __device__ float max(float x) {
    return from_lane<Lanes>(peer::reduce<peer::max, Lanes, block>(x));
  }
  template <int Lanes> static __device__ float sum(float x) {
    return from_lane<Lanes>(peer::reduce<peer::sum, Lanes, block>(x));
  }
};

// ---- argmax --------------------------------------------------------------------------------------

// As CUB's documentation has it: one reduction of pairs, with cub::ArgMax.
struct CubPairs {
  template <int Lanes> static __device__ Pick argmax(float x, int index = threadIdx.x % Lanes) {
    using Pair = cub::KeyValuePair<int, float>;
    const Pair best = peer::reduce<cub::ArgMax, Lanes, block>(Pair{index, x});
    return {from_lane<Lanes>(best.value), from_lane<Lanes>(best.key)};
  }
};

// The maximum alone, and then a vote on who has it, or the least of their indices.
struct CubVote {
  template <int Lanes> static __device__ Pick argmax(float x) {
    const float best = CubWarp::max<Lanes>(x);
    const unsigned votes = __ballot_sync(~0u, x == best) >> threadIdx.x % 32 / Lanes * Lanes;
    return {best, __popc(~votes & (votes - 1))};
  }
  template <int Lanes> static __device__ Pick argmax(float x, int index) {
    const float best = CubWarp::max<Lanes>(x);
    return {best, from_lane<Lanes>(peer::reduce<peer::min, Lanes, block>(x == best ? index : 0x7fffffff))};
  }
};

// ---- top k ---------------------------------------------------------------------------------------

struct Greater {
  template <class T> __device__ bool operator()(T a, T b) const { return a > b; }
};

template <int Lanes, int N> __device__ __forceinline__ void number(int (&columns)[N]) {
#pragma unroll
  for (int i = 0; i < N; ++i) columns[i] = threadIdx.x % Lanes * N + i;
}

// In each round every lane looks for its best, and the winner's is struck out.
template <class Argmax> struct CubScan {
  template <int K, int Lanes, int N> static __device__ Pick top_k(float (&x)[N]) {
    const int place = threadIdx.x % Lanes;
    Pick mine{};
#pragma unroll
    for (int k = 0; k < K; ++k) {
      Pick best = {x[0], 0};
#pragma unroll
      for (int i = 1; i < N; ++i)
        if (x[i] > best.value) best = {x[i], i};
      if constexpr (cuda::std::is_same_v<Argmax, CubVote>) {
        const Pick lane = CubVote::argmax<Lanes>(best.value);
        best = {lane.value, from_lane<Lanes>(place * N + best.index, lane.index)};
      } else {
        best = Argmax::template argmax<Lanes>(best.value, place * N + best.index);
      }
      if (place == k) mine = best;
#pragma unroll
      for (int i = 0; i < N; ++i)
        if (best.index == place * N + i) x[i] = -cuda::std::numeric_limits<float>::infinity();
    }
    return mine;
  }
};

// Every lane sorts its own first, so that a round has only the heads to compare.
struct CubSorted {
  template <int K, int Lanes, int N> static __device__ Pick top_k(float (&x)[N]) {
    const int place = threadIdx.x % Lanes;
    int columns[N];
    number<Lanes>(columns);
    cub::StableOddEvenSort(x, columns, Greater{});
    Pick mine{};
#pragma unroll
    for (int k = 0; k < K; ++k) {
      const Pick lane = CubVote::argmax<Lanes>(x[0]);
      const int column = from_lane<Lanes>(columns[0], lane.index);
      if (place == k) mine = {lane.value, column};
      if (place == lane.index) {
#pragma unroll
        for (int i = 1; i < N; ++i) x[i - 1] = x[i], columns[i - 1] = columns[i];
        x[N - 1] = -cuda::std::numeric_limits<float>::infinity();
      }
    }
    return mine;
  }
};

// A BF16 and its column share a word, so that a round is one maximum of integers.
struct CubPacked {
  template <int K, int Lanes, int N> static __device__ Picked<BF16> top_k(BF16 (&x)[N]) {
    const int place = threadIdx.x % Lanes;
    const auto ordered = [](int bits) { return bits ^ (bits >> 31 & 0x7fff0000); };
    int keys[N], mine = 0;
    cub::NullType none[N];
#pragma unroll
    for (int i = 0; i < N; ++i) keys[i] = ordered(__bfloat16_as_ushort(x[i]) << 16 | (0xffff - place * N - i));
    cub::StableOddEvenSort(keys, none, Greater{});
#pragma unroll
    for (int k = 0; k < K; ++k) {
      int best = peer::reduce<peer::max, Lanes, block>(keys[0]);
#if __CUDA_ARCH__ >= 800
      if constexpr (Lanes < 32)  // A whole warp's is a redux, which every lane gets.
#endif
        best = from_lane<Lanes>(best);
      if (place == k) mine = best;
      if (keys[0] == best) {
#pragma unroll
        for (int i = 1; i < N; ++i) keys[i - 1] = keys[i];
        keys[N - 1] = cuda::std::numeric_limits<int>::min();
      }
    }
    return {__ushort_as_bfloat16(ordered(mine) >> 16), 0xffff - (mine & 0xffff)};
  }
};

struct CubMergeSort {
  template <int K, int Lanes, int N> static __device__ Pick top_k(float (&x)[N]) {
    using Sort = cub::WarpMergeSort<float, N, Lanes, int>;
    __shared__ typename Sort::TempStorage scratch[block / Lanes];
    const int place = threadIdx.x % Lanes;
    int columns[N];
    number<Lanes>(columns);
    Sort(scratch[threadIdx.x / Lanes]).StableSort(x, columns, Greater{});
    Pick mine{};
#pragma unroll
    for (int i = 0; i < N && i < K; ++i) {
      const Pick pick = {from_lane<Lanes>(x[i], place / N), from_lane<Lanes>(columns[i], place / N)};
      if (place % N == i) mine = pick;
    }
    return mine;
  }
};

// For a way that takes only floats.
template <class Way> struct AsFloats {
  template <int K, int Lanes, class T, int N> static __device__ Picked<T> top_k(T (&x)[N]) {
    float floats[N];
#pragma unroll
    for (int i = 0; i < N; ++i) floats[i] = x[i];
    const Pick pick = Way::template top_k<K, Lanes>(floats);
    return {T(pick.value), pick.index};
  }
};

// ---- block maximum -------------------------------------------------------------------------------

template <cub::BlockReduceAlgorithm Algorithm> struct CubBlock {
  static __device__ float block_max_in_first(float x) {
    using Reduce = cub::BlockReduce<float, block, Algorithm>;
    __shared__ typename Reduce::TempStorage scratch;
    return Reduce(scratch).Reduce(x, Maximum{});
  }
  static __device__ float block_max(float x, int) {
    __shared__ float result;
    x = block_max_in_first(x);
    if (threadIdx.x == 0) result = x;
    __syncthreads();
    return result;
  }
};

using CubWarpReductions = CubBlock<cub::BLOCK_REDUCE_WARP_REDUCTIONS>;
using CubRaking = CubBlock<cub::BLOCK_REDUCE_RAKING>;
using CubCommutative = CubBlock<cub::BLOCK_REDUCE_RAKING_COMMUTATIVE_ONLY>;

// WarpReduce, and one barrier: the steps use two buffers in turn.
struct CubOneBarrier {
  static __device__ float block_max(float x, int step) {
    __shared__ Run<block / 32> buffers[2];
    x = peer::reduce<peer::max, 32, block>(x);
    if (threadIdx.x % 32 == 0) buffers[step % 2].at[threadIdx.x / 32] = x;
    __syncthreads();
    const Run<block / 32> all = buffers[step % 2];
    return cub::ThreadReduce(all.at, Maximum{});
  }
};

}  // namespace whole
