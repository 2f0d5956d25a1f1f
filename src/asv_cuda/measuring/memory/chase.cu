// Follow a cycle of pointers, one to a cache line, with one thread.

#include "on_sm.cuh"

using namespace timing;

constexpr int line_bytes = 128;
constexpr int unroll = 32;

struct Outcome {
  u64 cycles, end, bad_links;
};

__device__ u64 line(u64 base, const u32* order, u32 position) { return base + u64(order[position]) * line_bytes; }

// As volatile PTX, a load is neither dropped nor given another cache policy.
template <bool Coherent> __device__ __forceinline__ u64 load(u64 address) {
  if constexpr (Coherent) asm volatile("ld.relaxed.sys.global.u64 %0, [%0];" : "+l"(address)::"memory");
  else asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(address)::"memory");
  return address;
}

// `next` must be a lambda. A function pointer is not always inlined, and the calls would be timed.
template <class Pointer, class Load> __device__ u64 timed_walk(Pointer& at, int lead, int steps, Load next) {
  u64 start;
#pragma unroll 1  // The first pass runs the same code untimed, to warm the instruction cache and the TLB.
  for (int left = lead, pass = 0; pass < 2; left = steps, ++pass) {
    start = cycles();
#pragma unroll 1
    for (; left > 0; left -= unroll) repeat<unroll>([&] { at = next(at); });
  }
  return cycles() - start;
}

extern "C" __global__ void link(u64 base, const u32* order, u32 lines) {
  const u32 position = blockIdx.x * blockDim.x + threadIdx.x;
  if (position < lines) *reinterpret_cast<u64*>(line(base, order, position)) = line(base, order, (position + 1) % lines);
}

template <bool Coherent>
__device__ void follow(u32 sm, u32* claim, u64 base, const u32* order, u32 lines, u32 first, bool warm, int lead,
                       int steps, Outcome* outcome) {
  if (!is_chosen_block(sm, claim)) return;
  // The whole block verifies every link, in the order of the walk. That leaves the caches, as this SM sees
  // them, as a lap by one thread would, in a thousandth of the time.
  for (u32 i = threadIdx.x; warm && i - threadIdx.x < lines; i += blockDim.x) {
    const u32 position = (first + i) % lines;
    if (i < lines && load<Coherent>(line(base, order, position)) != line(base, order, (position + 1) % lines))
      atomicAdd(&outcome->bad_links, 1);
    __syncthreads();  // Keeps the warps in that order.
  }
  if (threadIdx.x > 0 || atomicAdd(&outcome->bad_links, 0)) return;
  u64 at = line(base, order, first);
  outcome->cycles = timed_walk(at, lead, steps, [](u64 address) { return load<Coherent>(address); });
  outcome->end = (at - base) / line_bytes;  // The sink, which the host checks.
}

#define FOLLOW_KERNEL(name, coherent)                                                                    \
  extern "C" __global__ void __launch_bounds__(1024)                                                     \
      name(u32 sm, u32* claim, u64 base, const u32* order, u32 lines, u32 first, int warm, int lead,     \
           int steps, Outcome* outcome) {                                                                \
    follow<coherent>(sm, claim, base, order, lines, first, warm, lead, steps, outcome);                  \
  }
FOLLOW_KERNEL(follow_cached, false)
FOLLOW_KERNEL(follow_coherent, true)

extern "C" __global__ void follow_shared(const u32* order, u32 lines, int lead, int steps, Outcome* outcome) {
  extern __shared__ u32 words[];
  const u32 base = __cvta_generic_to_shared(words);
  for (u32 i = 0; i < lines; ++i) words[order[i] * line_bytes / 4] = line(base, order, (i + 1) % lines);
  u32 at = line(base, order, 0);
  outcome->cycles = timed_walk(at, lead, steps, [](u32 address) {
    asm volatile("ld.shared.u32 %0, [%0];" : "+r"(address)::"memory");
    return address;
  });
  outcome->end = (at - base) / line_bytes;
}

// Evicts everything else from L2. It reads, since written lines would have to be evicted during the walk.
extern "C" __global__ void flush(const uint4* buffer, u64 count, u32* sink) {
  u32 seen = 0;
  for (u64 i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) seen |= __ldcg(buffer + i).x;
  if (seen == 0x5eed) *sink = seen;  // The compiler cannot rule it out, so it keeps the loads.
}

extern "C" __global__ void survey(u32* ids) {
  if (threadIdx.x == 0) ids[blockIdx.x] = sm_id();
}
