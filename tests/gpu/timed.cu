// Kernels that are hard to time.
using u64 = unsigned long long;

// Has nothing to do once its input has been through it.
extern "C" __global__ void count_down(int* counters) {
  volatile int* own = counters + threadIdx.x;
  while (*own > 0) *own = *own - 1;
}

// One thread follows the lines of a buffer, each load waiting for the last, and asks L2 to keep them.
extern "C" __global__ void walk_and_keep(const unsigned* zeros, int lines, unsigned* sink) {
  u64 policy;
  asm volatile("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(policy));
  unsigned seen = 0;
  for (int line = 0; line < lines; ++line)
    asm volatile("ld.global.cg.L2::cache_hint.u32 %0, [%1], %2;" : "=r"(seen) : "l"(zeros + 256 * line + seen), "l"(policy));
  *sink = seen;
}

extern "C" __global__ void walk(const unsigned* zeros, int lines, unsigned* sink) {
  unsigned seen = 0;
  for (int line = 0; line < lines; ++line) seen = __ldcg(zeros + 256 * line + seen);
  *sink = seen;
}
