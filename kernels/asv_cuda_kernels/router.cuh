// The routers of a mixture of experts, from a token's logits to its experts and their weights.
// Needs row_top_k.cuh beside it, and what that needs.
//
//     auto [weight, expert] = asv_cuda::softmax_router<8, 128, 8>(logits + 128 * token);
//     auto [weight, expert] = asv_cuda::sigmoid_router<8, 256, 8, 4, 8>(logits + 256 * token, bias);
//
// The last number is the width: a group of that many lanes takes a token. All 32 lanes must make the call together.
// Lane k of a group gets the k-th best expert, and the lanes from K on get the last. The K weights sum to 1.
// The logits are as row_top_k takes them, and so are the order and the ties.
#pragma once

#include "row_top_k.cuh"

namespace asv_cuda {

struct Route {
  float weight;
  int expert;
};

namespace detail {

__device__ __forceinline__ float minus_infinity() { return __uint_as_float(0xff800000); }

// These two flush denormals, which spares each a test and two multiplications.
__device__ __forceinline__ float quick_exp(float x) {
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(x) : "f"(x * 1.442695041f));
  return x;
}

__device__ __forceinline__ float quick_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

__device__ __forceinline__ float sigmoid(float x) { return quick_reciprocal(1 + quick_exp(-x)); }

// The sum of a group's first K lanes, for all its lanes. K shuffles at once take less time than a tree and a broadcast.
template <int K, int Width> __device__ __forceinline__ float sum_of_picks(float x) {
  if constexpr (K == Width) {
    return warp_reduce<Sum, Width>(x);
  } else {
    float sums[2] = {-0.0f, -0.0f};
#pragma unroll
    for (int k = 0; k < K; ++k) sums[k % 2] += __shfl_sync(all_lanes, x, k, Width);
    return sums[0] + sums[1];
  }
}

// The starts of a lane's chunks. Each lane begins with another, so that the lanes' loads fall in different banks.
template <int Share> struct RotatedChunks {
  u32 place;
  __device__ __forceinline__ u32 operator[](int chunk) const { return place * Share + (place + chunk) * chunk_size % Share; }
};

// The scores of a token's experts. They are computed again where a few are needed, in place of being kept.
template <int Share, class T> struct Scores {
  const T* logits;
  const float* bias;
  u32 kept_lanes = all_lanes;  // of the token's lanes, each of which has `Share` experts

  template <int N> __device__ __forceinline__ Array<float, N> from(u32 first) const {
    const Array<T, N> own = loaded<N, run_length<N, 16 / sizeof(T)>>(logits + first);
    Array<float, N> scores = loaded<N, run_length<N, 4>>(bias + first);
    const bool is_kept = kept_lanes == all_lanes || (kept_lanes >> first / Share & 1);
#pragma unroll
    for (int i = 0; i < N; ++i) {
      const float score = sigmoid(as_float(own.at[i])) + scores.at[i];
      scores.at[i] = is_kept ? score : minus_infinity();
    }
    return scores;
  }
};

// The two greatest so far. A NaN changes neither.
struct TwoBest {
  float best = minus_infinity(), next = minus_infinity();

