// Kernels that SLOW makes slower, each in one way. counted_0.csv and counted_1.csv have what Nsight Compute counted.
#include <cuda_fp16.h>
#include <mma.h>

#define KERNEL(name) extern "C" __global__ void name(float* out, const float* in, int n)
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
constexpr int THREADS = 1 << 20;
__constant__ float weights[64];

KERNEL(strided_loads) { out[INDEX] = in[SLOW ? INDEX % 1024 * 1024 + INDEX / 1024 : INDEX]; }

KERNEL(strided_stores) { out[SLOW ? INDEX * 4 : INDEX] = in[INDEX]; }

KERNEL(shared_columns) {
  __shared__ float tile[32][SLOW ? 32 : 33];
  for (int row = threadIdx.x / 32; row < 32; row += 8) tile[row][threadIdx.x % 32] = in[INDEX + row * 32];
  __syncthreads();
  float sum = 0;
  for (int column = 0; column < n; ++column) sum += tile[threadIdx.x % 32][column];
  out[INDEX] = sum;
}

KERNEL(constant_by_lane) {
  float sum = in[INDEX];
  for (int step = 0; step < n; ++step) sum += weights[(step + (SLOW ? threadIdx.x : blockIdx.x)) % 64];
  out[INDEX] = sum;
}

KERNEL(branch_by_lane) {
  float x = in[INDEX];
  if ((SLOW ? threadIdx.x : threadIdx.x / 32) % 2)
    for (int step = 0; step < 8 * n; ++step) x = x * x + .1f;
  else
    for (int step = 0; step < 8 * n; ++step) x = x * .5f - x * x;
  out[INDEX] = x;
}

KERNEL(local_array) {
  float kept[32], sum = 0;
  for (int place = 0; place < 32; ++place) kept[place] = in[INDEX + 32 * place];
  for (int place = 0; place < 32; ++place) sum = sum * .5f + kept[SLOW ? (place + n) % 32 : place];
  out[INDEX] = sum;
}

KERNEL(one_counter) { atomicAdd(out + (SLOW ? 0 : INDEX), in[INDEX]); }

KERNEL(one_counter_a_warp) {
  float x = in[INDEX];
  for (int distance = 16; distance; distance /= 2) x += __shfl_xor_sync(~0u, x, distance);
  if (threadIdx.x % 32 == 0) atomicAdd(out + (SLOW ? 0 : INDEX), x);
}

KERNEL(no_partial_sums) {
  float x = in[INDEX];
  for (int distance = SLOW ? 0 : 16; distance; distance /= 2) x += __shfl_xor_sync(~0u, x, distance);
  if (SLOW || threadIdx.x % 32 == 0) atomicAdd(out, x);
}

template <class Bin> __device__ void count_in_shared(float* out, int n) {
  __shared__ Bin bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (int step = 0; step < n / 4; ++step) atomicAdd(bins + (threadIdx.x + step) % (SLOW ? 4 : 256), Bin(step + n));
  __syncthreads();
  out[INDEX] = bins[threadIdx.x];
}
KERNEL(few_shared_bins) { count_in_shared<int>(out, n); }
KERNEL(few_shared_float_bins) { count_in_shared<float>(out, n); }

KERNEL(atomics_apart) {
  if (SLOW) atomicAdd(out + INDEX, in[INDEX]);
  else out[INDEX] = in[INDEX];
}

KERNEL(exact_division) {
  float x = in[INDEX] + 1;
  for (int step = 0; step < n; ++step) x = SLOW ? 3 / x + 1 : __fdividef(3, x) + 1;
  out[INDEX] = x;
}

KERNEL(narrow_loads) {
  float4 x = SLOW ? make_float4(in[INDEX], in[INDEX + THREADS], in[INDEX + 2 * THREADS], in[INDEX + 3 * THREADS])
                  : reinterpret_cast<const float4*>(in)[INDEX];
  out[INDEX] = x.x + x.y + x.z + x.w;
}

KERNEL(double_constant) {
  float x = in[INDEX];
  for (int step = 0; step < n; ++step) x = SLOW ? x * .3 + .1 : x * .3f + .1f;
  out[INDEX] = x;
}

KERNEL(more_bytes) { out[INDEX] = in[INDEX] + (SLOW ? in[INDEX + THREADS] + in[INDEX + 2 * THREADS] : 0); }

KERNEL(one_block_an_sm) { out[INDEX] = in[INDEX]; }

KERNEL(plain_product) {
  const half* a = reinterpret_cast<const half*>(in);
  float* tile = out + INDEX / 32 * 256;
#if SLOW
  for (int place = threadIdx.x % 32; place < 256; place += 32) {
    float sum = 0;
    for (int k = 0; k < n; ++k) sum += float(a[place / 16 * n + k]) * float(a[k * 16 + place % 16]);
    tile[place] = sum;
  }
#else
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> left;
  fragment<matrix_b, 16, 16, 16, half, row_major> right;
  fragment<accumulator, 16, 16, 16, float> sum;
  fill_fragment(sum, 0);
  for (int k = 0; k < n; k += 16)
    load_matrix_sync(left, a + k, n), load_matrix_sync(right, a + k * 16, 16), mma_sync(sum, left, right, sum);
  store_matrix_sync(tile, sum, 16, mem_row_major);
#endif
}

KERNEL(unchanged) { out[INDEX] = in[INDEX] * in[INDEX + n]; }

int main() {
  float *in, *out;
  for (float** buffer : {&in, &out}) cudaMalloc(buffer, 32 * THREADS), cudaMemset(*buffer, 0, 32 * THREADS);
  cudaFuncSetAttribute(one_block_an_sm, cudaFuncAttributeMaxDynamicSharedMemorySize, 200'000);
  for (auto kernel : {strided_loads, strided_stores, shared_columns, constant_by_lane, branch_by_lane, local_array,
                      one_counter, one_counter_a_warp, no_partial_sums, few_shared_bins, few_shared_float_bins,
                      atomics_apart, exact_division, narrow_loads, double_constant, more_bytes, one_block_an_sm,
                      plain_product, unchanged})
    kernel<<<THREADS / 256, 256, SLOW && kernel == one_block_an_sm ? 200'000 : 0>>>(out, in, 32);
  return cudaDeviceSynchronize();
}
