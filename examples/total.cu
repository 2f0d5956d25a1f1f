// Sum an array with one atomic a warp. From a checkout:
//     nvcc -arch=native -I kernels/asv_cuda_kernels examples/total.cu -o total && ./total

#include "warp_reduce.cuh"

extern "C" __global__ void total(const float* values, int count, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  // Lanes past the end add zero and do not return early, since all 32 must make the call.
  const float sum = asv_cuda::warp_reduce<asv_cuda::Sum>(i < count ? values[i] : 0.0f);
  if (threadIdx.x % 32 == 0) atomicAdd(out, sum);
}

#ifndef __CUDACC_RTC__
#include <cstdio>
#include <numeric>
#include <vector>

int main() {
  constexpr int count = 1000;
  std::vector<float> host(count + 1);
  std::iota(host.begin(), host.end(), 0.0f);  // The leading zero becomes the total.
  float* memory;
  cudaMalloc(&memory, host.size() * sizeof(float));
  cudaMemcpy(memory, host.data(), host.size() * sizeof(float), cudaMemcpyHostToDevice);
  total<<<(count + 255) / 256, 256>>>(memory + 1, count, memory);
  if (const cudaError_t error = cudaMemcpy(host.data(), memory, sizeof(float), cudaMemcpyDeviceToHost)) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  std::printf("%g\n", host[0]);
}
#endif
