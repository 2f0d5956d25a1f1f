// The whole kernels that choose the eight best of each row: a plain top 8, and the routers of a mixture of experts.
// A `Way` needs only a top_k of values in registers. An edit here needs a new version of the series.
#pragma once

#include "kernels.cuh"

namespace whole {

constexpr int picks = 8, groups = 8, kept_groups = 4;

// A row that its group of lanes has begun to load. `thread` numbers this lane among those of all the rows.
template <class Way, int Columns, int Lanes, class T> struct Row {
  static constexpr int share = Columns / Lanes;
  const T* rows;
  unsigned thread;
  Run<share, T> own;

  Row() = default;
  __device__ Row(const T* rows, unsigned thread) : rows(rows), thread(thread), own(load<share>(rows, thread)) {}

  __device__ Picked<T> top_8(const float*) { return Way::template top_k<picks, Lanes>(own.at); }

  // The softmax of the eight is the softmax of all, normalised again.
  __device__ Pick softmax_router(const float*) {
    const Picked<T> pick = top_8(nullptr);
    const float logit = pick.value, power = quick_exp(logit - __shfl_sync(~0u, logit, 0, Lanes));
    return {share_of_sum(power, 0), pick.index};
  }

  // The groups that are kept go through shared memory, so that the top 8 is of half the experts.
  __device__ Pick sigmoid_router(const float* bias) {
    constexpr int lanes = Lanes / groups;
    __shared__ Run<share> gathered[block / Lanes][kept_groups * lanes];
    __shared__ int places[block / Lanes][kept_groups * lanes];
    const int place = threadIdx.x % Lanes, row = threadIdx.x / Lanes;
    Run<share> scores = load<share>(bias, place);
    float best = -1e30f, next = -1e30f;
#pragma unroll
    for (int i = 0; i < share; ++i) {
      scores.at[i] += sigmoid(own.at[i]);
      next = fmaxf(next, fminf(best, scores.at[i]));
      best = fmaxf(best, scores.at[i]);
    }
#pragma unroll
    for (int distance = 1; distance < lanes; distance *= 2) {
      const float other = __shfl_xor_sync(~0u, best, distance);
      next = fmaxf(fminf(best, other), fmaxf(next, __shfl_xor_sync(~0u, next, distance)));
      best = fmaxf(best, other);
    }
    int ahead = 0;
#pragma unroll
    for (int group = 0; group < groups; ++group) {
      const float theirs = __shfl_sync(~0u, best + next, group * lanes, Lanes);
      ahead += theirs > best + next || (theirs == best + next && group < place / lanes);
    }
    const unsigned kept = __ballot_sync(~0u, ahead < kept_groups) >> (threadIdx.x % 32 - place);
    if (ahead < kept_groups) {
      const int slot = __popc(kept & ((1u << place) - 1));
      gathered[row][slot] = scores;
      places[row][slot] = place;
    }
    __syncwarp();
    auto candidates = load<share * kept_groups / groups>(gathered[row][0].at, place);
    const unsigned index = Way::template top_k<picks, Lanes>(candidates.at).index;
    const int expert = places[row][place < picks ? index / share : 0] * share + index % share;
    __syncwarp();
    return {share_of_sum(sigmoid(rows[(thread - place) * share + expert]), 1e-20f), expert};
  }

  // As under -use_fast_math.
  static __device__ float quick_exp(float x) {
    asm("{mul.ftz.f32 %0, %0, 0f3fb8aa3b; ex2.approx.ftz.f32 %0, %0;}" : "+f"(x));
    return x;
  }
  static __device__ float one_over(float x) {
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
  }
  static __device__ float sigmoid(float x) { return one_over(1 + quick_exp(-x)); }

  static __device__ float share_of_sum(float x, float epsilon) {
    float sum = x;
#pragma unroll
    for (int distance = 1; distance < picks; distance *= 2) sum += __shfl_xor_sync(~0u, sum, distance);
    return x * one_over(epsilon ? sum + epsilon : sum);
  }
};

// Each group of lanes loads `Rows` rows, and then writes what `choose` picks from each.
template <class Way, int Columns, int Lanes, int Rows, int Threads, class T, class Value, class Choose>
__device__ __forceinline__ void select(Arrays<T, Value> arrays, Choose choose) {
  Row<Way, Columns, Lanes, T> rows[Rows];
#pragma unroll
  for (int turn = 0; turn < Rows; ++turn) rows[turn] = {arrays.rows, thread_at<Rows, Threads>(turn)};
#pragma unroll
  for (int turn = 0; turn < Rows; ++turn) {
    const Picked<Value> pick = choose(rows[turn]);
    const unsigned place = threadIdx.x % Lanes, at = thread_at<Rows, Threads>(turn) / Lanes * picks + place;
    if (place < picks) {
      arrays.values[at] = pick.value;
      arrays.indices[at] = pick.index;
    }
  }
}

#define SELECTING_KERNEL(name, Value)                                                            \
  template <class Way, int Columns, int Lanes, int Rows, int Threads, class T>                   \
  __device__ __forceinline__ void name(Arrays<T, Value> arrays) {                                \
    const auto choose = [=](Row<Way, Columns, Lanes, T>& row) { return row.name(arrays.bias); }; \
    select<Way, Columns, Lanes, Rows, Threads>(arrays, choose);                                  \
  }
SELECTING_KERNEL(top_8, T)
SELECTING_KERNEL(softmax_router, float)
SELECTING_KERNEL(sigmoid_router, float)
#undef SELECTING_KERNEL

}  // namespace whole
