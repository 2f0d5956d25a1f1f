// Takes every path of the headers once, for compute-sanitizer. tests/gpu checks their results, and is too slow
// under it. `make sanitize` builds this with and without ASV_CUDA_SHUFFLES_ONLY.

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "block_reduce.cuh"
#include "router.cuh"

using namespace asv_cuda;
using BF16 = __nv_bfloat16;

struct Affine {  // It is not one of the listed types, and takes three words.
  unsigned scale, shift, unused;
  __device__ Affine operator+(Affine then) const { return {scale * then.scale, shift * then.scale + then.shift}; }
  __device__ bool operator<(Affine other) const { return shift < other.shift; }
};
struct Xor {
  __device__ int operator()(int a, int b) const { return a ^ b; }
};

// Calls that follow each other at once share their memory, while the warps are held up by different amounts.
template <class Op, class T, int Threads> __global__ __launch_bounds__(1024) void of_block(T* values) {
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  T value = values[thread];
#pragma unroll 1
  for (int call = 0; call < 3; ++call) {
    if ((thread / 32 + call) % 3 == 0) __nanosleep(500);
    value = block_reduce<Op, Threads>(value);
  }
  values[thread] = value;
}

template <class Op, class T> __global__ void of_warp(T* values) {
  T* mine = values + threadIdx.x;
  mine[0] = warp_reduce<Op>(mine[0]);
  mine[32] = warp_reduce<Op, 8>(mine[32]);
}

template <class T, int Width> __global__ void selections(T* values) {
  T* mine = values + threadIdx.x;
  const T three[] = {mine[0], mine[32], mine[64]};
  mine[96] = warp_argmax<Width>(three[0]).value;
  mine[128] = warp_argmin<Width>(three[1], int(threadIdx.x)).value;
  mine[160] = warp_top_k<5, Width, Striped>(three).value;
}

template <class T, int Columns, int Width> __global__ void routers(const T* logits, const float* bias, Route* routes) {
  const T* row = logits + threadIdx.x / Width * Columns;
  routes[threadIdx.x] = softmax_router<6, Columns, Width>(row);
  routes[32 + threadIdx.x] = sigmoid_router<8, Columns, 8, 4, Width>(row, bias);
}

void require(cudaError_t error) {
  if (error) std::fprintf(stderr, "%s\n", cudaGetErrorString(error)), std::exit(1);
}

int launches = 0;

// An allocation of just that size, so that memcheck sees a read past its end. Its floats are near ties and NaNs.
template <class T> struct Array {
  T* at;
  explicit Array(int count) {
    std::vector<unsigned> words(count * sizeof(T) / 4 + 1);
    for (unsigned& word : words) word = std::rand() % 50 ? 0x3f803f00u + std::rand() % 512 : ~0u;
    require(cudaMalloc(&at, count * sizeof(T)));
    require(cudaMemcpy(at, words.data(), count * sizeof(T), cudaMemcpyHostToDevice));
  }
  ~Array() { require(cudaFree(at)); }
};

template <class... Parameters, class... Arrays> void launch(void (*kernel)(Parameters...), dim3 block, const Arrays&... arrays) {
  kernel<<<1, block>>>(arrays.at...);
  require(cudaGetLastError());
  require(cudaDeviceSynchronize());
  ++launches;
}

// One warp, a last warp that is partial, fewer and more than 128 threads, and every dimension.
template <class Op, class T> void reduce() {
  for (const dim3 block : {dim3(32), dim3(33), dim3(100), dim3(129), dim3(16, 16), dim3(5, 7, 9), dim3(1023), dim3(32, 32)})
    launch(of_block<Op, T, 0>, block, Array<T>(block.x * block.y * block.z));
  launch(of_warp<Op, T>, 32, Array<T>(64));
}

template <class T, int... Threads> void reduce_with_known_sizes() {
  (launch(of_block<Sum, T, Threads>, Threads, Array<T>(Threads)), ...);
  (launch(of_block<Max, T, Threads>, Threads, Array<T>(Threads)), ...);
}

template <class... Types> void sum() { (reduce<Sum, Types>(), ...); }

template <class... Types> void sum_and_order() {
  sum<Types...>();
  (reduce<Min, Types>(), ...);
  (reduce<Max, Types>(), ...);
  (launch(selections<Types, 32>, 32, Array<Types>(192)), ...);
  (launch(selections<Types, 8>, 32, Array<Types>(192)), ...);
}

template <class T, int Columns, int Width> void route() {
  launch(routers<T, Columns, Width>, 32, Array<T>(32 / Width * Columns), Array<float>(Columns), Array<Route>(64));
}

int main() {
  sum_and_order<signed char, int, unsigned, long long, __int128, __half, BF16, float, double, Affine>();
  sum<__half2, __nv_bfloat162, float2, double2>();
  reduce<Xor, int>();
  reduce_with_known_sizes<float, 32, 100, 256, 1024>();
  reduce_with_known_sizes<double, 32, 100, 256, 1024>();
  route<BF16, 256, 8>(), route<BF16, 256, 32>(), route<float, 160, 8>(), route<__half, 96, 16>();
  std::printf("%d launches\n", launches);
}
