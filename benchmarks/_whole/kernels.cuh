// The whole kernels. Each is written once, and takes its cross-lane steps from a `Way`: ours, or one of CUB's.
// An edit here needs a new version of the series.
#pragma once

#include <cuda_bf16.h>

namespace whole {

constexpr int block = 256, steps = 256;  // A kernel that selects may have a smaller block.

using BF16 = __nv_bfloat16;

template <class T> struct Picked {
  T value;
  int index;
};
using Pick = Picked<float>;

template <class T = float, class Value = T> struct Arrays {
  const T* __restrict__ rows;
  Value* __restrict__ values;
  int* __restrict__ indices;
  const float* __restrict__ bias;
};

// N neighbouring values, in the widest accesses that fit.
template <int N, class T = float> struct alignas(N * sizeof(T) < 16 ? N * sizeof(T) : 16) Run {
  T at[N];
};

template <int N, class T> __device__ __forceinline__ Run<N, T> load(const T* rows, unsigned run) {
  return reinterpret_cast<const Run<N, T>*>(rows)[run];
}

// A group of lanes takes `Rows` rows, one after another. This numbers the lanes of them all.
template <int Rows, int Threads = block> __device__ __forceinline__ unsigned thread_at(int turn) {
  return (blockIdx.x * Rows + turn) * Threads + threadIdx.x;
}

// A greedy choice, as a scheduler makes: a warp picks the best of its 32 scores, which is then halved.
template <class Way> __device__ __forceinline__ void argmax(Arrays<> arrays) {
  const unsigned thread = thread_at<1>(0), lane = threadIdx.x % 32;
  float score = arrays.rows[thread];
  unsigned picks = 0;
#pragma unroll 8
  for (int step = 0; step < steps; ++step) {
    const unsigned pick = Way::template argmax<32>(score).index;
    if (pick == lane) score *= 0.5f;
    picks = 33 * picks + pick;  // So that every pick is checked.
  }
  if (lane == 0) arrays.indices[thread / 32] = picks;
}

// The same with a block's 256 scores, by their maximum alone.
template <class Way> __device__ __forceinline__ void block_max(Arrays<> arrays) {
  float score = arrays.rows[thread_at<1>(0)], total = 0;
#pragma unroll 8
  for (int step = 0; step < steps; ++step) {
    const float top = Way::block_max(score, step);
    if (score == top) score *= 0.5f;
    total += top;
  }
  if (threadIdx.x == block - 1) arrays.values[blockIdx.x] = total;
}

template <class Way, int Columns, int Lanes> __device__ __forceinline__ void softmax(Arrays<> arrays) {
  constexpr int runs = Columns / Lanes / 4;
  const unsigned first = thread_at<1>(0) / Lanes * (Columns / 4) + threadIdx.x % Lanes;
  Run<4> x[runs];
#pragma unroll
  for (int run = 0; run < runs; ++run) x[run] = load<4>(arrays.rows, first + run * Lanes);
  float top = x[0].at[0], total = 0;
#pragma unroll
  for (int i = 1; i < 4 * runs; ++i) top = fmaxf(top, x[i / 4].at[i % 4]);
  top = Way::template max<Lanes>(top);
#pragma unroll
  for (int i = 0; i < 4 * runs; ++i) total += x[i / 4].at[i % 4] = __expf(x[i / 4].at[i % 4] - top);
  const float scale = __frcp_rn(Way::template sum<Lanes>(total));
#pragma unroll
  for (int i = 0; i < 4 * runs; ++i) x[i / 4].at[i % 4] *= scale;
#pragma unroll
  for (int run = 0; run < runs; ++run) reinterpret_cast<Run<4>*>(arrays.values)[first + run * Lanes] = x[run];
}

// These two read each long row once, so a full GPU waits for its memory.
template <class Way, int Columns> __device__ __forceinline__ void row_argmax(Arrays<> arrays) {
  const unsigned row = thread_at<1>(0) / 32, lane = threadIdx.x % 32;
  Pick best;
#pragma unroll
  for (int run = 0; run < Columns / 4; run += 32) {
    const Run<4> x = load<4>(arrays.rows, row * (Columns / 4) + run + lane);
#pragma unroll
    for (int i = 0; i < 4; ++i)
      if (run + i == 0 || x.at[i] > best.value) best = {x.at[i], int(4 * (run + lane) + i)};
  }
  best = Way::template argmax<32>(best.value, best.index);
  if (lane == 0) {
    arrays.values[row] = best.value;
    arrays.indices[row] = best.index;
  }
}

template <class Way, int Columns> __device__ __forceinline__ void row_max(Arrays<> arrays) {
  float top;
#pragma unroll
  for (int run = 0; run < Columns / 4; run += block) {
    const Run<4> x = load<4>(arrays.rows, blockIdx.x * (Columns / 4) + run + threadIdx.x);
#pragma unroll
    for (int i = 0; i < 4; ++i) top = run + i == 0 ? x.at[i] : fmaxf(top, x.at[i]);
  }
  top = Way::block_max_in_first(top);
  if (threadIdx.x == 0) arrays.values[blockIdx.x] = top;
}

}  // namespace whole

#define WHOLE_KERNEL(name, threads, resident, T, Value, ...)                                           \
  extern "C" __global__ __launch_bounds__(threads, resident * whole::block / threads) void name(       \
      const T* __restrict__ rows, Value* __restrict__ values, int* __restrict__ indices,               \
      const float* __restrict__ bias) {                                                                \
    using namespace whole;                                                                             \
    __VA_ARGS__({rows, values, indices, bias});                                                        \
  }
