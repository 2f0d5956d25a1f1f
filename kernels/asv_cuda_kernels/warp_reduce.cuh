// Warp-wide sum, minimum and maximum. Needs C++17, and nothing else from this project.
//
//     float total = asv_cuda::warp_reduce<asv_cuda::Sum>(x);
//     int least_of_eight = asv_cuda::warp_reduce<asv_cuda::Min, 8>(n);
//     Box all = asv_cuda::warp_reduce(box, [](Box a, Box b) { return merge(a, b); });
//
// All 32 lanes must make the call together, whatever the width, and each gets its group's result.
//
// Integers (8 to 128 bits, signed or not) are exact, and sums wrap.
// Minimum and maximum of __half, __nv_bfloat16, float, double and __float128 follow fmin and fmax:
//   a NaN loses to a number, and -0 is less than +0.
// Sums of those, and of the pairs __half2, __nv_bfloat162, float2 and double2 (complex numbers), are
//   repeatable, and within the error bound of a five-level tree in that type. Infinity, NaN and
//   denormals behave as in IEEE addition, even under -ftz=true. A sum of zero may have either sign.
// Full-warp sums of the 16-bit types may use the tensor cores, whose rounding and denormals PTX leaves
//   unspecified. For those sums, the bound and the denormals are promised only on sm_90, where they are tested.
// Any other trivially copyable type is reduced by shuffles with its own + or <, in the order of the lanes.
//   Of equal values, the lowest lane's wins. A type without that operator is refused.
// An operator of your own must be associative. It need not commute: it gets the lower lanes first.
//
// Define ASV_CUDA_SHUFFLES_ONLY to use the portable path on every architecture.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#if defined(__CUDA_ARCH__) && !defined(ASV_CUDA_SHUFFLES_ONLY)
#define ASV_CUDA_ARCH __CUDA_ARCH__
#else
#define ASV_CUDA_ARCH 0
#endif
// Each mma path is on where it was measured to win (sm_90), or where the published rates say that it does.
// GeForce cards are slow with float accumulators, and sm_103 with integers.
#define ASV_CUDA_FLOAT_MMA (ASV_CUDA_ARCH == 800 || ASV_CUDA_ARCH == 900 || ASV_CUDA_ARCH == 1000 || ASV_CUDA_ARCH == 1030)
#define ASV_CUDA_HALF_MMA (ASV_CUDA_FLOAT_MMA || ASV_CUDA_ARCH == 860 || ASV_CUDA_ARCH == 890 || ASV_CUDA_ARCH == 1200)
#define ASV_CUDA_INTEGER_MMA (ASV_CUDA_HALF_MMA && ASV_CUDA_ARCH != 1030)
#if defined(__CUDACC_RTC__) ? defined(__CUDACC_RTC_INT128__) : defined(__SIZEOF_INT128__)
#define ASV_CUDA_INT128
#endif
#if defined(ASV_CUDA_INT128) && defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 1000 && \
    (defined(__CUDACC_RTC__) ? defined(__CUDACC_RTC_FLOAT128__) : defined(__SIZEOF_FLOAT128__))
#define ASV_CUDA_FLOAT128
#endif
#define ASV_CUDA_INLINE __device__ __forceinline__

