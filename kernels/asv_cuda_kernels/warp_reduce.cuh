// Warp-wide sum, minimum and maximum. Needs C++17, and nothing else from this project.
//
//     float total = asv_cuda::warp_reduce<asv_cuda::Sum>(x);
//     int least_of_eight = asv_cuda::warp_reduce<asv_cuda::Min, 8>(n);
//
// All 32 lanes must make the call together, whatever the width, and each gets its group's result.
//
// Integers (8 to 128 bits, signed or not) are exact, and sums wrap.
// Minimum and maximum of __half, __nv_bfloat16, float, double and __float128 follow fmin and fmax:
//   a NaN loses to a number, and -0 is less than +0.
// Sums of those, and of the pairs __half2, __nv_bfloat162, float2 and double2 (complex numbers), are
//   repeatable, and within the error bound of a five-level tree in that type. Infinity, NaN and
//   denormals behave as in IEEE addition, even under -ftz=true. A sum of zero may have either sign.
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

// A value as 32-bit words, least significant first.
template <class T> struct Words {
  static constexpr int count = (sizeof(T) + 3) / 4;
  u32 at[count];
};

// Wide integers go by shifts, since memcpy would send an __int128 through local memory.
template <class T> ASV_CUDA_INLINE Words<T> split(T value) {
  if constexpr (is_integer<T> && sizeof(T) == 16)
    return {{u32(value), u32(value >> 32), u32(value >> 64), u32(value >> 96)}};
  else return bits_as<Words<T>>(value);
}

template <class T> ASV_CUDA_INLINE T join(Words<T> words) {
  if constexpr (is_integer<T> && sizeof(T) == 16) {
    using U = typename Unsigned<T>::type;
    return T(U(u64(words.at[3]) << 32 | words.at[2]) << 64 | (u64(words.at[1]) << 32 | words.at[0]));
  } else {
    return bits_as<T>(words);
  }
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
ASV_CUDA_FLOAT_OP(multiply(float a, float b), "mul.rn.f32")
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

template <class T> ASV_CUDA_INLINE T from_lane_xor(T value, int distance) {
  auto words = split(value);
#pragma unroll
  for (int i = 0; i < words.count; ++i) words.at[i] = __shfl_xor_sync(all_lanes, words.at[i], distance);
  return join(words);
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
    return T(butterfly<Op, Width>(float(value)));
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

// The top word may wrap. The rest goes in 24-bit limbs, whose sums over 32 lanes cannot.
template <class T> ASV_CUDA_INLINE T sum_by_limbs(T value) {
  using U = typename Unsigned<T>::type;
  constexpr int low_bits = 8 * sizeof(T) - 32;
  U total = U(redux<Sum>(u32(U(value) >> low_bits))) << low_bits;
#pragma unroll
  for (int shift = 0; shift < low_bits; shift += 24) {
    const int bits = low_bits - shift < 24 ? low_bits - shift : 24;
    total += U(redux<Sum>(u32(U(value) >> shift) & ((1u << bits) - 1))) << shift;
  }
  return T(total);
}

template <class Op, int Width, class T> ASV_CUDA_INLINE T reduce_integer(T value) {
  if constexpr (!has_redux || Width < 32) return by_shuffles<Op, Width>(value);
  else if constexpr (sizeof(T) <= 4) return T(redux<Op>(+value));
  else if constexpr (same<Op, Sum>) return sum_by_limbs(value);
  else return extreme_by_words<Op>(value);
}

// ---- Float minimum and maximum, as integer keys --------------------------------------------------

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

// The value, negated for Max, with its sign in bit 31. The arithmetic changes no number, but turns every
// NaN into the positive one with all bits set, which is the largest key. A 16-bit value fills both halves.
template <class Op, class T> ASV_CUDA_INLINE int with_nan_last(T value) {
  constexpr bool negate = same<Op, Max>;
  int word;
  if constexpr (same<T, float>) {
    asm("fma.rn.f32 %0, %1, %2, 0f80000000;" : "=r"(word) : "f"(value), "f"(negate ? -1.0f : 1.0f));
  } else if constexpr (same<T, __half>) {
    asm("{.reg .b32 both; mov.b32 both, {%1, %1}; fma.rn.f16x2 %0, both, %2, %3;}"
        : "=r"(word) : "h"(bits_as<unsigned short>(value)), "r"(negate ? 0xbc00bc00u : 0x3c003c00u), "r"(0x80008000u));
  } else {
    asm("{.reg .b32 both; mov.b32 both, {%1, %1}; fma.rn.bf16x2 %0, both, %2, %3;}"
        : "=r"(word) : "h"(bits_as<unsigned short>(value)), "r"(negate ? 0xbf80bf80u : 0x3f803f80u), "r"(0x80008000u));
  }
  return word;
}

template <class Op, class T> ASV_CUDA_INLINE T extreme_of_narrow_float(T value) {
#if defined(__CUDA_ARCH_FAMILY_SPECIFIC__) && __CUDA_ARCH_FAMILY_SPECIFIC__ / 100 == 10
  float best;  // These targets have a redux for floats, with the same rules.
  if constexpr (same<Op, Min>) asm volatile("redux.sync.min.f32 %0, %1, -1;" : "=f"(best) : "f"(float(value)));
  else asm volatile("redux.sync.max.f32 %0, %1, -1;" : "=f"(best) : "f"(float(value)));
  return T(best);
#else
  constexpr u32 negate = same<Op, Min> ? 0 : sizeof(T) == 4 ? sign_bit : 0x8000u;
  const int least = redux<Min>(flip_negative(with_nan_last<Op>(value)));
  return bits_as<T>(flip_negative(least) ^ negate);
#endif
}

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

// ---- Float sums on the tensor cores --------------------------------------------------------------
//
// With each lane's value as its element of B, and ones as A, one mma sums every four neighbouring lanes,
// and hands lane i the sums of groups 2 * (i % 4) and 2 * (i % 4) + 1. Any four neighbours then hold all
// eight, so a second mma gives every lane the total.

template <class T> ASV_CUDA_INLINE T full_warp_sum(T value) { return by_shuffles<Sum, 32>(value); }

#if ASV_CUDA_ARCH >= 800
// The products of rows 0 to 7, and of rows 8 to 15, each as two packed 16-bit floats.
struct Rows {
  u32 upper, lower;
};

template <class T> ASV_CUDA_INLINE Rows mma_16_bit(Rows a, u32 b) {
  Rows d;
  if constexpr (same<T, __half>) {
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3}, {%4}, {%5, %5};"
                 : "=r"(d.upper), "=r"(d.lower) : "r"(a.upper), "r"(a.lower), "r"(b), "r"(0));
  } else {
    float4 c;
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32.bf16.bf16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6},"
                 " {%7, %7, %7, %7};"
                 : "=f"(c.x), "=f"(c.y), "=f"(c.z), "=f"(c.w) : "r"(a.upper), "r"(a.lower), "r"(b), "f"(0.0f));
    d = {bits_as<u32>(__floats2bfloat162_rn(c.x, c.y)), bits_as<u32>(__floats2bfloat162_rn(c.z, c.w))};
  }
  return d;
}

