// One argmin, argmax, top k, routing or block reduction of each row of an array.
#include "block_reduce.cuh"
#include "reduce_once.cuh"
#include "router.cuh"

using namespace asv_cuda;

#define KERNEL(name, T) extern "C" __global__ void name(const types::T* in, types::T* values, long long* indices)
#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

template <class T, class Index> __device__ void put(Indexed<T, Index> result, T* values, long long* indices) {
  values[THREAD] = result.value;
  indices[THREAD] = result.index;
}

#define ARG(name, op, T, width) KERNEL(name, T) { put(warp_arg##op<width>(in[THREAD]), values, indices); }

// `indices` comes in with each lane's own.
#define ARG_OF(name, op, T, width, Index) \
  KERNEL(name, T) { put(warp_arg##op<width>(in[THREAD], types::Index(indices[THREAD])), values, indices); }

#define TOP(name, T, width, K, N, Layout)                                                            \
  KERNEL(name, T) {                                                                                  \
    types::T mine[N];                                                                                \
    const int place = threadIdx.x % width, is_blocked = detail::same<Layout, Blocked>;               \
    for (int i = 0; i < N; ++i)                                                                      \
      mine[i] = in[(THREAD - place) * N + (is_blocked ? N * place + i : width * i + place)];         \
    put(warp_top_k<K, width, Layout>(mine), values, indices);                                        \
  }

#define ROW(name, T, width, K, columns) \
  KERNEL(name, T) { put(row_top_k<K, columns, width>(in + THREAD / width * columns), values, indices); }

#define ROUTER(name, T, width, columns, ...)                                                         \
  extern "C" __global__ void name(const types::T* in, const float* bias, Route* routes) {            \
    const types::T* logits = in + THREAD / width * columns;                                          \
    routes[THREAD] = __VA_ARGS__;                                                                    \
  }

// Several in a row, while the warps are held up by different amounts. Each takes the next array.
#define BLOCK(name, op, T, threads)                                                                  \
  extern "C" __global__ __launch_bounds__(1024) void name(types::T* values, int calls) {             \
    const int size = blockDim.x * blockDim.y * blockDim.z;                                           \
    const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;          \
    types::T* mine = values + blockIdx.x * calls * size + thread;                                    \
    for (int call = 0; call < calls; call += 2, mine += 2 * size) {                                  \
      const types::T first = mine[0], second = mine[size];                                           \
      if ((thread / 32 + call / 2) % 3 == 0) __nanosleep(500);                                       \
      const types::T result = block_reduce<tuned::op, threads>(first);                               \
      mine[size] = block_reduce<tuned::op, threads>(second);                                         \
      mine[0] = result;                                                                              \
    }                                                                                                \
  }
