// The GPU's clocks. Each read is volatile and clobbers memory, so the compiler keeps it where it stands.
#pragma once

namespace timing {

using u32 = unsigned;
using u64 = unsigned long long;

__device__ __forceinline__ u64 cycles() {
  u64 now;
  asm volatile("mov.u64 %0, %%clock64;" : "=l"(now)::"memory");
  return now;
}

__device__ __forceinline__ u32 short_cycles() {
  u32 now;
  asm volatile("mov.u32 %0, %%clock;" : "=r"(now)::"memory");
  return now;
}

__device__ __forceinline__ u64 nanoseconds() {
  u64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
  return now;
}

__device__ __forceinline__ u32 sm_id() {
  u32 id;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(id));
  return id;
}

// Count copies of the body, by construction: a compiler is free to ignore #pragma unroll.
template <int Count, class Body> __device__ __forceinline__ void repeat(Body body) {
  if constexpr (Count == 1) {
    body();
  } else {
    repeat<Count / 2>(body);
    repeat<Count - Count / 2>(body);
  }
}

}  // namespace timing
