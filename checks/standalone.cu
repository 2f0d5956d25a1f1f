// Launch costs as a plain CUDA C++ program sees them. It shares no code with the suite.
// Prints seconds per launch: enqueue at 0, 3 and 16 arguments, then sync and async at 0.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

using P = float*;
__global__ void none() {}
__global__ void three(P, P, int) {}
__global__ void sixteen(P, P, P, P, P, P, P, P, P, P, P, P, P, P, P, int) {}

template <class Launch> void report(int count, bool sync_at_end, Launch launch) {
  std::vector<double> seconds(501);
  for (double& each : seconds) {
    cudaDeviceSynchronize();
    const auto began = std::chrono::steady_clock::now();
    for (int i = 0; i < count; ++i) launch();
    if (sync_at_end) cudaDeviceSynchronize();
    each = std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count() / count;
  }
  std::sort(seconds.begin(), seconds.end());
  std::printf("%g\n", seconds[seconds.size() / 2]);
}

int main() {
  P p = nullptr;
  cudaMalloc(&p, sizeof(float));
  report(20, false, [] { none<<<1, 1>>>(); });
  report(20, false, [&] { three<<<1, 1>>>(p, p, 1); });
  report(20, false, [&] { sixteen<<<1, 1>>>(p, p, p, p, p, p, p, p, p, p, p, p, p, p, p, 1); });
  report(20, false, [] { none<<<1, 1>>>(); cudaDeviceSynchronize(); });
  report(200, true, [] { none<<<1, 1>>>(); });
  if (const cudaError_t error = cudaGetLastError()) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
}