namespace asv_cuda {

struct Sum {};
struct Min {};
struct Max {};

// A call that may get the user's type names this namespace, so that no function of theirs is taken for ours.
namespace detail {

using u32 = unsigned;
using u64 = unsigned long long;
constexpr u32 all_lanes = 0xffffffffu;
constexpr u32 sign_bit = 0x80000000u;

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class T, class... Listed> constexpr bool one_of = (same<T, Listed> || ...);

template <class T>
constexpr bool is_integer = one_of<T, char, signed char, unsigned char, short, unsigned short, int, unsigned,
#ifdef ASV_CUDA_INT128
                                   __int128, unsigned __int128,
#endif
                                   long, unsigned long, long long, u64>;
template <class T>
constexpr bool is_float = one_of<T, __half, __nv_bfloat16, float, double,
#ifdef ASV_CUDA_FLOAT128
                                 __float128,
#endif
                                 __half2, __nv_bfloat162, float2, double2>;
template <class T> constexpr bool is_signed = T(-1) < T(1);

template <class T> struct Unsigned { using type = u32; };
template <> struct Unsigned<long> { using type = u64; };
template <> struct Unsigned<unsigned long> { using type = u64; };
template <> struct Unsigned<long long> { using type = u64; };
template <> struct Unsigned<u64> { using type = u64; };
#ifdef ASV_CUDA_INT128
template <> struct Unsigned<__int128> { using type = unsigned __int128; };
template <> struct Unsigned<unsigned __int128> { using type = unsigned __int128; };
#endif

// Truncates or zero-extends.
template <class To, class From> ASV_CUDA_INLINE To bits_as(From from) {
  To to{};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// Casts would do, but PyTorch builds its extensions with those of the 16-bit types switched off.
template <class T> ASV_CUDA_INLINE float as_float(T value) {
  if constexpr (same<T, __half>) return __half2float(value);
  else if constexpr (same<T, __nv_bfloat16>) return __bfloat162float(value);
  else return value;
}

template <class T, class Wider> ASV_CUDA_INLINE T rounded_to(Wider value) {
  if constexpr (same<T, __half>) return __float2half_rn(value);
  else if constexpr (same<T, __nv_bfloat16>) return __float2bfloat16_rn(value);
  else return T(value);
}

// A value as 32-bit words, least significant first.
template <class T> struct Words {
  static constexpr int count = (sizeof(T) + 3) / 4;
  u32 at[count];
};

// Wide integers go by shifts, since memcpy would send an __int128 through local memory.
template <class T> ASV_CUDA_INLINE Words<T> split(T value) {
  if constexpr (is_integer<T> && sizeof(T) == 16)
    return {{u32(value), u32(value >> 32), u32(value >> 64), u32(value >> 96)}};
  else return detail::bits_as<Words<T>>(value);
}

template <class T> ASV_CUDA_INLINE T join(Words<T> words) {
  if constexpr (is_integer<T> && sizeof(T) == 16) {
    using U = typename Unsigned<T>::type;
    return T(U(u64(words.at[3]) << 32 | words.at[2]) << 64 | (u64(words.at[1]) << 32 | words.at[0]));
  } else {
    return bits_as<T>(words);
  }
}

// The same for a type that may have no default constructor, given any value of it.
template <class T> ASV_CUDA_INLINE T refilled(T value, Words<T> words) {
  if constexpr (is_integer<T> || is_float<T>) value = join(words);
  else memcpy(static_cast<void*>(&value), &words, sizeof(T));
  return value;
}

ASV_CUDA_INLINE u32 lane() {
  u32 id;
  asm("mov.u32 %0, %%laneid;" : "=r"(id));
  return id;
}

// ---- Two values ----------------------------------------------------------------------------------

// float arithmetic is PTX because -ftz=true, which CuPy always sets, would flush denormals in C++.
#define ASV_CUDA_FLOAT_OP(declaration, instruction)                \
  ASV_CUDA_INLINE float declaration {                              \
    float c;                                                       \
    asm(instruction " %0, %1, %2;" : "=f"(c) : "f"(a), "f"(b));    \
    return c;                                                      \
  }
ASV_CUDA_FLOAT_OP(combine(Sum, float a, float b), "add.rn.f32")
ASV_CUDA_FLOAT_OP(combine(Min, float a, float b), "min.f32")
ASV_CUDA_FLOAT_OP(combine(Max, float a, float b), "max.f32")
#undef ASV_CUDA_FLOAT_OP

ASV_CUDA_INLINE double combine(Sum, double a, double b) { return __dadd_rn(a, b); }
ASV_CUDA_INLINE __half combine(Sum, __half a, __half b) { return __hadd(a, b); }
ASV_CUDA_INLINE __half2 combine(Sum, __half2 a, __half2 b) { return __hadd2(a, b); }
ASV_CUDA_INLINE float2 combine(Sum, float2 a, float2 b) {
  return {combine(Sum{}, a.x, b.x), combine(Sum{}, a.y, b.y)};
}
ASV_CUDA_INLINE double2 combine(Sum, double2 a, double2 b) {
  return {combine(Sum{}, a.x, b.x), combine(Sum{}, a.y, b.y)};
}

#ifdef ASV_CUDA_FLOAT128
// Some 800 instructions of software, which are not worth inlining five times a call.
inline __device__ __noinline__ __float128 combine(Sum, __float128 a, __float128 b) { return a + b; }
#endif

template <class Op, class T> ASV_CUDA_INLINE T combine(Op, T a, T b) {
  if constexpr (same<Op, Min>) return b < a ? b : a;
  else if constexpr (same<Op, Max>) return a < b ? b : a;
  else return a + b;
}

// ---- Shuffles: any architecture, any width -------------------------------------------------------

template <class T, class Shuffle> ASV_CUDA_INLINE T shuffled(T value, Shuffle shuffle) {
  auto words = detail::split(value);
#pragma unroll
  for (int i = 0; i < words.count; ++i) words.at[i] = shuffle(words.at[i]);
  return detail::refilled(value, words);
}

template <class T> ASV_CUDA_INLINE T from_lane_xor(T value, int distance) {
  return detail::shuffled(value, [=](u32 word) { return __shfl_xor_sync(all_lanes, word, distance); });
}

template <class Op, int Width, class T> ASV_CUDA_INLINE T butterfly(T value) {
#pragma unroll
  for (int distance = 1; distance < Width; distance *= 2)
    value = combine(Op{}, value, from_lane_xor(value, distance));
  return value;
}

// The same sum as a loop, for the rare inputs that a fast path hands back: it is inlined at every call.
template <class T> ASV_CUDA_INLINE T compact_sum(T value) {
#pragma unroll 1
  for (int distance = 1; distance < 32; distance *= 2)
    value = combine(Sum{}, value, from_lane_xor(value, distance));
  return value;
}

template <class Op, int Width, class T> ASV_CUDA_INLINE T by_shuffles(T value) {
  if constexpr (is_integer<T> && same<Op, Sum>) {
    return T(butterfly<Op, Width>(typename Unsigned<T>::type(value)));  // unsigned, so that it may wrap
  } else if constexpr (is_integer<T>) {
    return T(butterfly<Op, Width>(+value));  // + widens the small types once
  } else if constexpr (same<T, __nv_bfloat16> || (same<T, __half> && !same<Op, Sum>)) {
    return rounded_to<T>(butterfly<Op, Width>(as_float(value)));
  } else if constexpr (same<T, __nv_bfloat162>) {
    return __float22bfloat162_rn(butterfly<Op, Width>(__bfloat1622float2(value)));
  } else {
    return butterfly<Op, Width>(value);
  }
}

// ---- Integers through redux ----------------------------------------------------------------------

#if ASV_CUDA_ARCH >= 800
constexpr bool has_redux = true;
template <class Op, class Word> ASV_CUDA_INLINE Word redux(Word word) {
  if constexpr (same<Op, Sum>) return __reduce_add_sync(all_lanes, word);
  else if constexpr (same<Op, Min>) return __reduce_min_sync(all_lanes, word);
  else return __reduce_max_sync(all_lanes, word);
}
#else
constexpr bool has_redux = false;
template <class Op, class Word> __device__ Word redux(Word word);
#endif

// The top word decides. Each lower word is then contested only by the lanes that are still level.
template <class Op, class T> ASV_CUDA_INLINE T extreme_by_words(T value) {
  constexpr int top = Words<T>::count - 1;
  constexpr u32 loser = same<Op, Min> ? ~0u : 0u;
  const auto mine = split(value);
  Words<T> best;
  best.at[top] = is_signed<T> ? u32(redux<Op>(int(mine.at[top]))) : redux<Op>(mine.at[top]);
  bool level = true;
#pragma unroll
  for (int i = top - 1; i >= 0; --i) {
    level = level && mine.at[i + 1] == best.at[i + 1];
    best.at[i] = redux<Op>(level ? mine.at[i] : loser);
  }
  return join(best);
}

#if ASV_CUDA_INTEGER_MMA
// The sum of a five-bit number, on the tensor cores. See "Float sums" for how two products make it.
ASV_CUDA_INLINE u32 sum_of_five_bits(u32 value) {
  u32 other;
#pragma unroll
  for (int stage = 0; stage < 2; ++stage) {
    if (stage) value += other;  // Eight lanes' worth, which still fits a byte.
    asm volatile("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%4, %4};"
                 : "=r"(value), "=r"(other) : "r"(0x01010101), "r"(value), "r"(0));
  }
  return value;
}
#elif ASV_CUDA_ARCH >= 800
ASV_CUDA_INLINE u32 sum_of_five_bits(u32 value) { return redux<Sum>(value); }
#else
__device__ u32 sum_of_five_bits(u32 value);
#endif

// The top word may wrap. The rest goes in limbs of at most 27 bits, whose sums over 32 lanes cannot.
template <class T> ASV_CUDA_INLINE T sum_by_limbs(T value) {
  using U = typename Unsigned<T>::type;
  constexpr int low_bits = 8 * sizeof(T) - 32;
  if constexpr (low_bits == 32) {  // Two redux leave five bits over.
    const u32 middle = sum_of_five_bits(u32(value) >> 27), top = redux<Sum>(u32(U(value) >> 32));
    return T((U(top) << 32 | redux<Sum>(u32(value) & 0x7ffffffu)) + (U(middle) << 27));
  } else {
    U total = U(redux<Sum>(u32(U(value) >> low_bits))) << low_bits;
#pragma unroll
    for (int shift = 0; shift < low_bits; shift += 24)
      total += U(redux<Sum>(u32(U(value) >> shift) & 0xffffffu)) << shift;
    return T(total);
  }
}

template <class Op, int Width, class T> ASV_CUDA_INLINE T reduce_integer(T value) {
  if constexpr (!has_redux || Width < 32) return by_shuffles<Op, Width>(value);
  else if constexpr (sizeof(T) <= 4) return T(redux<Op>(+value));
  else if constexpr (same<Op, Sum>) return sum_by_limbs(value);
  else return extreme_by_words<Op>(value);
}

// ---- Float minimum and maximum, as integer keys --------------------------------------------------

// Of a float of up to 32 bits, at the top of a word.
template <class T> constexpr u32 infinity_bits = same<T, __half> ? 0x7c000000u : 0x7f800000u;

// Flipping a negative float's other bits gives a signed integer in the same order. It is its own inverse.
template <class Key> ASV_CUDA_INLINE Key flip_negative(Key bits) {
  auto words = split(bits);
  u32& top = words.at[words.count - 1];
  const u32 negative = int(top) >> 31;
#pragma unroll
  for (int i = 0; i < words.count - 1; ++i) words.at[i] ^= negative;
  // top ^= negative & ~sign_bit, which the compiler would turn into two instructions.
  asm("lop3.b32 %0, %0, %1, 0x7fffffff, 0x78;" : "+r"(top) : "r"(negative));
  return join(words);
}

// Comparisons keep the integer ALU busy, so what can be a multiply-add is one, and runs on another pipe.
// Its factor is a 1 that the compiler cannot see through, or it would move the work back. A __constant__
// would serve, but adds 0.1 microseconds to each launch in a graph of any kernel in its module.
ASV_CUDA_INLINE u32 opaque_one() {
  u32 own_bit;
  asm("mov.u32 %0, %%lanemask_eq;" : "=r"(own_bit));
  return __popc(own_bit);
}

// A float's key is its bits, subtracted from infinity's if it is negative (for Max: positive). That orders
// the numbers, and wraps the NaNs of that sign round to join the others, last. It is its own inverse.
// So the order does not depend on a NaN's bits, which PTX leaves open for the result of arithmetic.
template <class Op, class T = float> ASV_CUDA_INLINE int reflect(int bits) {
  if constexpr (same<Op, Min>) {
    asm("{.reg .pred p; setp.lt.s32 p, %0, 0; @p mad.lo.s32 %0, %0, %1, %2;}"
        : "+r"(bits) : "r"(0 - opaque_one()), "n"(infinity_bits<T>));
  } else {
    asm("{.reg .pred p; setp.ge.s32 p, %0, 0; @p mad.lo.s32 %0, %0, %1, %2;}"
        : "+r"(bits) : "r"(0 - opaque_one()), "n"(infinity_bits<T>));
  }
  return bits;
}

#if defined(__CUDA_ARCH_FAMILY_SPECIFIC__) && (__CUDA_ARCH_FAMILY_SPECIFIC__ == 1000 || __CUDA_ARCH_FAMILY_SPECIFIC__ == 1030)
// These targets have a redux for floats, with the same rules. sm_101 has none.
template <class Op, class T> ASV_CUDA_INLINE T extreme_of_narrow_float(T value) {
  float best;
  if constexpr (same<Op, Min>) asm volatile("redux.sync.min.f32 %0, %1, -1;" : "=f"(best) : "f"(as_float(value)));
  else asm volatile("redux.sync.max.f32 %0, %1, -1;" : "=f"(best) : "f"(as_float(value)));
  return rounded_to<T>(best);
}
#else
template <class Op> ASV_CUDA_INLINE float extreme_of_narrow_float(float value) {
  const int key = reflect<Op>(__float_as_int(value));
  return __int_as_float(reflect<Op>(same<Op, Min> ? redux<Min>(key) : int(redux<Min>(u32(key)))));
}

// A 16-bit value fills both halves of a word. The high half becomes its key, and the low half carries it through.
// The keys are moved until the NaNs that would win wrap round to join the others.
template <class Op, class T> ASV_CUDA_INLINE T extreme_of_narrow_float(T value) {
  constexpr u32 nans = 0x7fff0000u - infinity_bits<T>;
  u32 word;
  asm("{.reg .b32 sign; mov.b32 %0, {%1, %1}; shr.s32 sign, %0, 31; lop3.b32 %0, %0, sign, 0x7fff0000, 0x78;}"
      : "=r"(word) : "h"(bits_as<short>(value)));
  return bits_as<T>(redux<Op>(int(same<Op, Min> ? word - nans : word + nans)));
}
#endif

// Wide NaNs keep their sign through arithmetic, so here a NaN's top word is replaced by the losing one.
template <class Op, int Width, class Key, class T> ASV_CUDA_INLINE T extreme_of_wide_float(T value) {
  auto key = split(flip_negative(bits_as<Key>(value)));
  if (value != value) key.at[key.count - 1] = same<Op, Min> ? ~sign_bit : sign_bit;
  return bits_as<T>(flip_negative(reduce_integer<Op, Width>(join(key))));
}

template <class Op, int Width, class T> ASV_CUDA_INLINE T extreme_of_float(T value) {
  if constexpr (same<T, double>) return extreme_of_wide_float<Op, Width, long long>(value);
#ifdef ASV_CUDA_FLOAT128
  else if constexpr (same<T, __float128>) return extreme_of_wide_float<Op, Width, __int128>(value);
#endif
  else if constexpr (has_redux && Width == 32) return extreme_of_narrow_float<Op>(value);
  else return by_shuffles<Op, Width>(value);
}

// ---- Float sums ----------------------------------------------------------------------------------
//
// With each lane's value as its element of B, and ones as A, one mma sums every four neighbouring lanes,
// and hands lane i the sums of groups 2 * (i % 4) and 2 * (i % 4) + 1. Any four neighbours then hold all
// eight, so a second mma gives every lane the total.
//
// A float stays with shuffles. On Hopper, fixed point with a redux took 1.2 times as long, and an f64 mma 1.25 times.
// Parts in tf32 are truncated, which breaks the error bound.

template <class T> ASV_CUDA_INLINE T full_warp_sum(T value) { return by_shuffles<Sum, 32>(value); }

// The first level of a pair's tree. It leaves x to the lower half-warp and y to the upper.
template <class Pair> ASV_CUDA_INLINE auto fold_halves(Pair pair) {
  const bool upper = lane() & 16;
  return combine(Sum{}, upper ? pair.y : pair.x, from_lane_xor(upper ? pair.x : pair.y, 16));
}

template <class Pair> ASV_CUDA_INLINE Pair sum_by_halves(Pair pair) {
  const bool upper = lane() & 16;
  const auto mine = butterfly<Sum, 16>(fold_halves(pair)), other = from_lane_xor(mine, 16);
  return {upper ? other : mine, upper ? mine : other};
}

ASV_CUDA_INLINE float2 full_warp_sum(float2 pair) { return sum_by_halves(pair); }

#if ASV_CUDA_HALF_MMA
ASV_CUDA_INLINE __half full_warp_sum(__half value) {
  u32 sums = bits_as<unsigned short>(value);
#pragma unroll
  for (int stage = 0; stage < 2; ++stage) {  // Half accumulators come packed, as the next product takes them.
    asm volatile("{.reg .b32 unused;"
                 " mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, unused}, {%1, %1}, {%0}, {%2, %2};}"
                 : "+r"(sums) : "r"(0x3c003c00), "r"(0));
  }
  return bits_as<__half>(sums);
}
#endif

#if ASV_CUDA_FLOAT_MMA
// Each lane gives two 16-bit floats, and gets two groups' sums.
#define ASV_CUDA_GROUP_SUMS(name, type, ones)                                                            \
  ASV_CUDA_INLINE float2 name(u32 packed) {                                                              \
    float4 d;                                                                                            \
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32." type "." type ".f32"                            \
                 " {%0, %1, %2, %3}, {%4, %4}, {%5}, {%6, %6, %6, %6};"                                  \
                 : "=f"(d.x), "=f"(d.y), "=f"(d.z), "=f"(d.w) : "r"(ones), "r"(packed), "f"(0.0f));      \
    return {d.x, d.y};                                                                                   \
  }
ASV_CUDA_GROUP_SUMS(f16_group_sums, "f16", 0x3c003c00)
ASV_CUDA_GROUP_SUMS(bf16_group_sums, "bf16", 0x3f803f80)
#undef ASV_CUDA_GROUP_SUMS

ASV_CUDA_INLINE __nv_bfloat16 full_warp_sum(__nv_bfloat16 value) {
  const u32 groups = bits_as<u32>(__float22bfloat162_rn(bf16_group_sums(bits_as<unsigned short>(value))));
  return __float22bfloat162_rn(bf16_group_sums(groups)).x;
}

// Even groups take the x of their own lanes and the next group's, and odd groups the y. The components
// cannot be parted by zeros in A, since 0 * infinity in one would spoil the other.
ASV_CUDA_INLINE u32 part_components(u32 pair) {
  return __byte_perm(pair, from_lane_xor(pair, 4), lane() & 4 ? 0x7632 : 0x5410);
}

// x and y as two rows of A, summed over four lanes. tf32 keeps 11 bits of each: two of the five roundings.
ASV_CUDA_INLINE float2 sum_of_four_pairs(float2 pair) {
  float4 d;
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %7, %7, %7};"
               : "=f"(d.x), "=f"(d.y), "=f"(d.z), "=f"(d.w)
               : "r"(__float_as_uint(pair.x)), "r"(__float_as_uint(pair.y)), "r"(0x3f800000), "f"(0.0f));
  return {d.x, d.z};
}

ASV_CUDA_INLINE __half2 full_warp_sum(__half2 pair) {
  return __float22half2_rn(sum_of_four_pairs(f16_group_sums(part_components(bits_as<u32>(pair)))));
}

ASV_CUDA_INLINE __nv_bfloat162 full_warp_sum(__nv_bfloat162 pair) {
  return __float22bfloat162_rn(sum_of_four_pairs(bf16_group_sums(part_components(bits_as<u32>(pair)))));
}
#elif ASV_CUDA_ARCH >= 800
ASV_CUDA_INLINE __nv_bfloat162 full_warp_sum(__nv_bfloat162 pair) {
  return __float22bfloat162_rn(sum_by_halves(__bfloat1622float2(pair)));
}
#endif

#if ASV_CUDA_ARCH == 900  // Only Hopper is known to have this product, and to be quick at it.
// An f64 mma adds its four terms one after another, which is a level more than a tree has. So half of A is
// zeros: `first` sums lanes 0 and 1 of two groups, and `second` their lanes 2 and 3.
struct PairSums {
  double2 first, second;
};

ASV_CUDA_INLINE PairSums pair_sums(double value) {
  const bool late = lane() & 2;
  PairSums d;
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%7, %7, %7, %7};"
               : "=d"(d.first.x), "=d"(d.first.y), "=d"(d.second.x), "=d"(d.second.y)
               : "d"(late ? 0.0 : 1.0), "d"(late ? 1.0 : 0.0), "d"(value), "d"(0.0));
  return d;
}

