// The kernels that select, by the headers under test that read a row themselves.
#pragma once

#include "router.cuh"
#include "tuned.cuh"

namespace whole {

struct TunedRows;

template <int Columns, int Lanes, class T> struct Row<TunedRows, Columns, Lanes, T> {
  const T* row;

  Row() = default;
  __device__ Row(const T* rows, unsigned thread) : row(rows + thread / Lanes * Columns) {}

  __device__ Picked<T> top_8(const float*) {
    const auto [value, index] = asv_cuda::row_top_k<picks, Columns, Lanes>(row);
    return {value, index};
  }

  __device__ Pick softmax_router(const float*) {
    const auto [weight, expert] = asv_cuda::softmax_router<picks, Columns, Lanes>(row);
    return {weight, expert};
  }

  __device__ Pick sigmoid_router(const float* bias) {
    const auto [weight, expert] = asv_cuda::sigmoid_router<picks, Columns, groups, kept_groups, Lanes>(row, bias);
    return {weight, expert};
  }
};

}  // namespace whole
