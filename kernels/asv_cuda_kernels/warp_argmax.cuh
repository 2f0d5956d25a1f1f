// The least or greatest value of a warp, and where it is. Needs warp_reduce.cuh beside it.
//
//     auto [best, lane] = asv_cuda::warp_argmax(score);
//     auto [least, column] = asv_cuda::warp_argmin(distance, my_column);
//
// All 32 lanes must make the call together, whatever the width, and each gets its group's result.
// The order is that of warp_reduce: a NaN loses to a number, and -0 is less than +0. Ties go to the
// lowest index, and so does a group that has only NaN. Any other type is ordered by its own <.
#pragma once

#include "warp_reduce.cuh"

namespace asv_cuda {

template <class T, class Index = int> struct Indexed {
  T value;
  Index index;
};

namespace detail {

// ---- Keys ----------------------------------------------------------------------------------------
//
// A value of up to 32 bits has a key, which is the smaller the better the value is. A narrower value
// leaves the low bits of its key zero, so that an index fits there and one reduction finds both.

template <class T> constexpr bool has_key = (is_integer<T> || is_float<T>) && sizeof(T) <= 4;
template <class T> constexpr int spare_bits = 32 - 8 * int(sizeof(T));

// What is flipped in a value, at the top of a word, to make its key or the float that is reflected.
template <class Op, class T> __device__ constexpr u32 flips() {
  if constexpr (is_float<T>) return same<Op, Max> ? 0 : sign_bit;
  else return ((is_signed<T> ? sign_bit : 0) ^ (same<Op, Max> ? ~0u : 0)) >> spare_bits<T> << spare_bits<T>;
}

// Here NaNs differ by their payloads.
template <class Op, class T> __device__ __forceinline__ u32 raw_key_of(T value) {
  if constexpr (is_integer<T>) return u32(value) << spare_bits<T> ^ flips<Op, T>();
  else return reflect<Max, T>(bits_as<u32>(value) << spare_bits<T> ^ flips<Op, T>());
}

template <class T> constexpr u32 nan_key = (sign_bit | infinity_bits<T>) + (1u << spare_bits<T>);

template <class T> __device__ __forceinline__ u32 with_one_nan(u32 raw_key) {
  return is_float<T> ? ::min(raw_key, nan_key<T>) : raw_key;
}

template <class Op, class T> __device__ __forceinline__ u32 key_of(T value) {
  return with_one_nan<T>(raw_key_of<Op>(value));
}

// For a float this spares the integer ALU. x * 1 + -0 changes no number, and keeps denormals. A NaN stays a NaN,
// and so loses. That the NaNs then tie rests on the GPU's having one NaN for all its results.
template <class Op, class T> __device__ __forceinline__ u32 quick_key_of(T value) {
  if constexpr (same<T, float>) {
    asm("fma.rn.f32 %0, %0, %1, 0f80000000;" : "+f"(value) : "f"(same<Op, Max> ? 1.0f : -1.0f));
    return raw_key_of<Max>(value);
  } else {
    return key_of<Op>(value);
  }
}

template <class Op, class T> __device__ __forceinline__ T value_of(u32 key) {
  if constexpr (is_integer<T>) return T((key ^ flips<Op, T>()) >> spare_bits<T>);
  else return bits_as<T>((reflect<Max, T>(key) ^ flips<Op, T>()) >> spare_bits<T>);
}

// ---- Two values ----------------------------------------------------------------------------------

template <class T> __device__ __forceinline__ bool is_negative(T wide_float) {
  return int(detail::split(wide_float).at[Words<T>::count - 1]) < 0;
}

// Whether `a` is strictly the better.
template <class Op, class T> __device__ __forceinline__ bool beats(T a, T b) {
  if constexpr (is_float<T> && has_key<T>) {
    return key_of<Op>(a) < key_of<Op>(b);
  } else if constexpr (is_float<T>) {
    const T low = same<Op, Min> ? a : b, high = same<Op, Min> ? b : a;
    return low < high || (a == b && is_negative(low) && !is_negative(high)) || (a == a && b != b);
  } else if constexpr (same<Op, Min>) {
    return a < b;
  } else {
    return b < a;
  }
}

// ---- A warp --------------------------------------------------------------------------------------

template <int Width> __device__ __forceinline__ int place_in_group() { return int(lane() % Width); }

// The first place in this lane's group where `holds` is true. It must be true somewhere.
template <int Width> __device__ __forceinline__ int first_place(bool holds) {
  const u32 votes = __ballot_sync(all_lanes, holds) >> (Width == 32 ? 0 : lane() / Width * Width);
  return __popc(~votes & (votes * opaque_one() - 1));  // __ffs would take two of the slow bit instructions.
}

template <class T> struct Contest {
  T best;
  bool is_level;  // whether this lane's value is as good
};

template <class Op, int Width, class T> __device__ __forceinline__ Contest<T> contest(T value) {
  if constexpr (has_key<T>) {
    const u32 key = quick_key_of<Op>(value), least = reduce_integer<Min, Width>(key);
    return {value_of<Op, T>(least), key == least};
  } else {
    const T best = warp_reduce<Op, Width>(value);
    const Words<T> mine = detail::split(value), theirs = detail::split(best);
    bool is_level = true;
#pragma unroll
    for (int i = 0; i < mine.count; ++i) is_level &= mine.at[i] == theirs.at[i];
    if constexpr (is_float<T>) is_level |= best != best;
    return {best, is_level};
  }
}

template <class T> constexpr bool is_pointer = false;
template <class T> constexpr bool is_pointer<T*> = true;

template <class Index> constexpr Index last_index = Index(~(Index(is_signed<Index>) << (8 * sizeof(Index) - 1)));

template <class Op, int Width, class T, class Index>
__device__ __forceinline__ Indexed<T, Index> arg_extreme(T value, Index index) {
  static_assert(is_integer<Index>, "the index must be an integer");
  static_assert(!is_pointer<T>, "this would compare addresses: give one value, and not an array or a pointer");
  using Pair = Indexed<T, Index>;
  if constexpr (!accepts<Op, Width, T>() || !is_integer<Index>) {
    return {value, index};
  } else if constexpr (is_integer<T> || is_float<T>) {
    const auto [best, is_level] = contest<Op, Width>(value);
    return {best, reduce_integer<Min, Width>(is_level ? index : Index(last_index<Index>))};
  } else {  // Equal values may differ in their other fields, so the value goes with its index.
    return detail::in_lane_order<Width>(Pair{value, index}, [](Pair a, Pair b) {
      return detail::beats<Op>(b.value, a.value) || (b.index < a.index && !detail::beats<Op>(a.value, b.value)) ? b : a;
    });
  }
}

template <class Op, int Width, class T> __device__ __forceinline__ Indexed<T> arg_extreme(T value) {
  if constexpr (!accepts<Op, Width, T>()) {
    return {value, 0};
  } else if constexpr (has_key<T> && spare_bits<T> > 0) {
    const u32 least = reduce_integer<Min, Width>(key_of<Op>(value) | place_in_group<Width>());
    return {value_of<Op, T>(least & ~31u), int(least & 31)};
  } else if constexpr (is_integer<T> || is_float<T>) {
    const auto [best, is_level] = contest<Op, Width>(value);
    return {best, first_place<Width>(is_level)};
  } else {
    return arg_extreme<Op, Width>(value, place_in_group<Width>());
  }
}

}  // namespace detail

// The index is the lane's place in its group.
template <int Width = 32, class T> __device__ __forceinline__ Indexed<T> warp_argmin(T value) {
  return detail::arg_extreme<Min, Width>(value);
}

template <int Width = 32, class T> __device__ __forceinline__ Indexed<T> warp_argmax(T value) {
  return detail::arg_extreme<Max, Width>(value);
}

// The index is the caller's: any integer, in any order.
template <int Width = 32, class T, class Index>
__device__ __forceinline__ Indexed<T, Index> warp_argmin(T value, Index index) {
  return detail::arg_extreme<Min, Width>(value, index);
}

template <int Width = 32, class T, class Index>
__device__ __forceinline__ Indexed<T, Index> warp_argmax(T value, Index index) {
  return detail::arg_extreme<Max, Width>(value, index);
}

}  // namespace asv_cuda
