// The K greatest values of a row in memory. Needs warp_top_k.cuh beside it, and what that needs.
//
//     auto [score, expert] = asv_cuda::row_top_k<8, 256, 8>(scores + 256 * token);   // eight lanes to a row
//
// All 32 lanes must make the call together, and the lanes of a group must give the same row.
// The row is of float, __half or __nv_bfloat16, in global or shared memory. It is one of an array of such rows that
// is aligned to 16 bytes.
// The result is that of warp_top_k. A long row takes far less work than it does there.
#pragma once

#include "warp_top_k.cuh"

namespace asv_cuda {

namespace detail {

template <class T, int N> struct alignas(N * sizeof(T)) Aligned {
  T at[N];
};

// The longest run of neighbours that divides a lane's share of a row, and has at most `Most`.
template <int Share, int Most> constexpr int run_length = (Share & -Share) < Most ? Share & -Share : Most;

// N values, in runs that take one load each and start `Stride` apart.
template <int N, int Run = N, int Stride = Run, class T> __device__ __forceinline__ Array<T, N> loaded(const T* first) {
  Array<T, N> values;
#pragma unroll
  for (int slot = 0; slot < N; slot += Run) {
    const Aligned<T, Run> run = *reinterpret_cast<const Aligned<T, Run>*>(first + slot / Run * Stride);
#pragma unroll
    for (int i = 0; i < Run; ++i) values.at[slot + i] = run.at[i];
  }
  return values;
}

// ---- A long row: chunks first ----------------------------------------------------------------------

constexpr int chunk_size = 4;  // Quicker than 8, also for 16-bit values.

template <int Share> constexpr bool is_long = Share >= 16 && Share % chunk_size == 0;

template <class T> __device__ __forceinline__ T greatest(Array<T, chunk_size> chunk) {
  if constexpr (goes_in_pairs<T>) {
    const auto pairs = bits_as<Array<u32, 2>>(chunk);
    unsigned short best;
#define ASV_CUDA_GREATEST(type)                                                                              \
  asm("{.reg .b32 two; .reg .b16 a, b; max." type "x2 two, %1, %2; mov.b32 {a, b}, two; max." type " %0, a, b;}" \
      : "=h"(best) : "r"(pairs.at[0]), "r"(pairs.at[1]))
    if constexpr (same<T, __half>) ASV_CUDA_GREATEST("f16");
    else ASV_CUDA_GREATEST("bf16");
#undef ASV_CUDA_GREATEST
    return bits_as<T>(best);
  } else {
    float best = as_float(chunk.at[0]);
#pragma unroll
    for (int i = 1; i < chunk_size; ++i) best = combine(Max{}, best, as_float(chunk.at[i]));
    return rounded_to<T>(best);
  }
}

// The K best values are all in the K chunks that have the best maxima. So the lanes choose among the maxima, get one
// of those chunks each from `chunk_at(start)`, and choose among its values. Only floats need `value_at(index)`.
template <int K, int Width, class T, int Chunks, class Where, class ChunkAt, class ValueAt>
__device__ __forceinline__ Indexed<T> top_k_by_chunks(const T (&maxima)[Chunks], Where starts, ChunkAt chunk_at,
                                                      ValueAt value_at) {
  using InChunk = Places<chunk_size, chunk_size>;
  const auto least_in_chunks = [](Array<u32, chunk_size> keys) {
#pragma unroll
    for (u32& key : keys.at) key = K == Width || place_in_group<Width>() < K ? key : no_key;  // Those repeat a chunk.
    return least_keys<K, Width>(keys);
  };
  if constexpr (same<T, float>) {
    const Array<u32, Chunks> of_maxima = raw_keys(maxima);
    Array<u32, chunk_size> of_chunk;
    constexpr int columns = Width * Chunks * chunk_size;
    const auto least = [&](Buckets<columns> buckets) {
      const u32 start = least_keys<K, Width>(indexed_keys(of_maxima, buckets, starts)) & buckets.index_bits;
      of_chunk = raw_keys(chunk_at(start).at);
      return least_in_chunks(indexed_keys(of_chunk, buckets, InChunk{start}));
    };
    const auto key_at = [&](u32 index) { return raw_key_of<Max>(value_at(index)); };
    return exact_pick<K, Width, columns>(least, key_at, of_maxima, of_chunk);
  } else {
    const u32 start = least_keys<K, Width>(indexed_keys(maxima, starts)) & 0xffff;
    return pick_of<T>(least_in_chunks(indexed_keys(chunk_at(start).at, InChunk{start})));
  }
}

template <int K, int Columns, int Width, class T> __device__ constexpr bool accepts_row() {
  constexpr bool has_type = one_of<T, float, __half, __nv_bfloat16>, has_k = K >= 1 && K <= Width;
  constexpr bool has_columns = Width > 0 && Columns > 0 && Columns % Width == 0 && Columns <= 128 * Width;
  static_assert(has_type, "the row must be of float, __half or __nv_bfloat16");
  static_assert(has_k, "K must be from 1 to the width");
  static_assert(has_columns, "the columns must be a multiple of the width, and at most 128 times it");
  return accepts<Max, Width, float>() && has_type && has_k && has_columns;
}

}  // namespace detail

template <int K, int Columns, int Width = 32, class T> __device__ __forceinline__ Indexed<T> row_top_k(const T* row) {
  using namespace detail;
  if constexpr (!accepts_row<K, Columns, Width, T>()) {
    return {row[0], 0};
  } else {
    constexpr int share = Columns / Width;
    constexpr int run = is_long<share> ? chunk_size : run_length<share, 16 / sizeof(T)>, stride = run * Width;
    const auto places = places_in_turn<run, Width>();
    if constexpr (is_long<share>) {
      T maxima[share / run];
#pragma unroll
      for (int i = 0; i < share / run; ++i) maxima[i] = greatest(loaded<run>(row + places.first + i * stride));
      const auto chunk_at = [=](u32 start) { return loaded<run>(row + start); };  // This time from the cache.
      const auto value_at = [=](u32 index) { return row[index]; };
      return top_k_by_chunks<K, Width>(maxima, Places<1, stride>{places.first}, chunk_at, value_at);
    } else {
      const auto key_at = [=](u32 index) { return raw_key_of<Max>(row[index]); };
      return top_k_by_keys<K, Width>(loaded<share, run, stride>(row + places.first).at, places, key_at);
    }
  }
}

}  // namespace asv_cuda