template <class T> constexpr u32 two_ones = same<T, __half> ? 0x3c003c00u : 0x3f803f80u;

template <class T> ASV_CUDA_INLINE u32 sums_of_fours(u32 packed) {
  return mma_16_bit<T>({two_ones<T>, two_ones<T>}, packed).upper;
}

template <class T> ASV_CUDA_INLINE T sum_16_bit(T value) {
  return bits_as<T>(sums_of_fours<T>(sums_of_fours<T>(bits_as<unsigned short>(value))));
}

// The components are parted by masking, not by zeros in A: 0 * infinity would spoil the other one.
template <class T, class Pair> ASV_CUDA_INLINE Pair sum_16_bit_pair(Pair pair) {
  const u32 both = bits_as<u32>(pair);
  const Rows partial = {sums_of_fours<T>(both & 0xffffu), sums_of_fours<T>(both & 0xffff0000u)};
  const Rows total = mma_16_bit<T>(partial, two_ones<T>);
  return bits_as<Pair>(__byte_perm(total.upper, total.lower, 0x5410));
}

ASV_CUDA_INLINE __half full_warp_sum(__half value) { return sum_16_bit(value); }
ASV_CUDA_INLINE __nv_bfloat16 full_warp_sum(__nv_bfloat16 value) { return sum_16_bit(value); }
ASV_CUDA_INLINE __half2 full_warp_sum(__half2 pair) { return sum_16_bit_pair<__half>(pair); }
ASV_CUDA_INLINE __nv_bfloat162 full_warp_sum(__nv_bfloat162 pair) { return sum_16_bit_pair<__nv_bfloat16>(pair); }
#endif

}  // namespace detail

template <class Op, int Width = 32, class T> ASV_CUDA_INLINE T warp_reduce(T value) {
  using namespace detail;
  static_assert(one_of<Op, Sum, Min, Max>, "the operator must be asv_cuda::Sum, Min or Max");
  static_assert(Width >= 1 && Width <= 32 && (Width & (Width - 1)) == 0, "the width must be 1, 2, 4, 8, 16 or 32");
  static_assert(same<Op, Sum> || !one_of<T, __half2, __nv_bfloat162, float2, double2>,
                "complex numbers have no minimum or maximum");
  if constexpr (is_integer<T>) return reduce_integer<Op, Width>(value);
  else if constexpr (!same<Op, Sum>) return extreme_of_float<Op, Width>(value);
  else if constexpr (Width == 32) return full_warp_sum(value);
  else return by_shuffles<Sum, Width>(value);
}

}  // namespace asv_cuda

#undef ASV_CUDA_ARCH
#undef ASV_CUDA_FLOAT128
#undef ASV_CUDA_INLINE
#undef ASV_CUDA_INT128
