// The K greatest values of a row that a warp holds. Needs warp_argmax.cuh and warp_reduce.cuh beside it.
//
//     float scores[8];                                          // elements 8 * lane to 8 * lane + 7
//     auto [score, expert] = asv_cuda::warp_top_k<4>(scores);   // lane 0 gets the best, lane 1 the next
//
// All 32 lanes must make the call together. With a narrower width, each group has a row of its own.
// K is at most the width, and the lanes from K on get the same as lane K - 1.
// The order and the ties are those of warp_argmax. The result is exact for every input.
#pragma once

#include "warp_argmax.cuh"

namespace asv_cuda {

// Which element of the row values[i] is, where each lane holds N.
struct Blocked {};  // N * lane + i
struct Striped {};  // Width * i + lane

namespace detail {

// The compiler cannot rearrange this into work for the integer ALU.
__device__ __forceinline__ u32 multiply_add(u32 a, u32 b, u32 c) {
  asm("mad.lo.u32 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
}

// Where a lane's N values are in their row: in runs of `Run` neighbours, which start `Stride` apart.
template <int Run, int Stride> struct Places {
  u32 first;
  __device__ __forceinline__ u32 operator[](int slot) const {
    return first + (slot / Run * Stride + slot % Run) * opaque_one();
  }
};

// The lanes of a group take a run each, in turn.
template <int Run, int Width> __device__ __forceinline__ Places<Run, Run * Width> places_in_turn() {
  return {u32(Run * place_in_group<Width>())};
}

// Each lane may ask for another element of the row.
template <int Run, int Width, class T, int N> __device__ __forceinline__ T element(const T (&values)[N], u32 index) {
  const int owner = Run == N ? index / N : index % Width, slot = Run == N ? index % N : index / Width;
  const auto from_owner = [=](u32 word) { return __shfl_sync(all_lanes, word, owner, Width); };
  T result = values[0];
#pragma unroll
  for (int i = 0; i < N; ++i) {
    const T value = detail::shuffled(values[i], from_owner);
    if (i == 0 || slot == i) result = value;
  }
  return result;
}

template <class T, int N> struct Array {
  T at[N];
};

// ---- Any ordered type: K rounds of argmax --------------------------------------------------------

template <class Op, class T, int N> __device__ __forceinline__ T best_of(const T (&values)[N]) {
  T best = values[0];
#pragma unroll
  for (int i = 1; i < N; ++i) best = detail::beats<Op>(values[i], best) ? values[i] : best;
  return best;
}

// A value that beats none in the row.
template <int Width, class T, int N> __device__ __forceinline__ T worst_of(const T (&values)[N]) {
  if constexpr (is_float<T>) return rounded_to<T>(__int_as_float(0x7fffffff));
  else return warp_reduce<Min, Width>(detail::best_of<Min>(values));
}

// The index for this lane. What has been taken is replaced by `worst`.
template <class Op, int K, int Width, int Run, class T, int N>
__device__ __forceinline__ int index_by_rounds(T (&left)[N], T worst) {
  int indices[N], mine = 0;
#pragma unroll
  for (int i = 0; i < N; ++i) indices[i] = places_in_turn<Run, Width>()[i];
#pragma unroll 1
  for (int k = 0; k < K; ++k) {
    const T best = warp_reduce<Op, Width>(detail::best_of<Op>(left));
    int first = last_index<int>;
#pragma unroll
    for (int i = 0; i < N; ++i) first = ::min(first, detail::beats<Op>(best, left[i]) ? last_index<int> : indices[i]);
    first = warp_reduce<Min, Width>(first);
#pragma unroll
    for (int i = 0; i < N; ++i)
      if (indices[i] == first) left[i] = worst, indices[i] = last_index<int>;
    if (place_in_group<Width>() >= k) mine = first;
  }
  return mine;
}

template <int K, int Width, int Run, class T, int N>
__device__ __forceinline__ Indexed<T> top_k_by_rounds(const T (&values)[N]) {
  int index;
  if constexpr (has_key<T>) {
    u32 keys[N];
#pragma unroll
    for (int i = 0; i < N; ++i) keys[i] = key_of<Max>(values[i]);
    index = detail::index_by_rounds<Min, K, Width, Run>(keys, ~0u);
  } else {
    Array<T, N> left = reinterpret_cast<const Array<T, N>&>(values);
    index = detail::index_by_rounds<Max, K, Width, Run>(left.at, detail::worst_of<Width>(values));
  }
  return {detail::element<Run, Width>(values, index), index};
}

// ---- The K least of a group's keys, of which no two are equal ------------------------------------

constexpr u32 no_key = ~0u;

__device__ constexpr int bits_to_count(int count) { return count > 1 ? 1 + bits_to_count((count + 1) / 2) : 0; }

// Puts the lesser first. A maximum is the quicker, and multiply-adds leave the integer ALU to other work.
__device__ __forceinline__ void order(u32& a, u32& b, bool by_multiply_adds = false) {
  const u32 least = ::min(a, b);
  b = by_multiply_adds ? multiply_add(least, 0 - opaque_one(), multiply_add(a, opaque_one(), b)) : ::max(a, b);
  a = least;
}

// Batcher's odd-even merge sort, as one layer of comparisons and then the others. Where merges follow, which need
// the integer ALU too, every other comparison spares it.
template <int Width, int Run = 1, int Step = 1, int N> __device__ __forceinline__ void sort(u32 (&keys)[N]) {
  if constexpr (Run < N) {
#pragma unroll
    for (int i = Step % Run; i + Step < N; ++i)
      if ((i - Step % Run) / Step % 2 == 0 && i / (2 * Run) == (i + Step) / (2 * Run))
        order(keys[i], keys[i + Step], Width < 32 && (i + Step) % 2 == 0);
    if constexpr (Step > 1) sort<Width, Run, Step / 2>(keys);
    else sort<Width, 2 * Run, 2 * Run>(keys);
  }
}

// if (condition) to = from, as a multiply-add.
__device__ __forceinline__ void move_if(bool condition, u32& to, u32 from) {
  asm("{.reg .pred p; setp.ne.u32 p, %1, 0; @p mul.lo.u32 %0, %2, %3;}"
      : "+r"(to) : "r"(u32(condition)), "r"(from), "r"(opaque_one()));
}

// A round is one redux, after which the winner moves on to its next key.
template <int K, int N> __device__ __forceinline__ u32 least_by_redux(u32 (&sorted)[N]) {
  u32 mine = 0;
#pragma unroll
  for (int k = 0; k < K; ++k) {
    const u32 least = redux<Min>(sorted[0]);
    move_if(lane() >= k, mine, least);
    const bool has_won = sorted[0] == least;
    sorted[0] = has_won ? (N > 1 ? sorted[1 % N] : no_key) : sorted[0];  // The next round waits less for a select.
#pragma unroll
    for (int i = 1; i < N; ++i) move_if(has_won, sorted[i], i + 1 < N ? sorted[(i + 1) % N] : no_key);
  }
  return mine;
}

// Of this lane's key and that of lane ^ `partner`, the greater if this lane has `upper_bit`, and else the lesser.
__device__ __forceinline__ u32 exchanged(u32 key, int partner, int upper_bit) {
  const u32 other = from_lane_xor(key, partner);
  asm("{.reg .pred upper, p; setp.ne.u32 upper, %2, 0; setp.lt.xor.u32 p, %1, %0, upper; @p mul.lo.u32 %0, %1, %3;}"
      : "+r"(key) : "r"(other), "r"(lane() & upper_bit), "r"(opaque_one()));
  return key;
}

// Bitonic merges that keep the lesser half. `Lanes` neighbours hold a sorted list, whose r-th key is in slot
// r / Lanes of lane r % Lanes. Slots from `Filled` on are empty. Two lists become one that has twice the lanes,
// so each lane's work halves. Once a lane has one key, a list's `Length` lanes get a copy in the next ones.
template <int Width, int Length, int Filled, int Lanes = 1, int Slots>
__device__ __forceinline__ u32 least_by_merges(const u32 (&list)[Slots]) {
  if constexpr (Lanes == Width) {
    return list[0];
  } else if constexpr (Slots == 1) {
    u32 key[] = {::min(list[0], from_lane_xor(list[0], Lanes | (Length - 1)))};
#pragma unroll
    for (int distance = Length / 2; distance > 0; distance /= 2) key[0] = exchanged(key[0], distance, distance);
    return least_by_merges<Width, Length, 1, 2 * Lanes>(key);
  } else {
    constexpr int half = Slots / 2, mirror = 2 * Lanes - 1, filled = Filled < half ? Filled : half;
    u32 kept[half];
#pragma unroll
    for (int slot = 0; slot < half; ++slot) {
      const int own = 2 * slot, theirs = Slots - 1 - own;
      kept[slot] = own < Filled ? list[own] : no_key;
      if (theirs < Filled) kept[slot] = ::min(kept[slot], from_lane_xor(list[theirs], mirror));
    }
#pragma unroll
    for (int distance = half / 2; distance > 0; distance /= 2) {
#pragma unroll
      for (int slot = 0; slot < half; ++slot)
        if (!(slot & distance)) order(kept[slot], kept[slot + distance]);
    }
#pragma unroll
    for (int slot = 0; slot < filled; ++slot) {
      kept[slot] = exchanged(kept[slot], mirror, Lanes);
#pragma unroll
      for (int distance = Lanes / 2; distance > 0; distance /= 2)
        kept[slot] = exchanged(kept[slot], distance, distance);
    }
    return least_by_merges<Width, Length, filled, 2 * Lanes>(kept);
  }
}

// Lane k gets the k-th least, and the lanes from K on get the same as lane K - 1.
template <int K, int Width, int N> __device__ __forceinline__ u32 least_keys(Array<u32, N> keys) {
  sort<Width>(keys.at);
  if constexpr (has_redux && Width == 32) {
    return least_by_redux<K>(keys.at);
  } else {
    constexpr int length = 1 << bits_to_count(K), filled = N < length ? N : length;
    u32 list[length] = {};
#pragma unroll
    for (int i = 0; i < filled; ++i) list[i] = keys.at[i];
    const u32 key = least_by_merges<Width, length, filled>(list);
    return K == Width ? key : __shfl_sync(all_lanes, key, ::min(place_in_group<Width>(), K - 1), Width);
  }
}

// ---- Values of up to 16 bits: the index fits in the key ------------------------------------------

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900 && !defined(ASV_CUDA_SHUFFLES_ONLY)
template <class T> constexpr bool goes_in_pairs = one_of<T, __half, __nv_bfloat16>;
#else
template <class T> constexpr bool goes_in_pairs = false;
#endif

// (key & ~index_bits) | index, which the compiler would turn into three instructions.
__device__ __forceinline__ u32 with_index(u32 key, u32 index_bits, u32 index) {
  asm("lop3.b32 %0, %0, %1, %2, 0xba;" : "+r"(key) : "r"(index_bits), "r"(index));
  return key;
}

// Two 16-bit floats get their keys at once. A positive one's bits are flipped, and then this many NaNs, which would
// come first, are wrapped round to join the others.
template <class T> constexpr u32 pair_offset = 0x7fff - (infinity_bits<T> >> 16);

template <class T> __device__ __forceinline__ u32 keys_of_pair(u32 pair) {
  constexpr u32 both = 0x10001;
  u32 keys;
  asm("{.reg .b32 signs; prmt.b32 signs, %1, 0, 0xbb99; lop3.b32 %0, %1, signs, 0x7fff7fff, 0xd2;"
      " add.u16x2 %0, %0, %2; min.u16x2 %0, %0, %3;}"
      : "=r"(keys) : "r"(pair), "r"((0x10000 - pair_offset<T>) * both), "r"(((nan_key<T> >> 16) - pair_offset<T>) * both));
  return keys;
}

template <class T, int N, class Where>
__device__ __forceinline__ Array<u32, N> indexed_keys(const T (&values)[N], Where places) {
  Array<u32, N> keys;
  if constexpr (goes_in_pairs<T>) {
#pragma unroll
    for (int i = 0; i < N; i += 2) {
      const u32 pair = keys_of_pair<T>(bits_as<u32>(Array<T, 2>{{values[i], values[i + (i + 1 < N)]}}));
      keys.at[i] = multiply_add(pair, 0x10000, places[i]);
      if (i + 1 < N) keys.at[i + 1] = with_index(pair, 0xffff, places[i + 1]);
    }
  } else {
#pragma unroll
    for (int i = 0; i < N; ++i) keys.at[i] = key_of<Max>(values[i]) + places[i];
  }
  return keys;
}

template <class T> __device__ __forceinline__ Indexed<T> pick_of(u32 indexed_key) {
  const u32 index = indexed_key & 0xffff;
  if constexpr (goes_in_pairs<T>) {
    const int flipped = indexed_key + (pair_offset<T> << 16);
    u32 bits;  // Flipped back if positive, in one instruction.
    asm("lop3.b32 %0, %1, %2, 0x7fff, 0xd2;" : "=r"(bits) : "r"(flipped >> 16), "r"(flipped >> 31));
    return {bits_as<T>(bits), int(index)};
  } else {
    return {value_of<Max, T>(indexed_key - index), int(index)};
  }
}

// ---- float: the index takes the key's lowest bits, and the picks are checked ---------------------
//
// Keys that differ only in those bits are in one bucket, where the lowest index wins. That is right for a tie.

template <class T, int N> __device__ __forceinline__ Array<u32, N> raw_keys(const T (&values)[N]) {
  Array<u32, N> keys;
#pragma unroll
  for (int i = 0; i < N; ++i) keys.at[i] = raw_key_of<Max>(values[i]);
  return keys;
}

// How far above `floor` the next key is.
template <int N> __device__ __forceinline__ u32 gap_above(u32 floor, Array<u32, N> keys) {
  u32 gap = keys.at[0] - floor;
#pragma unroll
  for (int i = 1; i < N; ++i) gap = ::min(gap, keys.at[i] - floor);
  return gap;
}

// At first a bucket is the keys that agree but for their index bits. If one is parted, each of its keys has its own,
// all that is better shares one, and all that is worse another.
template <int Columns> struct Buckets {
  static constexpr u32 size = 1u << bits_to_count(Columns), index_bits = size - 1;
  bool is_parted;
  u32 floor;  // of the one that is parted

  __device__ __forceinline__ u32 operator()(u32 key) const {
    if (!is_parted) return key;
    return key < floor ? 0 : (::min(with_one_nan<float>(key) - floor, size) + 1) * size;
  }
};

template <int N, int Columns, class Where>
__device__ __forceinline__ Array<u32, N> indexed_keys(Array<u32, N> keys, Buckets<Columns> buckets, Where places) {
#pragma unroll
  for (int i = 0; i < N; ++i) keys.at[i] = with_index(buckets(keys.at[i]), buckets.index_bits, places[i]);
  return keys;
}

// Lanes that hold equal keys keep their order.
template <int K, int Width> __device__ __forceinline__ Indexed<u32> in_order(Indexed<u32> pick) {
  const int place = ::min(place_in_group<Width>(), K - 1);
  const u32 key = with_one_nan<float>(pick.value);
  int rank = 0, source = 0;
#pragma unroll
  for (int k = 0; k < K; ++k) rank += __shfl_sync(all_lanes, key, k, Width) < key + (k < place);
#pragma unroll
  for (int k = 0; k < K; ++k) source = __shfl_sync(all_lanes, rank, k, Width) == place ? k : source;
  return detail::shuffled(pick, [=](u32 word) { return __shfl_sync(all_lanes, word, source, Width); });
}

// `least(buckets)` gives this lane's indexed key, from the raw keys that it leaves in `compared`. `key_at(index)` gives
// a raw key. Only the last pick's bucket can have left out a better value, and then that bucket is parted.
template <int K, int Width, int Columns, class Least, class KeyAt, class... Keys>
__device__ __forceinline__ Indexed<float> exact_pick(Least least, KeyAt key_at, const Keys&... compared) {
  constexpr u32 index_bits = Buckets<Columns>::index_bits;
  const auto picked = [&](Buckets<Columns> buckets) {
    const u32 index = least(buckets) & index_bits;
    return Indexed<u32>{key_at(index), int(index)};
  };
  Indexed<u32> pick = picked({});
  const u32 last = __shfl_sync(all_lanes, pick.value, K - 1, Width), floor = last & ~index_bits;
  const bool is_swapped = __shfl_up_sync(all_lanes, pick.value, 1, Width) > pick.value;
  // From minus infinity on, the buckets are in the order of the NaNs' payloads.
  const bool may_lack_one = ((gap_above(floor, compared) < last - floor) | ...) | (last >= nan_key<float> - 1);
  if (__builtin_expect(__any_sync(all_lanes, is_swapped || may_lack_one), 0)) {
    if (__any_sync(all_lanes, may_lack_one || pick.value > last))
      pick = picked({true, with_one_nan<float>(last) & ~index_bits});
    pick = in_order<K, Width>(pick);
  }
  return {value_of<Max, float>(pick.value), pick.index};
}

// Of floats and of values of up to 16 bits. Only floats need `key_at`.
template <int K, int Width, class T, int N, class Where, class KeyAt>
__device__ __forceinline__ Indexed<T> top_k_by_keys(const T (&values)[N], Where places, KeyAt key_at) {
  if constexpr (same<T, float>) {
    const Array<u32, N> keys = raw_keys(values);
    const auto least = [&](Buckets<Width * N> buckets) {
      return least_keys<K, Width>(indexed_keys(keys, buckets, places));
    };
    return exact_pick<K, Width, Width * N>(least, key_at, keys);
  } else {
    return pick_of<T>(least_keys<K, Width>(indexed_keys(values, places)));
  }
}

template <class T, class = void> constexpr bool has_elements = false;
template <class T> constexpr bool has_elements<T, decltype(void(some<T&>()[0]))> = true;

}  // namespace detail

template <int K, int Width = 32, class Layout = Blocked, class T, int N>
__device__ __forceinline__ Indexed<T> warp_top_k(const T (&values)[N]) {
  using namespace detail;
  constexpr bool fits = K >= 1 && K <= Width && N <= 32;
  static_assert(fits, "K must be from 1 to the width, and a lane can hold at most 32 values");
  static_assert(one_of<Layout, Blocked, Striped>, "the layout must be asv_cuda::Blocked or Striped");
  constexpr int run = same<Layout, Blocked> ? N : 1;
  if constexpr (!accepts<Max, Width, T>() || !fits) {
    return {values[0], 0};
  } else if constexpr (same<T, float> || (has_key<T> && spare_bits<T> > 0)) {
    const auto key_at = [&](u32 index) { return element<run, Width>(raw_keys(values).at, index); };
    return top_k_by_keys<K, Width>(values, places_in_turn<run, Width>(), key_at);
  } else {  // Wider integers are mostly small, and so differ in just the bits that an index would take.
    return top_k_by_rounds<K, Width, run>(values);
  }
}

template <int K, int Width = 32, class T> __device__ __forceinline__ Indexed<T> warp_top_k(T value) {
  static_assert(!detail::has_elements<T>, "give one value or a plain array, and not a pointer or a container");
  const T values[] = {value};
  return warp_top_k<K, Width>(values);
}

}  // namespace asv_cuda
