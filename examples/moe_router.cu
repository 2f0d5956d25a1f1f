// Route four tokens to their experts, as Qwen3 and as DeepSeek-V3 do. From a checkout:
//     nvcc -arch=native -I kernels/asv_cuda_kernels examples/moe_router.cu -o moe_router && ./moe_router

#include <cstdio>
#include <initializer_list>

#include "router.cuh"

constexpr int tokens = 4, experts = 256, picks = 8;
constexpr int width = 8;  // lanes to a token: 8 is quickest with many tokens, and 32 with a few

struct Data {
  alignas(16) __nv_bfloat16 logits[tokens][experts];
  alignas(16) float bias[experts];
  asv_cuda::Route by_softmax[tokens][picks], by_sigmoid[tokens][picks];
};

__global__ void route(Data* data, int count) {
  const int thread = blockIdx.x * blockDim.x + threadIdx.x, token = thread / width, place = thread % width;
  // Every lane must make the calls, so those past the end take the last token again.
  const __nv_bfloat16* logits = data->logits[min(token, count - 1)];
  const asv_cuda::Route by_softmax = asv_cuda::softmax_router<picks, experts, width>(logits);
  const asv_cuda::Route by_sigmoid = asv_cuda::sigmoid_router<picks, experts, 8, 4, width>(logits, data->bias);
  if (token < count && place < picks) {
    data->by_softmax[token][place] = by_softmax;
    data->by_sigmoid[token][place] = by_sigmoid;
  }
}

int main() {
  Data host = {}, *device;
  for (int token = 0; token < tokens; ++token) host.logits[token][50 * token + 3] = __float2bfloat16(2);
  host.bias[200] = 0.5f;  // It wins under the sigmoid, and its weight is that of the other zeros.
  cudaMalloc(&device, sizeof host);
  cudaMemcpy(device, &host, sizeof host, cudaMemcpyHostToDevice);
  route<<<1, 64>>>(device, tokens);
  if (const cudaError_t error = cudaMemcpy(&host, device, sizeof host, cudaMemcpyDeviceToHost)) {
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    return 1;
  }
  for (const auto& best : {host.by_softmax[tokens - 1][0], host.by_sigmoid[tokens - 1][0]})
    std::printf("expert %d, weight %.3f\n", best.expert, best.weight);
}