ASV_CUDA_INLINE double sum_of_eight(double value) {
  const PairSums pairs = pair_sums(value);
  const double2 fours = combine(Sum{}, pairs.first, pairs.second);
  return combine(Sum{}, fours.x, fours.y);
}

// Those zeros turn an infinity into NaN, so a warp that has one, or could reach one, sums again by shuffles.
// As a float, the top word is finite just when the double is below 2^1017. That spares the f64 pipe a test.
ASV_CUDA_INLINE bool any_is_huge(double value) {
  return __any_sync(all_lanes, !(fabsf(__int_as_float(__double2hiint(value))) < __int_as_float(0x7f800000)));
}

ASV_CUDA_INLINE double full_warp_sum(double value) {
  const bool redo = any_is_huge(value);
  double total = butterfly<Sum, 4>(sum_of_eight(value));
  if (__builtin_expect(redo, 0)) total = compact_sum(value);
  return total;
}

ASV_CUDA_INLINE double2 full_warp_sum(double2 pair) {
  const double folded = fold_halves(pair);
  const bool redo = any_is_huge(folded);
  const PairSums halves = pair_sums(sum_of_eight(folded));
  double2 total = {halves.first.x, halves.second.x};
  if (__builtin_expect(redo, 0)) total = compact_sum(pair);
  return total;
}
#else
ASV_CUDA_INLINE double2 full_warp_sum(double2 pair) { return sum_by_halves(pair); }
#endif