  template <int N> __device__ __forceinline__ void take(const Array<float, N>& scores) {
#pragma unroll
    for (const float score : scores.at) next = fminf(fmaxf(next, score), best), best = fmaxf(best, score);
  }
};

// Whether this lane's group of experts is among the `Kept` best, given the best of its own scores.
template <int Groups, int Kept, int Width> __device__ __forceinline__ bool is_in_kept_group(TwoBest own) {
  constexpr int lanes = Width / Groups;
#pragma unroll
  for (int distance = 1; distance < lanes; distance *= 2) {
    const TwoBest other = from_lane_xor(own, distance);
    own = {fmaxf(own.best, other.best), fmaxf(fminf(own.best, other.best), fmaxf(own.next, other.next))};
  }
  const u32 key = key_of<Max>(own.best + own.next);
  int rank = 0;
#pragma unroll
  for (int group = 0; group < Groups; ++group)
    rank += __shfl_sync(all_lanes, key, group * lanes, Width) < key + (group < place_in_group<Width>() / lanes);
  return rank < Kept;
}

template <int K, int Groups, int Kept, int Width, int Share, class T>
__device__ __forceinline__ int best_expert(Scores<Share, T> scores) {
  const RotatedChunks<Share> starts{u32(place_in_group<Width>())};
  Array<float, is_long<Share> ? Share / chunk_size : Share> candidates;  // the chunks' maxima, or all the scores
  TwoBest two_best;
  if constexpr (is_long<Share>) {
#pragma unroll
    for (int i = 0; i < Share / chunk_size; ++i) {
      const auto chunk = scores.template from<chunk_size>(starts[i]);
      two_best.take(chunk);
      candidates.at[i] = greatest(chunk);
    }
  } else {
    two_best.take(candidates = scores.template from<Share>(Share * starts.place));
  }
  if constexpr (Kept < Groups) {
    const bool is_kept = is_in_kept_group<Groups, Kept, Width>(two_best);
    scores.kept_lanes = __ballot_sync(all_lanes, is_kept) >> (lane() - starts.place);
#pragma unroll
    for (float& candidate : candidates.at) candidate = is_kept ? candidate : minus_infinity();
  }
  const auto value_at = [=](u32 expert) { return scores.template from<1>(expert).at[0]; };
  if constexpr (is_long<Share>) {
    const auto chunk_at = [=](u32 start) { return scores.template from<chunk_size>(start); };
    return top_k_by_chunks<K, Width>(candidates.at, starts, chunk_at, value_at).index;
  } else {
    const auto key_at = [=](u32 expert) { return raw_key_of<Max>(value_at(expert)); };
    return top_k_by_keys<K, Width>(candidates.at, places_in_turn<Share, Width>(), key_at).index;
  }
}

}  // namespace detail

// A softmax over the experts, the K greatest, and their weights normalised again, as in Mixtral and Qwen3.
// The first softmax changes neither the order nor the result, so only the K are exponentiated.
template <int K, int Experts, int Width = 32, class T> __device__ __forceinline__ Route softmax_router(const T* logits) {
  using namespace detail;
  const Indexed<T> pick = row_top_k<K, Experts, Width>(logits);
  const float logit = as_float(pick.value), power = quick_exp(logit - __shfl_sync(all_lanes, logit, 0, Width));
  return {power * quick_reciprocal(sum_of_picks<K, Width>(power)), pick.index};
}

// As in DeepSeek-V3. An expert's score is the sigmoid of its logit, plus its bias. The experts are in `Groups` runs
// of neighbours, which rank by the sum of their two best scores. Outside the `Kept` best, every score counts as
// minus infinity. The weights are the sigmoids of the K best, without the bias, over their sum plus 1e-20.
// `bias` is aligned to 16 bytes.
template <int K, int Experts, int Groups, int Kept, int Width = 32, class T>
__device__ __forceinline__ Route sigmoid_router(const T* logits, const float* bias) {
  using namespace detail;
  constexpr bool has_groups = Groups >= 1 && Width % Groups == 0 && Experts >= 2 * Groups;
  constexpr bool keeps_enough = Kept >= 1 && Kept <= Groups && Kept * Experts >= K * Groups;
  static_assert(has_groups, "the number of groups must divide the width, and a group needs two experts");
  static_assert(keeps_enough, "from 1 to all of the groups must be kept, and they must hold K experts");
  if constexpr (!accepts_row<K, Experts, Width, T>() || !has_groups || !keeps_enough) {
    return {};
  } else {
    const int expert = best_expert<K, Groups, Kept, Width>(Scores<Experts / Width, T>{logits, bias});
    const float weight = sigmoid(as_float(logits[expert]));
    return {weight * quick_reciprocal(sum_of_picks<K, Width>(weight) + 1e-20f), expert};
  }
}

}  // namespace asv_cuda
