// A base and a head, as HEAD is 0 or 1. Each kernel is one change, and tests name lines by their last comment.
#include <cstdio>
#include <mma.h>

#if HEAD
#define ON(base, head) head
#else
#define ON(base, head) base
#endif
#define KERNEL(name) __global__ void name(float* x, int n)

template <int N> __device__ float indexed(float* x, int n) {
  float kept[N];
  for (int i = 0; i < n; ++i) kept[int(x[i])] = i;  // stored
  return kept[n];
}
__device__ float damped(float v) { return v * ON(0.3f, 0.3); }  // damped

KERNEL(same) { x[0] = x[n]; }
KERNEL(sine) { x[0] = ON(x[1], sinf(x[1])); }
KERNEL(tangents) { for (int i = 0; i < n; ++i) x[i] = ON(x[i + 1], cosf(x[i]) * tanf(x[i + 1])); }
KERNEL(sine_and_double) { x[0] = sinf(x[1]) * ON(0.3f, 0.3); }
KERNEL(sine_and_long) {
  x[0] = sinf(x[1]);
  if (n > 3) x[2] = ON(1, reinterpret_cast<long long*>(x)[n] * 0.3);
}
KERNEL(sine_and_array) { for (int i = 0; i < n; ++i) x[i] = sinf(x[i]) * tanf(x[i + 1]) + ON(0, indexed<40>(x, n)); }
KERNEL(array_gains_sine) {
  for (int i = 0; i < n; ++i) x[i] = ON(1, sinf(x[i]) * tanf(x[i + 1])) + indexed<41>(x, n);
}
KERNEL(array_loses_sine) {
  for (int i = 0; i < n; ++i) x[i] = ON(sinf(x[i]) * tanf(x[i + 1]), 1) + indexed<41>(x, n);
}
__global__ void double_sine(double* x) { x[0] = ON(x[1] * x[2], sin(x[1])); }
KERNEL(prints) { ON(x[0] = 1, if (x[0] < 0) printf("%f %d", x[1], n)); }
KERNEL(grows) { x[0] = indexed<ON(200, 204)>(x, n); }
KERNEL(searches) {
  constexpr int N = ON(2, 64);
  float kept[N];
  for (int i = 0; i < N; ++i) kept[i] = x[i * n];
  x[threadIdx.x] = kept[threadIdx.x * n % N];  // searched
}
KERNEL(first_user) { x[0] = damped(x[n]); }
KERNEL(second_user) { x[n] = damped(x[0]); }
KERNEL(constant) { x[0] = x[n] * ON(1.5f, 2.5f); }  // constant

__constant__ float TABLE[4] = {1, 2, 3, ON(4, 5)};
KERNEL(table) { x[threadIdx.x] = TABLE[int(x[threadIdx.x])]; }
__global__ void ON(, __launch_bounds__(32)) bounded(float* x) { x[threadIdx.x] *= 2; }
KERNEL(tiled) {
  __shared__ float tile[ON(64, 9000)];
  tile[threadIdx.x] = *x, __syncthreads(), *x = tile[n];
}

template <class T, int N> __global__ void step(T* x, int n) { x[0] *= indexed<N>(reinterpret_cast<float*>(x), n); }
template __global__ void step<float, ON(1, 64)>(float*, int);
template __global__ void step<double, ON(1, 80)>(double*, int);

KERNEL(overloaded) { x[0] = ON(1, indexed<50>(x, n)); }
#if HEAD
__global__ void overloaded(int* x) { x[0] = 1; }
KERNEL(fresh) { x[0] = indexed<60>(x, n) * 0.3; }
#endif

__global__ void narrowed(const float4* in, float* x) {
  auto words = reinterpret_cast<const volatile float*>(in);
  ON(float4 v = in[threadIdx.x]; *x = v.x + v.y + v.z + v.w, *x = words[0] + words[1]);  // narrowed
}
KERNEL(contended) { ON(x[n] = 1, atomicAdd(x, 1.f); __syncthreads(); x[n] /= x[1]); }  // contended
__global__ void product(const half* in, float* x) {
#if HEAD
  x[threadIdx.x] = in[0] * in[1];
#else
  using namespace nvcuda::wmma;
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, col_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0), load_matrix_sync(a, in, 16), load_matrix_sync(b, in, 16);
  mma_sync(c, a, b, c);  // product
  store_matrix_sync(x, c, 16, mem_row_major);
#endif
}
KERNEL(looked_up) {
  __shared__ float copy[4];
  ON(copy[threadIdx.x] = *x; __syncthreads(), );
  x[threadIdx.x] = ON(copy, TABLE)[int(x[threadIdx.x])];  // looked up
}
__global__ void ON(, __launch_bounds__(1024, 2)) capped(float* x, int n) {
  float kept[40];
#pragma unroll
  for (int i = 0; i < 40; ++i) kept[i] = x[i];
  while (n--) {
#pragma unroll
    for (int i = 0; i < 40; ++i) kept[i] *= kept[(i + 7) % 40];
  }
#pragma unroll
  for (int i = 0; i < 40; ++i) x[i] = kept[i];
}