// ---- Any other type or operator ------------------------------------------------------------------

template <class T> __device__ T some();
template <class T> __device__ void takes(T);
template <class Op> constexpr bool is_ours = one_of<Op, Sum, Min, Max>;

template <class Op, class T, class = void> constexpr bool has_operator = false;
template <class T> constexpr bool has_operator<Sum, T, decltype(takes<T>(some<T&>() + some<T&>()))> = true;
template <class T> constexpr bool has_operator<Min, T, decltype(void(some<T&>() < some<T&>()))> = true;
template <class T> constexpr bool has_operator<Max, T, decltype(void(some<T&>() < some<T&>()))> = true;

template <class Op, class T, class = void> constexpr bool can_combine = false;
template <class Op, class T>
constexpr bool can_combine<Op, T, decltype(takes<T>(some<Op&>()(some<T&>(), some<T&>())))> = true;

// CuPy's and CCCL's complex classes are two plain numbers, although they declare copy constructors.
template <class T, class = void> constexpr bool is_complex_class = false;
template <class T>
constexpr bool is_complex_class<T, decltype(void(some<T&>().imag()), void(some<typename T::value_type>()))> =
    is_float<typename T::value_type> && sizeof(T) == 2 * sizeof(typename T::value_type);

template <class T, class = void> constexpr bool is_movable = false;
template <class T>
constexpr bool is_movable<T, decltype(void(some<T&>() = some<T&>()))> =
    __is_trivially_copyable(T) || is_float<T> || is_complex_class<T>;

