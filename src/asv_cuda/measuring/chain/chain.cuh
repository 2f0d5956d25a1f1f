// The one timing kernel for device functions. A functor has a `value_type` and maps one such value to
// another. The same machine code gives throughput on a full GPU, and latency as a single warp.
#pragma once

#include "../timers.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>

namespace timing {

template <class T> struct Words {
  static constexpr int count = (sizeof(T) + 3) / 4;
  u32 at[count];
};

template <class To, class From> __device__ __forceinline__ To bits_as(From from) {
  To to{};
  memcpy(&to, &from, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return to;
}

// memcpy would send an __int128 through local memory, and that would be timed.
template <> __device__ __forceinline__ Words<__int128> bits_as(__int128 from) {
  return {{u32(from), u32(from >> 32), u32(from >> 64), u32(from >> 96)}};
}
template <> __device__ __forceinline__ __int128 bits_as(Words<__int128> from) {
  using u128 = unsigned __int128;
  return u128(u64(from.at[3]) << 32 | from.at[2]) << 64 | (u64(from.at[1]) << 32 | from.at[0]);
}

// (result & mask) ^ seed. As PTX it is one instruction a word for every functor, and cannot be rearranged.
template <class T> __device__ __forceinline__ T glue(T result, Words<T> mask, Words<T> seed) {
  if constexpr (sizeof(T) <= 2) {  // In 16 bits, or widening the value would be timed too.
    short bits = bits_as<short>(result);
    asm volatile("{.reg .b16 kept; and.b16 kept, %0, %1; xor.b16 %0, kept, %2;}"
                 : "+h"(bits) : "h"(short(mask.at[0])), "h"(short(seed.at[0])));
    return bits_as<T>(bits);
  } else {
    auto words = bits_as<Words<T>>(result);
#pragma unroll
    for (int i = 0; i < words.count; ++i)
      asm volatile("lop3.b32 %0, %0, %1, %2, 0x6a;" : "+r"(words.at[i]) : "r"(mask.at[i]), "r"(seed.at[i]));
    return bits_as<T>(words);
  }
}

template <class Functor, int Unroll, class Value = Words<typename Functor::value_type>>
__device__ __forceinline__ void chain(const Value* seeds, const Value* masks, u32 patterns, Value* results,
                                      u64* elapsed, int trips) {
  const u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
  // From memory, so that the compiler knows nothing of them. The mask is zero in lanes whose result is
  // undefined, and elsewhere lets through only bits that keep a float finite and normal.
  const Value seed = seeds[thread % patterns], mask = masks[thread % patterns];
  auto result = bits_as<typename Functor::value_type>(Value{});
  u64 start;
#pragma unroll 1  // The first pass, of one trip, waits for those loads and warms the instruction cache.
  for (int left = 1, pass = 0; pass < 2; left = trips, ++pass) {
    start = cycles();
#pragma unroll 1  // The loop must hold exactly Unroll steps, for its opcodes to be checked.
    do {
      repeat<Unroll>([&] { result = Functor{}(glue(result, mask, seed)); });
    } while (--left > 0);
  }
  const u64 end = cycles();
  results[thread] = bits_as<Value>(result);  // The sink: without it the chain is dead code. The host checks it.
  if (thread == 0) *elapsed = end - start;
}

}  // namespace timing

// Needs the type name##_type. The expression of x comes last, since it may hold commas.
#define CHAIN_KERNEL(name, block, unroll, ...)                                                             \
  struct name##_step {                                                                                     \
    using value_type = name##_type;                                                                        \
    __device__ value_type operator()(value_type x) const { return __VA_ARGS__; }                           \
  };                                                                                                       \
  extern "C" __global__ void __launch_bounds__(block)                                                      \
      name(const timing::Words<name##_type>* seeds, const timing::Words<name##_type>* masks,               \
           unsigned patterns, timing::Words<name##_type>* results, timing::u64* elapsed, int trips) {      \
    timing::chain<name##_step, unroll>(seeds, masks, patterns, results, elapsed, trips);                   \
  }
