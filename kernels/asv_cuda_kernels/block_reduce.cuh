// A reduction across a whole block. Needs warp_argmax.cuh and warp_reduce.cuh beside it.
//
//     float top = asv_cuda::block_reduce<asv_cuda::Max>(x);
//     float total = asv_cuda::block_reduce<asv_cuda::Sum, 256>(x);   // quicker, in a block of 256
//     Box all = asv_cuda::block_reduce(box, [](Box a, Box b) { return merge(a, b); });
//
// Every thread of the block must make the call, and each gets the result. The block may have any shape,
// and any number of threads from 32 to 1,024. One that is smaller, or that differs from `Threads`, traps.
// It has its own shared memory and barriers, so a second call may follow the first at once.
//
// The types, the operators and the order are those of warp_reduce. A float sum is repeatable, and no
// value in it goes through more than 18 roundings.
#pragma once

#include "warp_argmax.cuh"

namespace asv_cuda {

namespace detail {

// ---- One word: the first warp does it all --------------------------------------------------------
//
// A warp that only stores its values issues one instruction, where one that reduced them first would add
// shuffles, which compete with shared memory, or a redux, which competes with the barriers. On a full Hopper
// those ways, one barrier with two buffers, and atomics all took longer.

template <class Word> struct alignas(16) Four {
  Word a, b, c, d;
  template <class Op> __device__ __forceinline__ Word reduced(Op op) const {
    return combine(op, combine(op, a, b), combine(op, c, d));
  }
};

template <int Threads, class Op, class Word>
__device__ __forceinline__ Word by_first_warp(Word word, int thread, int threads) {
  __shared__ Four<Word> fours[Threads ? (Threads + 3) / 4 : 256];
  __shared__ Word result;
  Word* const words = &fours->a;
  words[thread] = word;
  __syncthreads();
  if (thread < 32) {
    // To unroll for a size that is not known would cost every caller a dozen registers.
    constexpr int unrolled = Threads ? 4 : 1;
    int next = 32;
    if (threads >= 128) {
      word = Four<Word>(fours[thread]).reduced(Op{});
#pragma unroll unrolled
      for (next = 128; next + 128 <= threads; next += 128)
        word = combine(Op{}, word, Four<Word>(fours[next / 4 + thread]).reduced(Op{}));
    }
#pragma unroll unrolled
    for (; next < threads; next += 32)
      if (next + thread < threads) word = combine(Op{}, word, words[next + thread]);
    word = warp_reduce<Op>(word);
    if (thread == 0) result = word;
  }
  __syncthreads();
  return result;
}

template <class Op, class T> __device__ __forceinline__ auto as_word(T value) {
  if constexpr (is_float<T>) return as_float(value);
  else if constexpr (same<Op, Sum>) return u32(value);  // unsigned, so that it may wrap
  else return +value;
}

// ---- Any other type or operator: each warp, and then their results -------------------------------

template <class Op, class T> __device__ __forceinline__ T both(Op op, T first, T second) {
  if constexpr (one_of<Op, Min, Max>) return detail::beats<Op>(second, first) ? second : first;
  else if constexpr (same<Op, Sum> && is_integer<T>) return T(typename Unsigned<T>::type(first) + second);
  else if constexpr (same<Op, Sum> && is_float<T>) return combine(op, first, second);
  else return detail::apply<Op, T>(op, first, second);
}

// For a warp's first `count` lanes, which alone call it. Lane 0 gets the result.
template <class Op, class T> __device__ __forceinline__ T of_first_lanes(T value, int count, Op op) {
  const u32 callers = all_lanes >> (32 - count);
  for (int distance = 1; distance < count; distance *= 2) {
    const int source = lane() + distance;
    const T other = detail::shuffled(value, [=](u32 word) { return __shfl_sync(callers, word, ::min(source, count - 1)); });
    if (lane() % (2 * distance) == 0 && source < count) value = detail::both(op, value, other);
  }
  return value;
}

template <class Op, class T> __device__ __forceinline__ T by_warps(T value, Op op, int thread, int threads) {
  __shared__ Words<T> of_warp[32], result;
  const int warps = (threads + 31) / 32;
  if (threads % 32 == 0 || thread / 32 < warps - 1) value = asv_cuda::warp_reduce(value, op);
  else value = detail::of_first_lanes(value, threads % 32, op);
  if (thread % 32 == 0) of_warp[thread / 32] = detail::split(value);
  __syncthreads();
  if (thread < warps) {
    value = detail::of_first_lanes(detail::refilled(value, of_warp[thread]), warps, op);
    if (thread == 0) result = detail::split(value);
  }
  __syncthreads();
  return detail::refilled(value, result);
}

}  // namespace detail

template <int Threads = 0, class T, class Op> __device__ __forceinline__ T block_reduce(T value, Op op) {
  using namespace detail;
  static_assert(Threads == 0 || (Threads >= 32 && Threads <= 1024), "a block must have 32 to 1,024 threads");
  const int launched = blockDim.x * blockDim.y * blockDim.z, threads = Threads ? Threads : launched;
  const int thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  if (launched != threads || threads < 32) __trap();
  constexpr bool is_word = is_ours<Op> && has_key<T> && !one_of<T, __half2, __nv_bfloat162>;
  if constexpr (!accepts<Op, 32, T>()) return value;
  else if constexpr (is_word) return rounded_to<T>(by_first_warp<Threads, Op>(as_word<Op>(value), thread, threads));
  else return detail::by_warps(value, op, thread, threads);
}

template <class Op, int Threads = 0, class T> __device__ __forceinline__ T block_reduce(T value) {
  return asv_cuda::block_reduce<Threads>(value, Op{});
}

}  // namespace asv_cuda