// Every function refuses through this, and compiles nothing else if it does, so that there is one message.
template <class Op, int Width, class T> __device__ constexpr bool accepts() {
  constexpr bool has_width = Width >= 1 && Width <= 32 && (Width & (Width - 1)) == 0;
  constexpr bool is_unordered = one_of<Op, Min, Max> && one_of<T, __half2, __nv_bfloat162, float2, double2>;
  constexpr bool lacks_operator = is_ours<Op> && !is_integer<T> && !is_float<T> && !has_operator<Op, T>;
  constexpr bool is_operator = is_ours<Op> || can_combine<Op, T>;
  constexpr bool is_count = same<Op, Sum> && same<T, bool>;
  static_assert(!is_count, "a sum of bools would be a bool: cast them to int");
  static_assert(has_width, "the width must be 1, 2, 4, 8, 16 or 32");
  static_assert(!is_unordered, "complex numbers have no minimum or maximum");
  static_assert(!lacks_operator, "this type needs an operator+ for Sum, or an operator< for Min and Max");
  static_assert(is_operator, "the operator must be asv_cuda::Sum, Min or Max, or take two values and return one");
  static_assert(is_movable<T>, "the type must be trivially copyable and assignable, since it moves as bytes");
  return !is_count && has_width && !is_unordered && !lacks_operator && is_operator && is_movable<T>;
}

