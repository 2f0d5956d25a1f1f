// Kernels whose length is known beforehand, for checking timers against.
using u64 = unsigned long long;

__device__ __forceinline__ u64 now() {
  u64 nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

// Runs for that long. It reads the clock a bounded number of times, so it ends even if the clock stands still.
extern "C" __global__ void wait_for(u64 nanoseconds) {
  const u64 end = now() + nanoseconds;
  for (int reads = 0; reads < 50'000'000 && now() < end; ++reads) {}
}

extern "C" __global__ void halve(float4* y, const float4* x, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] = {x[i].x / 2, x[i].y / 2, x[i].z / 2, x[i].w / 2};
}
