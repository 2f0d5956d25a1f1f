// Eight small programs, each of which SLOW makes slower in one of the ways that a report names. See reasons.py.
#include <cuda_bf16.h>
#include <mma.h>

#include <cstdio>
#include <cstring>

constexpr int COUNT = 1 << 21, BLOCK = 256, STEPS = 300;

__device__ unsigned hash(unsigned x) {
  x = (x ^ x >> 16) * 0x45d9f3b;
  return (x ^ x >> 16) * 0x45d9f3b;
}

__global__ void fill(float* values) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  values[i] = hash(i) / 4294967296.f;
}

// Particles of eight fields move from an array for each field to an array of structures.
__global__ void advance_particles(float* fields, const float* forces, int) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  float* position = fields + (SLOW ? 8 * i : i);
  *position += .01f * forces[i];  // fault: uncoalesced
}

// Each thread sums eight neighbours, where it summed every 256th value.
__global__ void sum_blocks(float* sums, const float* values, int repeats) {
  __shared__ float partial[8 * BLOCK];
  for (int k = threadIdx.x; k < 8 * BLOCK; k += BLOCK) partial[k] = values[blockIdx.x * BLOCK + k];
  __syncthreads();
  float sum = 0;
  for (int repeat = 0; repeat < repeats; ++repeat)
    for (int k = 0; k < 8; ++k) {
      int place = SLOW ? 8 * threadIdx.x + k : threadIdx.x + k * BLOCK;
      sum += const_cast<volatile float*>(partial)[place];  // fault: conflicts
    }
  sums[blockIdx.x * BLOCK + threadIdx.x] = sum;
}

// A substitution box moves from global to constant memory.
__constant__ unsigned char box_constant[256];
__device__ unsigned char box_global[256];
__global__ void substitute(float* out, const float*, int rounds) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  unsigned state = hash(i);
  for (int round = 0; round < rounds; ++round)
    state = (state >> 3 | state << 29) ^ (SLOW ? box_constant : box_global)[state & 255];  // fault: constant
  out[i] = state & 255;
}

// Rays that were sorted by their number of bounces no longer are.
__global__ void shade_rays(float* colours, const float* seeds, int scale) {
  int i = blockIdx.x * BLOCK + threadIdx.x, bounces = hash(SLOW ? i : i / 32) % 8 ? scale : 32 * scale;
  float light = seeds[i];
#pragma unroll 1
  for (int bounce = 0; bounce < bounces; ++bounce) light = light * (1 - light) * 3.7f;  // fault: divergence
  colours[i] = light;
}

// A filter with a long history must share its SM with more blocks.
__global__ void __launch_bounds__(BLOCK, SLOW ? 8 : 2) run_filter(float* out, const float* signal, int passes) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  float history[48];
  for (int tap = 0; tap < 48; ++tap) history[tap] = signal[i + 64 * tap];
#pragma unroll 1
  for (int pass = 0; pass < passes; ++pass)
    for (int tap = 0; tap < 48; ++tap) history[tap] = .6f * history[tap] + .4f * history[(tap + 19) % 48];
  float energy = 0;
  for (int tap = 0; tap < 48; ++tap) energy += history[tap] * history[tap];
  out[i] = energy;
}

// An embedding's gradient is no longer kept in several copies.
__global__ void scatter_gradient(float* table, const float* gradient, int) {
  int i = blockIdx.x * BLOCK + threadIdx.x, copy = SLOW ? 0 : blockIdx.x % 512;
  atomicAdd(table + copy * 1024 + hash(i) % 16 * 64, gradient[i]);  // fault: atomics
}

// A hash table's size is no longer known to be a power of two.
__global__ void probe_slots(float* out, const float*, int probes) {
  int i = blockIdx.x * BLOCK + threadIdx.x;
  unsigned long long slot = i, slots = SLOW ? 1ull << (36 + probes) : 1ull << 44;
  for (int probe = 0; probe < probes; ++probe) slot = (slot * 6364136223846793005ull + 1) % slots;  // fault: instructions
  out[i] = slot;
}

// Attention scores of 16 queries and 16 keys are computed without the matrix instructions.
__global__ void score_tiles(float* scores, const float* packed, int) {
  constexpr int WIDTH = 64;
  __shared__ __align__(32) __nv_bfloat16 queries[16 * WIDTH], keys[WIDTH * 16];
  for (int k = threadIdx.x; k < 16 * WIDTH; k += BLOCK) queries[k] = keys[k] = packed[blockIdx.x + k];
  __syncthreads();
  float* tile = scores + (blockIdx.x * BLOCK + threadIdx.x) / 32 % 8192 * 256;
#if SLOW
  for (int cell = threadIdx.x % 32; cell < 256; cell += 32) {
    float score = 0;
    for (int k = 0; k < WIDTH; ++k) score += float(queries[cell / 16 * WIDTH + k]) * float(keys[k * 16 + cell % 16]);
    tile[cell] = score;
  }
#else
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, __nv_bfloat16, row_major> query;
  fragment<matrix_b, 16, 16, 16, __nv_bfloat16, row_major> key;
  fragment<accumulator, 16, 16, 16, float> score;
  fill_fragment(score, 0);
  for (int k = 0; k < WIDTH; k += 16) {
    load_matrix_sync(query, queries + k, WIDTH), load_matrix_sync(key, keys + k * 16, 16);
    mma_sync(score, query, key, score);
  }
  store_matrix_sync(tile, score, 16, mem_row_major);
#endif
}

int main(int, char** arguments) {
  const struct {
    const char* name;
    void (*kernel)(float*, const float*, int);
  } programs[] = {{"uncoalesced", advance_particles}, {"conflicts", sum_blocks}, {"constant", substitute},
                  {"divergence", shade_rays},         {"spills", run_filter},    {"atomics", scatter_gradient},
                  {"instructions", probe_slots},      {"tensor", score_tiles}};
  float *in, *out;
  for (float** buffer : {&in, &out}) cudaMalloc(buffer, 32 * COUNT), fill<<<8 * COUNT / BLOCK, BLOCK>>>(*buffer);
  for (auto [name, kernel] : programs)
    for (int step = 0; step < STEPS && !strcmp(name, arguments[1]); ++step) kernel<<<COUNT / BLOCK, BLOCK>>>(out, in, 8);
  return cudaDeviceSynchronize();
}