template <class Op, class T> ASV_CUDA_INLINE T apply(Op op, T first, T second) {
  if constexpr (is_ours<Op>) return detail::combine<Op, T>(op, first, second);
  else return op(first, second);
}

// Both lanes of a pair put the lower one first, so that they agree even on a tie.
template <int Width, class T, class Op> ASV_CUDA_INLINE T in_lane_order(T value, Op op) {
#pragma unroll
  for (int distance = 1; distance < Width; distance *= 2) {
    const T other = detail::from_lane_xor(value, distance);
    const bool upper = lane() & distance;
    value = detail::apply<Op, T>(op, upper ? other : value, upper ? value : other);
  }
  return value;
}

}  // namespace detail

template <int Width = 32, class T, class Op> ASV_CUDA_INLINE T warp_reduce(T value, Op op) {
  using namespace detail;
  if constexpr (!accepts<Op, Width, T>()) return value;
  else if constexpr (!is_ours<Op> || !(is_integer<T> || is_float<T>)) return in_lane_order<Width>(value, op);
  else if constexpr (is_integer<T>) return reduce_integer<Op, Width>(value);
  else if constexpr (!same<Op, Sum>) return extreme_of_float<Op, Width>(value);
  else if constexpr (Width == 32) return full_warp_sum(value);
  else return by_shuffles<Sum, Width>(value);
}

template <class Op, int Width = 32, class T> ASV_CUDA_INLINE T warp_reduce(T value) {
  return asv_cuda::warp_reduce<Width>(value, Op{});
}

}  // namespace asv_cuda

#undef ASV_CUDA_ARCH
#undef ASV_CUDA_FLOAT128
#undef ASV_CUDA_FLOAT_MMA
#undef ASV_CUDA_HALF_MMA
#undef ASV_CUDA_INLINE
#undef ASV_CUDA_INT128
#undef ASV_CUDA_INTEGER_MMA
